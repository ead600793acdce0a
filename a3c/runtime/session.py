"""Starting, joining or borrowing a Ray cluster."""

import math
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from a3c.runtime.private_cluster import preloading, private_ray
from a3c.runtime.project import in_submitted_job
from a3c.runtime.template import can_fork

_CPU_LIMIT = Path("/sys/fs/cgroup/cpu.max")


def is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def uses_cluster(address: str | None) -> bool:
    """Whether `connect` would use a Ray that is already running, perhaps on many machines."""
    return bool(address) or is_connected() or in_submitted_job()


def cpu_count() -> int:
    """Of the cluster that this process is connected to, or else of this machine."""
    if is_connected():
        return max(1, int(sys.modules["ray"].cluster_resources().get("CPU", 0)))
    if not can_fork():
        # This process is then the only one that can work.
        return 1
    affinity = getattr(os, "sched_getaffinity", None)
    cpus = len(affinity(0)) if affinity else os.cpu_count() or 1
    # A container sees all of its host's CPUs, whatever share of them it may use.
    with suppress(OSError, ValueError):
        quota, period = map(int, _CPU_LIMIT.read_text().split())
        cpus = min(cpus, math.ceil(quota / period))
    return cpus


def head_start(
    workers: int | None, address: str | None, trials: bool = False
) -> AbstractContextManager[object]:
    """If training in here will start a private Ray, begin to load its workers' libraries now."""
    if workers == 0 or uses_cluster(address) or not can_fork():
        return nullcontext()
    modules = ["a3c.runtime.actors", "a3c.training.central", "a3c.training.playing"]
    return preloading(modules + ["a3c.runtime.tuning", "a3c.training.loop"] * trials)


@contextmanager
def connect(
    address: str | None, cpus: int, *, show_output: bool = True, own_code: bool = False
) -> Iterator[None]:
    """Use the caller's Ray if there is one, else the cluster at `address`, else a private one.

    `cpus` sizes the private one. `show_output` brings what its workers print to this process.
    `own_code` says that the workers run the user's code, which a cluster must then be sent.
    """
    if is_connected():
        yield
        return
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            # Ray installs a handler of its own, and leaves it there.
            stack.callback(
                signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM) or signal.SIG_DFL
            )
        if uses_cluster(address):
            from a3c.runtime.joining import joined

            stack.enter_context(joined(address or "auto", own_code))
        else:
            stack.enter_context(private_ray(cpus, show_output))
        stack.enter_context(_without_obituaries())
        yield


def _without_obituaries() -> AbstractContextManager[object]:
    """Ray prints a page about each process that dies. Whoever replaces it says what matters."""
    from unittest.mock import patch

    from ray._private import worker

    def show(data: dict[str, Any], ignore_prefix: bool) -> None:
        if not (data["pid"] == "raylet" and "A worker died or was killed" in data["lines"][0]):
            show_all(data, ignore_prefix)

    show_all = worker.print_to_stdstream
    return patch.object(worker, "print_to_stdstream", show)
