"""How much a log may hold. Past these a reader refuses at once instead of exhausting memory."""

from a3c.errors import InputError

MAX_STEPS = 200_000_000
MAX_TEXT_BYTES = 16 << 30
# Numbers in one array: observations, distributions or masks. Our own images are streamed.
MAX_CELLS = 2_000_000_000
MAX_ACTIONS = 100_000
MAX_ONE_HOT_LABELS = 2_000
MAX_NESTING = 4


def check_steps(source: str, steps: int) -> None:
    if steps > MAX_STEPS:
        raise InputError(
            f"{source} has more than {MAX_STEPS:,} rows, the most that a log may have. "
            "Use a sample of its episodes."
        )


def check_cells(what: str, rows: int, width: int) -> None:
    if rows * width > MAX_CELLS:
        raise InputError(
            f"{what} would take {rows:,} rows of {width:,} numbers, and the limit is "
            f"{MAX_CELLS:,} numbers. Use fewer columns, or a sample of the episodes."
        )


def check_text_size(source: str, size: int) -> None:
    if size > MAX_TEXT_BYTES:
        raise InputError(
            f"{source} has more than {MAX_TEXT_BYTES >> 30} GiB of text, the most that a log may "
            "have. Export only the columns that are needed, or as Parquet."
        )
