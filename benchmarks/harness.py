"""Runs a3c and its peers as whole commands, and keeps each result so that a benchmark can go on."""

import importlib.resources
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "benchmarks" / "results"
PEERS = {
    "sb3": ["sb3-contrib", "ale-py", "box2d-py", "pygame-ce", "opencv-python-headless"],
    "sbx": ["sbx-rl", "box2d-py", "pygame-ce"],
    "rllib": ["ray[rllib]==2.61.0", "ale-py", "box2d-py", "pygame-ce", "opencv-python-headless"],
    "sample-factory": [
        *("sample-factory==2.1.1", "gymnasium<1", "numpy<2", "ale-py<0.9", "setuptools<80"),
        *("shimmy[atari]<1", "box2d", "pygame-ce"),
    ],
}
# A peer is stopped at this share of the time that our target allows it.
PEER_ALLOWANCE = 1.25
# These make OpenBLAS pretend to be on an older CPU.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}


def install_peers():
    """Each in an environment of its own. Box2D needs SWIG and a C++ compiler."""
    for name, packages in PEERS.items():
        folder = ROOT / ".peers" / name
        # Sample Factory needs a NumPy that has no build for later Pythons.
        python = "python3.11" if name == "sample-factory" else sys.executable
        torch = "torch" if name == "sample-factory" else "torch==2.16.0"
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", torch, *packages], check=True)
    # Sample Factory's emulator is too old to come with games, so it borrows ours.
    importer = ROOT / ".peers/sample-factory/bin/ale-import-roms"
    games = importlib.resources.files("ale_py") / "roms"
    subprocess.run([importer, games], check=True, stdout=subprocess.DEVNULL)


def kept(name, measure, *arguments):
    saved = RESULTS / f"{name}.json"
    if not saved.exists():
        RESULTS.mkdir(exist_ok=True)
        saved.write_text(json.dumps(measure(*arguments)))
    return json.loads(saved.read_text())


def measured(name, command):
    """The JSON that a command prints last, with the seconds from its start to its exit."""

    def run():
        started = time.monotonic()
        done = subprocess.run(
            [str(part) for part in command], capture_output=True, text=True, env=ENVIRONMENT
        )
        seconds = time.monotonic() - started
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stderr[-3000:]}")
        print(f"  {name}: {seconds:.1f} s", file=sys.stderr)
        last = [line for line in done.stdout.splitlines() if line.startswith("{")][-1]
        return json.loads(last) | {"command_seconds": seconds}

    return kept(name, run)


def ours(name, *arguments, workers=2):
    run = RESULTS / "runs" / name
    if not (RESULTS / f"{name}.json").exists():
        shutil.rmtree(run, ignore_errors=True)
    return measured(
        name, [*a3c(), "train", *arguments, "--workers", workers, "--out", run, "--json"]
    )


def a3c():
    return [Path(sys.executable).with_name("a3c")]


def played(name, run, episodes, *options):
    """The mean return of `a3c play`, on seeds that no training used."""
    command = [*a3c(), "play", run["run"], "--episodes", episodes, "--seed", 1000, "--json"]
    return measured("-".join([name, "play", *options]), [*command, *options])["mean_return"]


def peer(name, environment, script, **request):
    python = ROOT / ".peers" / environment / "bin/python"
    return measured(name, [python, ROOT / "benchmarks/peers" / script, json.dumps(request)])


def sb3(setup, seed, trial_steps, label="", **request):
    """A run of Stable-Baselines3, in whichever use of the cores was fastest in a short trial."""
    uses = [{"threads": 1, "subprocesses": False}, {"threads": 2, "subprocesses": False}]
    if "pong" in setup:
        uses += [use | {"subprocesses": True} for use in uses]

    def speed(use):
        name = f"sb3-{setup}-trial-{use['threads']}-{use['subprocesses']}"
        trial = peer(name, "sb3", "sb3.py", setup=setup, seed=0, steps=trial_steps, **use)
        return trial["steps_per_second"]

    return peer(
        f"{label}sb3-{setup}-{seed}",
        "sb3",
        "sb3.py",
        setup=setup,
        seed=seed,
        **max(uses, key=speed),
        **request,
    )


def rllib(setup, seed, **request):
    """A run of RLlib's IMPALA, with whichever number of runners was fastest in a short trial."""

    def run(name, **request):
        return peer(name, "rllib", "rllib_impala.py", setup=setup, **request)

    def speed(runners):
        seconds = 20 if setup == "pong" else 4
        trial = run(f"rllib-{setup}-trial-{runners}", runners=runners, seconds=seconds)
        return trial["steps_per_second"]

    return run(f"rllib-{setup}-{seed}", runners=max((1, 2), key=speed), seed=seed, **request)


def sample_factory(setup, seed, options=(), label="", **request):
    """A run of its APPO, in whichever use of the cores was fastest in a short trial."""
    uses = {"processes": ["--num_workers=2"], "serial": ["--num_workers=2", "--serial_mode=True"]}

    def run(name, use, **request):
        request |= {"setup": setup, "options": [*options, *uses[use]]}
        name = f"{label}sample-factory-{setup}-{name}"
        return peer(name, "sample-factory", "sample_factory_appo.py", **request)

    def speed(use):
        return run(f"trial-{use}", use, seconds=15 if setup == "pong" else 4)["steps_per_second"]

    return run(seed, max(uses, key=speed), seed=seed, **request)


def reached(runs):
    return f"{sum(run['reached_target'] for run in runs)} of {len(runs)}"


def mostly_reached(runs):
    return 2 * sum(run["reached_target"] for run in runs) > len(runs)


def sooner(mine, theirs):
    """A peer that was stopped short of the target gives only a bound."""
    ratio = median(theirs, "train_seconds") / median(mine, "train_seconds")
    return f"{'' if mostly_reached(theirs) else 'more than '}{ratio:.1f}×"


def median(rows, key):
    return statistics.median(row[key] for row in rows)


def spread(rows, key, digits=1):
    values = [row[key] for row in rows]
    return (
        f"{median(rows, key):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"
    )


def table(header, rows):
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |")
    print(flush=True)
