"""Delta Lake keeps the files of deleted rows. deltalake says which files make up the table now."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from a3c.episodes.tables.sources.partitions import Constants
from a3c.errors import InputError, import_extra
from a3c.storage import Location, StoredFile

DELTA_LOG = "_delta_log"
_WAY_OUT = "Export the table as plain Parquet."


def refuse_other_versioned_tables(place: Location, files: Sequence[StoredFile]) -> None:
    """Read as plain files, these would give their deleted rows too."""
    top = place
    while "=" in top.name:
        top = top.parent
    inner = [file.name.partition(f"/{DELTA_LOG}/") for file in files]
    tables = [place / folder for folder, found, _ in inner if found]
    if top != place and (top / DELTA_LOG).exists():
        tables.append(top)
    if tables:
        raise InputError(f"{tables[0]} is a Delta Lake table. Give that folder itself.")
    if (top / ".hoodie").exists():
        raise InputError(f"{top} is a Hudi table, which is not read. {_WAY_OUT}")


def current_files(place: Location, files: Sequence[StoredFile]) -> dict[StoredFile, Constants]:
    """Oldest first, each with its partition's values."""
    deltalake = import_extra("deltalake", "delta", "Reading a Delta Lake table")
    from pyarrow import dataset

    stored = {file.name: file for file in files}
    # A copy of the transaction log, so that a bucket is reached only with our own credentials.
    with tempfile.TemporaryDirectory(prefix="a3c-") as copy:
        for name in () if place.is_local else stored:
            if name.startswith(f"{DELTA_LOG}/"):
                (place / name).download(Path(copy, name))
        try:
            table = deltalake.DeltaTable(place.uri if place.is_local else copy)
            fragments = table.to_pyarrow_dataset().get_fragments()
            found = {x.path: dataset.get_partition_keys(x.partition_expression) for x in fragments}
            added = pa.table(table.get_add_actions()).select(["modification_time", "path"])
        except deltalake.exceptions.DeltaProtocolError:
            raise InputError(
                f"The Delta Lake table {place} uses a feature that is not read, such as deletion "
                f"vectors or column mapping. {_WAY_OUT}"
            ) from None
        except (deltalake.exceptions.DeltaError, OSError, ValueError) as error:
            raise InputError(f"The Delta Lake table {place} is damaged ({error}).") from None
    if absent := found.keys() - stored.keys():
        raise InputError(f"The Delta Lake table {place} lacks its file {min(absent)}. Restore it.")
    if not found:
        raise InputError(f"{place} has no rows of data.")
    written = {unquote(row["path"]): row["modification_time"] for row in added.to_pylist()}
    return {
        stored[name]: {key: None if x is None else str(x) for key, x in found[name].items()}
        for name in sorted(found, key=lambda name: (written[name], name))
    }
