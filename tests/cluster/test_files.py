"""cluster/ and docker/, held against Ray's schema and parsers and against each other."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from ray.autoscaler._private.kuberay.autoscaling_config import (
    _derive_autoscaling_config_from_ray_cr,
)
from ray.autoscaler._private.util import prepare_config, validate_config
from ray.scripts.scripts import start

from a3c.cli import app
from a3c.runtime.private_cluster import _SYSTEM_CONFIG, _VARIABLES

ROOT = Path(__file__).parents[2]
PINNED_RAY = re.search(r"^ray==(.+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)[1]


def read(name):
    return yaml.safe_load((ROOT / name).read_text())


def start_command(launcher, role):
    (command,) = [one for one in launcher[f"{role}_start_ray_commands"] if "ray start" in one]
    return command


def start_options(command):
    return start.make_context("start", shlex.split(command.partition("ray start ")[2])).params


@pytest.fixture(params=["local", "aws", "gcp"])
def launcher(request):
    """With Ray's defaults filled in, some of which are unsafe."""
    return prepare_config(read(f"cluster/{request.param}.yaml"))


def test_a_launcher_file_fits_rays_schema(launcher):
    validate_config(launcher)
    assert all((ROOT / source).exists() for source in launcher["file_mounts"].values())
    for key in (key for key in launcher if key.endswith("_commands")):
        for command in launcher[key]:
            subprocess.run(["bash", "-n", "-c", command], check=True)


def test_a_launcher_file_installs_this_project_and_no_other_ray(launcher):
    for role in ("head", "worker"):
        commands = "\n".join(launcher[f"{role}_setup_commands"])
        assert "cluster/install.sh" in commands
        assert not re.search(r"pip install.*\bray\b", commands)
        assert "activate.sh ray" in start_command(launcher, role)
    assert "constraints.txt" in launcher["file_mounts"].values()


def test_a_launcher_file_has_a_token_and_a_private_dashboard(launcher):
    assert launcher["auth_mode"] == "token"
    head = start_options(start_command(launcher, "head"))
    assert (head["head"], head["dashboard_host"]) == (True, "127.0.0.1")
    assert head["autoscaling_config"]
    assert start_options(start_command(launcher, "worker"))["address"]


def machines(cloud):
    types = prepare_config(read(f"cluster/{cloud}.yaml"))["available_node_types"]
    return types["head"]["node_config"], types["worker"]["node_config"]


def test_on_aws_only_workers_are_spot_instances_and_they_leave_no_disk():
    head, worker = machines("aws")
    assert "InstanceMarketOptions" not in head
    market = worker["InstanceMarketOptions"]
    assert market["MarketType"] == "spot"
    assert market["SpotOptions"]["InstanceInterruptionBehavior"] == "terminate"
    assert all(disk["Ebs"]["DeleteOnTermination"] for disk in worker["BlockDeviceMappings"])


def test_on_google_cloud_only_workers_are_spot_instances_and_they_leave_no_disk():
    head, worker = machines("gcp")
    assert "scheduling" not in head
    assert worker["scheduling"] == {
        "provisioningModel": "SPOT",
        "instanceTerminationAction": "DELETE",
    }
    assert all(disk["autoDelete"] for disk in worker["disks"])


def test_the_kuberay_job_is_one_that_ray_and_a3c_accept():
    job = read("cluster/kuberay-job.yaml")["spec"]
    cluster = job["rayClusterSpec"]
    # This ends by validating against the launcher's schema.
    config = _derive_autoscaling_config_from_ray_cr(
        {"metadata": {"name": "a3c", "namespace": "default"}, "spec": cluster}
    )
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        start_options(
            "ray start " + " ".join(f"--{k}={v}" for k, v in group["rayStartParams"].items())
        )
    _, command, _ = app().parse_args(shlex.split(job["entrypoint"])[1:], exit_on_error=False)
    types = config["available_node_types"].values()
    assert command.kwargs["workers"] == sum(t["max_workers"] * t["resources"]["CPU"] for t in types)
    assert cluster["rayVersion"] == PINNED_RAY
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"


def test_ray_accepts_the_compose_stacks_commands():
    services = read("docker/compose.yaml")["services"]
    for name in ("head", "worker"):
        command = re.sub(r"\$\{\w+:-(\w+)\}", r"\1", services[name]["command"])
        assert start_options(command)["block"]


def test_nodes_and_the_image_have_the_private_rays_settings():
    nodes = dict(re.findall(r"^(\w+)=(.*)", (ROOT / "cluster/settings.env").read_text(), re.M))
    image = dict(re.findall(r"(\w+)=(\S+)", (ROOT / "docker/Dockerfile").read_text()))
    private = _VARIABLES | {f"RAY_{key}": str(int(value)) for key, value in _SYSTEM_CONFIG.items()}
    # That one would keep a node to loopback.
    del private["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]
    assert private.items() <= nodes.items() <= image.items()
