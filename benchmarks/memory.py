"""Resident memory of each process of a run, minute by minute. Linux only.

python benchmarks/memory.py cartpole --seconds 600 --record   # starts this run
python benchmarks/memory.py PID                               # watches one that is going
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harness import a3c, table


def family(pid):
    children = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(
            member
            for file in children
            for child in file.read_text().split()
            for member in family(child)
        ),
    ]


def megabytes(root):
    """The driver, the server, the largest worker, and all processes together."""
    sizes = {"driver": 0, "ParameterServer": 0, "WorkerActor": 0, "all": 0}
    for pid in family(root):
        size = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 >> 20
        title = "driver" if pid == root else Path(f"/proc/{pid}/cmdline").read_text()[:40]
        sizes["all"] += size
        for role in sizes.keys() - {"all"}:
            sizes[role] = max(sizes[role], size * (role in title))
    return sizes


def watch(pid, running):
    rows, started = [], time.monotonic()
    while running():
        minutes = (time.monotonic() - started) / 60
        # A process may end while it is being read; the next second will do.
        with suppress(OSError):
            if minutes >= len(rows) + 0.9:
                rows.append([f"{minutes:.0f}", *megabytes(pid).values()])
        time.sleep(1)
    table(["Minute", "Driver, MB", "Parameter server", "Largest worker", "All processes"], rows)


if __name__ == "__main__":
    if sys.argv[1].isdigit():
        watch(sys.argv[1], Path(f"/proc/{sys.argv[1]}").exists)
    else:
        with tempfile.TemporaryDirectory() as folder:
            run = subprocess.Popen(
                [*a3c(), "train", *sys.argv[1:], "--out", folder], stdout=sys.stderr
            )
            watch(run.pid, lambda: run.poll() is None)
