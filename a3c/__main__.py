import sys

from a3c.cli import run

sys.exit(run())
