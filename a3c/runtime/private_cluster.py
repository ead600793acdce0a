"""A Ray for this process alone: on loopback, silent to the outside, and quick to start.

Ray has no options for most of this, so it is done by standing in for a few of Ray's own
functions while it starts. That is why pyproject.toml pins Ray's minor version.
"""

import logging
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from a3c.runtime.job_config import job_config
from a3c.runtime.scratch import ray_folder
from a3c.runtime.template import template_process

# cluster/settings.env and the Docker image give other nodes those of these that apply there.
_VARIABLES = {
    # Its name aside, this makes Ray on Linux listen on loopback alone.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "OMP_NUM_THREADS": "1",
    # glibc would hand each batch of images back to the system, and fault it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}
_SYSTEM_CONFIG = {
    # Nothing reads these here, and they cost time in every call.
    "enable_metrics_collection": False,
    "task_events_report_interval_ms": 0,
    # Otherwise any other program would starve the run.
    "worker_niceness": 0,
}
# The agents serve the dashboard and runtime environments, and neither is in use. They take a
# second to start, and outlive a killed driver by a minute. The raylet insists on some process for
# each, so it gets one that ends when the raylet does.
_NO_AGENT_PORT = 1
_WITHOUT_AGENTS = [
    *(f'--{agent}_agent_command=sh -c "exec cat"' for agent in ("dashboard", "runtime_env")),
    *(
        f"--{port}_port=-1"
        for port in ("metrics_agent", "metrics_export", "dashboard_agent_listen")
    ),
    f"--runtime_env_agent_port={_NO_AGENT_PORT}",
]
# The arguments that reach the template, if `preloading` has started one.
_in_a_fork: ContextVar[list[str] | None] = ContextVar("in_a_fork", default=None)


@contextmanager
def preloading(modules: Sequence[str]) -> Iterator[list[str]]:
    """The workers of a Ray that is started in here begin with these modules imported."""
    with template_process(modules, _VARIABLES) as arguments:
        token = _in_a_fork.set(arguments)
        try:
            yield arguments
        finally:
            _in_a_fork.reset(token)


@contextmanager
def private_ray(cpus: int, show_output: bool) -> Iterator[None]:
    with ExitStack() as running:
        in_a_fork = _in_a_fork.get() or running.enter_context(preloading([]))
        folder = running.enter_context(ray_folder())
        with _variables():
            import ray

            running.enter_context(_token())
            running.callback(ray.shutdown)
            with _stand_ins(in_a_fork, show_output):
                ray.init(
                    address="local",
                    num_cpus=cpus,
                    job_config=job_config(),
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    _system_config=dict(_SYSTEM_CONFIG),
                    _skip_env_hook=True,
                    _temp_dir=folder,
                )
        yield


@contextmanager
def _variables() -> Iterator[None]:
    before = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    os.environ.update(_VARIABLES)
    try:
        yield
    finally:
        for name in _VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _token() -> Iterator[None]:
    """The user's own, or one for this Ray alone. Ray would store one in the home folder."""
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    loader = AuthenticationTokenLoader.instance()
    with ExitStack() as undo:
        if not loader.has_token(ignore_auth_mode=True):
            undo.callback(loader.reset_cache)
            undo.callback(os.environ.pop, "RAY_AUTH_TOKEN", None)
            os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
            loader.reset_cache()
        yield


@contextmanager
def _stand_ins(in_a_fork: list[str], show_output: bool) -> Iterator[None]:
    from unittest.mock import patch

    from ray._private import ray_constants, services
    from ray._private.node import Node

    # Even with the dashboard off, its server asks cloud metadata addresses where it is.
    # The monitor is the autoscaler, which has nothing to scale.
    unstarted = ["start_api_server", "start_monitor"] + ["start_log_monitor"] * (not show_output)
    skipped: dict[str, Any] = dict.fromkeys(unstarted, lambda *_, **__: None)
    with (
        # Ray may have been imported, and have read the variable for this, before now.
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.multiple(Node, **skipped),
        # Beside the template's, since a socket's path must be short.
        patch.object(
            Node,
            "_prepare_socket_file",
            lambda *_, default_prefix: os.path.join(os.path.dirname(in_a_fork[-1]), default_prefix),
        ),
        patch.multiple(
            services,
            start_ray_process=_with_lean_raylet(services.start_ray_process, in_a_fork),
            get_node=_once_registered(services.get_node),
            # `timeout` signals the whole group, and the runs need Ray to save themselves. Only on
            # Linux do these processes end with this one without being in its group.
            ConsolePopen=partial(services.ConsolePopen, start_new_session=sys.platform == "linux"),
        ),
    ):
        yield


def is_private(address: str) -> bool:
    """Whether the Ray at this address is one of these: on one machine, and without agents."""
    nodes = _client(address).get_all_node_info().values()
    return any(node.runtime_env_agent_port == _NO_AGENT_PORT for node in nodes)


def _client(address: str) -> Any:
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    return GcsClient(address=address)


def _with_lean_raylet(start: Callable[..., Any], in_a_fork: list[str]) -> Callable[..., Any]:
    """One that has no agents, and whose workers are forks."""

    def start_one(command: list[str], kind: str, **options: Any) -> Any:
        if kind == "raylet":
            # The raylet takes this script out of the command of a worker with no runtime_env.
            script = re.compile(r'^--python_worker_command=.*?setup_worker\.py"?')
            forking = " " + subprocess.list2cmdline(in_a_fork)
            command = [script.sub(lambda found: found[0] + forking, part) for part in command]
            # Else `ray.init` would wait for the template, while this process has work of its own.
            command += [*_WITHOUT_AGENTS, "--num_prestart_python_workers=0"]
        return start(command, kind, **options)

    return start_one


def _once_registered(get_node: Callable[..., Any]) -> Callable[..., Any]:
    """Ray looks for its new node once a second; this looks a hundred times as often."""

    def get(address: str, node: str) -> Any:
        client, deadline = _client(address), time.monotonic() + 5
        while not client.get_all_node_info() and time.monotonic() < deadline:
            time.sleep(0.01)
        return get_node(address, node)

    return get
