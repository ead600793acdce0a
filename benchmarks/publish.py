"""Runs every benchmark, and writes each table that it prints over the docs' table of that header.

    python benchmarks/publish.py [SCRIPT…]    # all by default; `make benchmark` adds the peers

Finished training runs are kept in benchmarks/results/ and not repeated. Delete it to start afresh.
"""

import re
import subprocess
import sys

from harness import ROOT

SCRIPTS = [
    *("suite", "training", "algorithms", "off_policy", "curves", "shapes", "memory"),
    *("scale", "soak", "commands", "reading", "image_log"),
    *("offline_proof", "probability_check", "offline_speed"),
    # Its peer needs Python 3.10, and is installed by hand.
    *["open_bandit"] * (ROOT / ".peers/obp").exists(),
]
TABLE = re.compile(r"(?:^\|.*\|\n)+", re.MULTILINE)


def header(table):
    return table.partition("\n")[0]


def publish(table):
    """Whether a page had a place for it."""
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        text = page.read_text()
        for old in TABLE.findall(text):
            if header(old) == header(table):
                page.write_text(text.replace(old, table))
                return True
    return False


if __name__ == "__main__":
    problems = []
    for script in sys.argv[1:] or SCRIPTS:
        command = [sys.executable, ROOT / "benchmarks" / f"{script}.py"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=ROOT)
        print(done.stdout, flush=True)
        # Hours of other scripts do not wait on one that fails.
        if done.returncode:
            problems.append(f"{script} failed.")
        for table in TABLE.findall(done.stdout):
            if not publish(table):
                problems.append(f"No page has {script}'s table, headed {header(table)}")
    sys.exit("\n".join(problems) or 0)
