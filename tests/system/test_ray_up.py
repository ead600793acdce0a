"""docs/clusters.md for real: cluster/local.yaml on a head and two workers, beside an S3 server.

The tests share one cluster, and the last takes it down.
"""

import json
import os
import re
import shutil
import signal
import sys
import sysconfig
import time
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from a3c.episodes.reader import read_log
from a3c.runtime.private_cluster import _VARIABLES
from a3c.training.run_folder import RunFolder
from tests.system.conftest import KEY, MINIO_VARIABLES, ROOT, SECRET, tool, wait_until
from tests.system.machines import HOME, Machine, output_of

PATIENCE = 400
ADDRESSES = {
    name: f"10.77.0.{number}"
    for number, name in enumerate(["store", "laptop", "head", "worker1", "worker2"], 1)
}
BUCKET_VARIABLES = {
    "AWS_ENDPOINT_URL": f"http://{ADDRESSES['store']}:9000",
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_EC2_METADATA_DISABLED": "true",
}
CLUSTER = "~/cluster.yaml"
JOBS = {"RAY_API_SERVER_ADDRESS": "http://127.0.0.1:8265"}
SUBMIT = (
    "cd project; ray job submit --working-dir . "
    """--runtime-env-json '{"pip": "requirements.txt"}'"""
)


def stock(node, cpus):
    """There is no package index here. So the node's virtual environment is made beforehand, and
    sees this one's libraries; a3c is then installed into it by the launcher file, as anywhere."""
    node.run(f"{sys.executable} -m venv --without-pip .a3c/venv")
    (libraries,) = node.home.glob(".a3c/venv/lib/*/site-packages")
    (libraries / "stock.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("ray", "tensorboard"):
        script = Path(sys.executable).with_name(name).read_text().partition("\n")[2]
        node.write(f".a3c/venv/bin/{name}", f"#!{HOME}/.a3c/venv/bin/python\n{script}")
        (node.home / ".a3c/venv/bin" / name).chmod(0o755)
    with zipfile.ZipFile(node.home / "coins-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("coins.py", "def worth(coin): return float(coin == 'gold')")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: coins\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }.items():
            wheel.writestr(f"coins-1.0.dist-info/{name}", text)
    node.write(
        ".bashrc",
        # To pip, 0 turns this "no" option on.
        f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={HOME} PIP_NO_BUILD_ISOLATION=0\n"
        f"export PIP_CONFIG_FILE=/dev/null A3C_PYTHON={sys.executable}\n"
        f"export RAY_OVERRIDE_RESOURCES='{json.dumps({'CPU': cpus})}'\n",
    )


def fill_in(laptop):
    """What the guide asks of its reader."""
    config = yaml.safe_load((ROOT / "cluster/local.yaml").read_text())
    config["provider"]["head_ip"] = ADDRESSES["head"]
    config["provider"]["worker_ips"] = [ADDRESSES["worker1"], ADDRESSES["worker2"]]
    config["auth"]["ssh_user"] = "root"
    config["file_mounts"]["~/.a3c/env"] = "~/cluster.env"
    laptop.write("cluster.yaml", yaml.safe_dump(config))
    laptop.write("cluster.env", "".join(f"{k}={v}\n" for k, v in BUCKET_VARIABLES.items()))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        store, laptop, head, *workers = [
            stack.enter_context(closing(Machine(folder, *machine))) for machine in ADDRESSES.items()
        ]
        store.start_bridge()
        shutil.copy(tool("minio"), store.home)
        store.start("mkdir -p data/tests; ./minio server --quiet data", **MINIO_VARIABLES)
        laptop.plug_into(store)
        laptop.run("mkdir .ssh; ssh-keygen -q -t ed25519 -N '' -f .ssh/a3c-cluster")
        shutil.copytree(Path(__file__).with_name("project"), laptop.home / "project")
        for node in (head, *workers):
            node.plug_into(store)
            node.start_sshd((laptop.home / ".ssh/a3c-cluster.pub").read_text())
            stock(node, cpus=0 if node is head else 1)
        fill_in(laptop)

        laptop.run(f"cd {ROOT}; ray up --yes {CLUSTER}")
        for worker in workers:
            wait_until(lambda worker=worker: has(worker, "raylet/raylet"), PATIENCE)
        yield SimpleNamespace(laptop=laptop, head=head, workers=workers)


def has(machine, program):
    time.sleep(0.5)
    return any(program in process for process in machine.processes())


def listeners(machine):
    return [line.split()[3] for line in machine.run("ss -Hltn").splitlines()]


class Tunnel:
    """A command that forwards a port of the head to the laptop."""

    def __init__(self, laptop, command, port):
        self._laptop, self._address = laptop, f"127.0.0.1:{port}"
        self._process = laptop.start(command)
        wait_until(self._is_open, PATIENCE)

    def close(self):
        os.killpg(self._process.pid, signal.SIGKILL)
        # ssh shares one connection among its commands, which holds the port for a while longer.
        self._laptop.run("for c in /tmp/ray_ssh_*/*/*; do ssh -S $c -O exit head || true; done")
        wait_until(lambda: not self._is_open())

    def _is_open(self):
        time.sleep(0.2)
        return self._address in listeners(self._laptop)


def dashboard(cluster):
    return closing(Tunnel(cluster.laptop, f"ray dashboard {CLUSTER}", 8265))


def fetch(machine, url):
    script = "import sys, requests; r = requests.get(sys.argv[1]); print(r.status_code, r.text)"
    return machine.run(f"python -c '{script}' '{url}' || true")


def refusal(machine, command, **variables):
    output = machine.run(command, status=2, **variables)
    assert "Traceback" not in output
    return output


def pay_once_both_train(cluster, name, is_running):
    for worker in cluster.workers:
        seen = worker.home / f"{name}.seen"
        wait_until(lambda seen=seen: seen.exists() or not is_running(), PATIENCE)
    for worker in cluster.workers:
        worker.write(f"{name}.pay", "")


def printed(output):
    found = re.search(r'\{"(run|out)".*\}', output)
    assert found, output
    return json.loads(found[0])


def assert_recorded_by_both_nodes(run, result):
    log = read_log(run)
    assert result["reached_target"]
    assert set(log.observations) == {1, 2}
    assert log.episodes + log.left_out >= result["episodes"]
    assert RunFolder.open(run).latest().tally.steps == result["steps"]


def test_nodes_run_their_own_a3c_with_its_settings_behind_a_token(cluster):
    head = cluster.head
    assert [port for port in listeners(head) if port.endswith(":8265")] == ["127.0.0.1:8265"]
    assert fetch(head, "http://127.0.0.1:8265/api/jobs/").startswith("401")
    for worker in cluster.workers:
        found = worker.run(". ~/.bashrc; python -c 'import a3c; print(a3c)'", PYTHONPATH="")
        assert f"{HOME}/.a3c/venv/lib" in found
        variables = worker.run("tr '\\0' '\\n' </proc/$(pgrep -x raylet)/environ").splitlines()
        assert f"MALLOC_TRIM_THRESHOLD_={_VARIABLES['MALLOC_TRIM_THRESHOLD_']}" in variables

    command = "a3c train cartpole --out run --address auto"
    assert "wants another token" in refusal(head, command, RAY_AUTH_TOKEN="another")


def test_what_a_cluster_cannot_do_is_refused_by_its_cause(cluster):
    address = f"--address {cluster.head.address}:6379"
    assert "ray job submit" in refusal(cluster.laptop, f"a3c train cartpole {address}")

    shutil.copytree(cluster.laptop.home / "project", cluster.head.home / "wrong")
    cluster.head.write("wrong/requirements.txt", "coins==2.0")
    train = "a3c train maze:Doors --set env.signal=wrong --address auto --out run"
    assert "coins==2.0" in refusal(cluster.head, f". .bashrc; cd wrong; {train}", PYTHONPATH="")
    assert not (cluster.head.home / "wrong/run").exists()


def test_jobs_outlive_the_connection_record_to_the_bucket_and_evaluate_that_log(cluster):
    laptop, run = cluster.laptop, "s3://tests/run"
    settings = "--set env.signal=job --set environments=4 --set eval_episodes=0"
    train = f"a3c train maze:Doors {settings} --target-return 0.9 --record --out {run} --json"
    with dashboard(cluster):
        laptop.run(f"{SUBMIT} --submission-id train --no-wait -- {train}", **JOBS)
    wait_until(lambda: has(cluster.head, "bin/a3c train"), PATIENCE)
    pay_once_both_train(cluster, "job", lambda: has(cluster.head, "bin/a3c train"))

    learner = "--learner learner.py:Golden --set signal=job.replayed --episodes 20 --repeats 10"
    evaluate = f"a3c evaluate {run} {learner} --method psrs --out s3://tests/evaluation --json"
    with dashboard(cluster):
        trained = printed(laptop.run("ray job logs --follow train", **JOBS))
        evaluated = printed(laptop.run(f"{SUBMIT} -- {evaluate}", **JOBS))

    download = (
        "from pathlib import Path; from a3c.storage import Location; "
        'top = Location.of("s3://tests"); '
        '[(top / f.name).download(Path("bucket", f.name)) for f in top.files()]'
    )
    laptop.run(f"python -c '{download}'", **BUCKET_VARIABLES)
    assert_recorded_by_both_nodes(laptop.home / "bucket/run", trained)
    assert evaluated["results"][0]["accepted_episodes"] == 20
    assert (laptop.home / "bucket/evaluation/report.html").exists()
    assert all((worker.home / "job.replayed").exists() for worker in cluster.workers)


def test_a_script_on_the_head_trains_and_evaluates_with_no_bucket(cluster):
    laptop, head = cluster.laptop, cluster.head
    shutil.copytree(laptop.home / "project", head.home / "project")
    training = laptop.start(f"ray exec {CLUSTER} 'cd project && python train.py'")
    pay_once_both_train(cluster, "script", lambda: training.poll() is None)
    assert_recorded_by_both_nodes(head.home / "project/runs/script", printed(output_of(training)))

    # The head runs no tasks, so the log and the run's policy are read from the other nodes.
    options = "--learner runs/script --method importance --address auto --json"
    output = laptop.run(f"ray exec {CLUSTER} 'cd project && a3c evaluate runs/script {options}'")
    assert printed(output)["results"][0]["mean_return"] > 0
    assert not any((worker.home / "project").exists() for worker in cluster.workers)

    command = f"ray exec {CLUSTER} --port-forward 6006 'tensorboard --logdir project/runs'"
    with closing(Tunnel(laptop, command, 6006)):
        tags = "http://127.0.0.1:6006/data/plugin/scalars/tags"
        wait_until(lambda: time.sleep(1) or "time/fps" in fetch(laptop, tags), PATIENCE)


def test_two_minutes_after_ray_down_nothing_is_left(cluster):
    nodes = [cluster.head, *cluster.workers]

    def left():
        return [one for node in nodes for one in node.processes() if not one.startswith("sshd: /")]

    assert all(has(node, "raylet/raylet") for node in nodes)
    cluster.laptop.run(f"cd {ROOT}; ray down --yes {CLUSTER}")
    deadline = time.monotonic() + 120
    while left() and time.monotonic() < deadline:
        time.sleep(1)
    assert left() == []
