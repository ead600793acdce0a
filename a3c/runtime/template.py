"""A process that imports the slow libraries once, and of which each of Ray's workers is a fork.

It loads while Ray starts. A worker, an evaluation or a replacement is then ready in milliseconds
rather than a second, and all of them share the libraries' memory.
"""

import gc
import importlib
import json
import os
import runpy
import select
import shutil
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from a3c.errors import InputError
from a3c.runtime.scratch import socket_folder

# It imports from where this process does, and from nowhere else.
_PROGRAM = "import sys; sys.path[:] = {path!r}; import {module} as this; this.serve{arguments!r}"


def can_fork() -> bool:
    return hasattr(os, "fork")


@contextmanager
def template_process(modules: Sequence[str], variables: Mapping[str, str]) -> Iterator[list[str]]:
    """Gives the arguments that make `python ARGUMENTS SCRIPT` run the script in a fork."""
    if not can_fork():
        raise InputError(
            "Ray's workers need Linux or macOS, and on Windows they run under WSL. Without them, "
            "give --workers 0; a sweep cannot do without."
        )
    # Whoever reaches the socket can run code, so it is in a folder that only this user can enter.
    with socket_folder() as folder:
        with socket.create_server(f"{folder}/fork", family=socket.AF_UNIX) as listener:
            fd, path = listener.fileno(), [os.path.abspath(entry) for entry in sys.path]
            arguments = (fd, list(modules), os.getpid())
            program = _PROGRAM.format(path=path, module=__name__, arguments=arguments)
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[fd],
                env={**os.environ, **variables},
                # Out of reach of the terminal's Ctrl-C.
                start_new_session=True,
            )
        with process:
            try:
                yield ["-I", "-S", str(Path(__file__).with_name("ask_fork.py")), f"{folder}/fork"]
            finally:
                process.kill()


def serve(fd: int, modules: list[str], parent: int) -> None:
    """Until the `parent` dies, which as a rule closes standard input."""
    # Searching these lasting objects for garbage would slow the imports, and unshare their pages.
    gc.disable()
    for module in ("ray._private.workers.default_worker", *modules):
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = socket.socket(fileno=fd)
    while sys.stdin not in (ready := select.select([sys.stdin, listener], [], [], 1)[0]):
        # A child of the user's environment may hold the pipe's other end open.
        if os.getppid() != parent:
            break
        if not ready:
            continue
        with listener.accept()[0] as asker:
            if os.fork():
                continue
            listener.close()
            with asker.makefile() as lines:
                request = json.loads(lines.readline())
            asker.sendall(b"!")
        return _become_worker(*request)
    return shutil.rmtree(Path(listener.getsockname()).parent, ignore_errors=True)


def _become_worker(arguments: list[str], variables: dict[str, str], folder: str) -> None:
    """Undo what a fork has in common with the others, and a new process would not."""
    from ray._raylet import Config  # type: ignore[attr-defined]

    os.setpgid(0, 0)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir(folder)
    os.environ.update(variables)
    # Ray read its variables as it was imported, before the raylet had set these.
    Config.initialize("")
    # Environments that draw from these global generators would all play the same episodes.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
    # Ray ends a worker by raising SystemExit wherever it is, and in a finaliser that is printed.
    sys.unraisablehook = lambda it: it.exc_type is SystemExit or sys.__unraisablehook__(it)
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")
