"""Starting, joining or borrowing a Ray cluster."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import cloudpickle

from a3c.errors import InputError
from a3c.runtime import private_cluster
from a3c.runtime.job_config import job_config


def is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def cpu_count() -> int:
    """Of the cluster that this process is connected to, or else of this machine."""
    if is_connected():
        return max(1, int(sys.modules["ray"].cluster_resources().get("CPU", 0)))
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@contextmanager
def connect(address: str | None, cpus: int, *, show_output: bool = True) -> Iterator[None]:
    """Use the caller's Ray if there is one, else the cluster at `address`, else a private one.

    `cpus` sizes the private one. `show_output` brings what its workers print to this process.
    """
    if is_connected():
        yield
        return
    # `ray job submit` tells its jobs where their cluster is.
    address = address or (os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR") and "auto")
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # Ray installs a handler of its own, and leaves it there.
            stack.callback(
                signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM) or signal.SIG_DFL
            )
        stack.callback(_shut_down)
        if address:
            _join(address)
        else:
            private_cluster.start(cpus, show_output)
        yield


def _shut_down() -> None:
    import ray

    ray.shutdown()


def _join(address: str) -> None:
    import ray

    host, _, port = address.rpartition("//")[2].rpartition(":")
    try:
        if address != "auto":
            # Ray itself would keep trying a wrong address for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address=address, job_config=job_config(), logging_level=logging.ERROR)
    except (OSError, ValueError, OverflowError, ray.exceptions.AuthenticationError) as error:
        raise InputError(
            f"Cannot join a Ray cluster at {address} ({error}). Give HOST:PORT as `ray start` "
            "printed it, or leave out --address to run on this machine."
        ) from None


class Shipment:
    """An object that holds users' code, which may import its neighbours as it is unpacked."""

    def __init__(self, contents: Any) -> None:
        self._folders = [os.path.abspath(folder) for folder in sys.path]
        try:
            self._pickled = cloudpickle.dumps(contents)
        except Exception as error:
            raise InputError(
                f"Your code cannot be sent to the workers ({error}). Pass a class or a function "
                "that makes such things, rather than holds them, or use --workers 0."
            ) from None

    def unpack(self) -> Any:
        sys.path += [folder for folder in self._folders if folder not in sys.path]
        return cloudpickle.loads(self._pickled)
