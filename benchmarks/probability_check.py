"""How often the check of logged probabilities alarms, on true logs and on spoiled ones.

    python benchmarks/probability_check.py [OPEN_BANDIT_CSV…]

The check was tuned on seeds 0 and 2, and the tests use seed 1.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import table

from tests.offline.policies import HONEST, SPOILED, Drawn, Maker, alarms

SEED = 3
ROWS, ACTIONS = (300, 3_000, 20_000), (2, 3, 10, 34)


def rates(title: str, kinds: dict[str, Maker], logs: int) -> None:
    def found(make: Maker, rows: int) -> int:
        return sum(alarms(make, rows, count, logs // len(ACTIONS), SEED) for count in ACTIONS)

    header = [f"{title}: alarms in {logs}", *(f"{rows:,} rows" for rows in ROWS)]
    table(header, [[name, *(found(make, rows) for rows in ROWS)] for name, make in kinds.items()])


def withdrawals(file: Path) -> list[str]:
    columns = pd.read_csv(file)[["item_id", "propensity_score", "position"]]
    log = Drawn(*(column.to_numpy() for _, column in columns.items()))
    late, items = np.arange(len(columns)) >= len(columns) // 2, np.unique(log.actions)
    noticed = sum(log.without(late & (log.actions == item)).alarms() for item in items)
    return [file.name, "alarm" if log.alarms() else "no alarm", f"{noticed} of {len(items)}"]


if __name__ == "__main__":
    rates("True logs", HONEST, 200)
    rates("Spoiled logs", SPOILED, 100)
    if files := sys.argv[1:]:
        header = ["Real log", "Untouched", "Items noticed when dropped from the second half"]
        table(header, [withdrawals(Path(file)) for file in files])
