"""Times our log reader beside the libraries' bare read, label encoding and sort of the same file.

    python benchmarks/reading.py --rows 1000000 10000000

Every measurement runs in a fresh process, after its imports.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from a3c.episodes.reader import read_log
from a3c.episodes.writer import write_log

FORMATS = ("csv", "parquet", "jsonl", "a3c")
STEPS = 10


def make_files(folder: Path, rows: int, formats: list[str]) -> None:
    """Episodes of ten steps, in shuffled rows, with text for states and actions."""
    rng = np.random.default_rng(0)
    episode, step = np.divmod(rng.permutation(rows), STEPS)
    states = pa.array([f"state-{number}" for number in range(100)])
    table = pa.table(
        {
            "episode": episode,
            "step": step,
            "observation": states.take(rng.integers(100, size=rows)),
            "action": pa.array(["call", "mail", "text", "wait"]).take(rng.integers(4, size=rows)),
            "reward": rng.normal(size=rows).round(4),
            "probability": np.full(rows, 0.25),
        }
    )
    for name in formats:
        file = folder / f"log.{name}"
        if name == "a3c":
            write_log(str(file), read_log(table))
        else:
            duckdb.from_arrow(table).query("rows", f"COPY rows TO '{file}'")


def bare_read(file: Path) -> int:
    """What someone would write who trusts the file and checks nothing."""
    if file.suffix == ".csv":
        table = duckdb.read_csv(file).to_arrow_table()
    elif file.suffix == ".jsonl":
        table = duckdb.read_json(file).to_arrow_table()
    elif file.suffix == ".parquet":
        table = pq.ParquetFile(file).read()
    else:
        table = pa.concat_tables(pq.ParquetFile(part).read() for part in file.glob("*.parquet"))
    for name in ("observation", "action"):
        encoded = table[name].dictionary_encode().combine_chunks().indices
        table = table.set_column(table.column_names.index(name), name, encoded)
    order = pc.sort_indices(table, [("episode", "ascending"), ("step", "ascending")])
    return len(table.take(order))


def measure_here(reader: str, file: Path) -> None:
    started = time.perf_counter()
    rows = read_log(file).steps if reader == "ours" else bare_read(file)
    seconds = time.perf_counter() - started
    print(json.dumps([rows, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024]))


def in_a_fresh_process(*arguments: object) -> str:
    command = [sys.executable, __file__, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(reader: str, file: Path, rows: int, repeats: int) -> tuple[float, float]:
    """Median seconds and peak megabytes."""
    runs = [json.loads(in_a_fresh_process("--measure", reader, file)) for _ in range(repeats)]
    counts, seconds, peaks = zip(*runs, strict=True)
    assert set(counts) == {rows}
    return statistics.median(seconds), statistics.median(peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--make", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure_here(options.measure[0], Path(options.measure[1]))
    if options.make:
        return make_files(options.make, options.rows[0], options.formats)
    print("| Format | Rows | Ours, s | Bare, s | Ratio | Ours, MB | Bare, MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            # Made elsewhere, since a child's peak memory starts from its parent's.
            in_a_fresh_process("--make", folder, "--rows", rows, "--formats", *options.formats)
            for name in options.formats:
                (ours, our_peak), (bare, bare_peak) = (
                    measure(reader, Path(folder, f"log.{name}"), rows, options.repeats)
                    for reader in ("ours", "bare")
                )
                print(
                    f"| {name} | {rows:,} | {ours:.2f} | {bare:.2f} | {ours / bare:.2f} "
                    f"| {our_peak:,.0f} | {bare_peak:,.0f} |",
                    flush=True,
                )
    return None


if __name__ == "__main__":
    main()
