"""Starting, joining or borrowing a Ray cluster."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import cloudpickle

from a3c.errors import InputError

# Read as Ray starts, by it and by the processes that it makes.
_LOCAL_VARIABLES = {
    # The name aside, this makes Ray on Linux listen on loopback alone.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "OMP_NUM_THREADS": "1",
}
# Nothing reads these on a local cluster, and they cost time in every call.
_LOCAL_CONFIG = {"enable_metrics_collection": False, "task_events_report_interval_ms": 0}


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
            _start(cpus, show_output)
        yield


def _shut_down() -> None:
    import ray

    ray.shutdown()


def _join(address: str) -> None:
    import socket

    import ray

    host, _, port = address.rpartition("//")[2].rpartition(":")
    try:
        if address != "auto":
            # Ray itself would keep trying a wrong address for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except (OSError, ValueError, OverflowError, ray.exceptions.AuthenticationError) as error:
        raise InputError(
            f"Cannot join a Ray cluster at {address} ({error}). Give HOST:PORT as `ray start` "
            "printed it, or leave out --address to run on this machine."
        ) from None


def _start(cpus: int, show_output: bool) -> None:
    with ExitStack() as changes:
        for name, value in _LOCAL_VARIABLES.items():
            changes.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, value)
        import ray
        from ray._private import ray_constants, utils
        from ray._private.node import Node

        def replace(owner: object, name: str, value: object) -> None:
            changes.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        # Ray has no options for the following, so pyproject.toml pins its minor version.
        # It may have been imported, and have read its variable, before now.
        replace(ray_constants, "ENABLE_RAY_CLUSTER", False)
        # Even with the dashboard off, its server asks cloud metadata addresses where it is.
        # The autoscaler's monitor has nothing to scale.
        for unwanted in (
            "start_api_server",
            "start_monitor",
            *["start_log_monitor"] * (not show_output),
        ):
            replace(Node, unwanted, lambda *_, **__: None)
        # As in an install without the dashboard, whose agent starts sooner and serves nothing.
        replace(utils, "get_dashboard_dependency_error", ImportError)
        ray.init(
            address="local",
            num_cpus=cpus,
            include_dashboard=False,
            logging_level=logging.ERROR,
            _system_config=dict(_LOCAL_CONFIG),
        )


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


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
