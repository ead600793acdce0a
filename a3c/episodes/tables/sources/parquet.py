"""Parquet, through pyarrow."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.parquet as pq

from a3c.episodes.limits import check_steps
from a3c.episodes.tables.roles import assign_roles
from a3c.episodes.tables.sheet import Piece
from a3c.episodes.tables.sources.compact import batch_rows, compact_table
from a3c.episodes.tables.sources.partitions import Constants, append_constants, with_names
from a3c.episodes.tables.sources.rllib import refuse_serialised_episodes
from a3c.episodes.tables.sources.typed import leaf_names, typed_piece
from a3c.errors import InputError
from a3c.storage import Location


def read_parquet(file: Location, given: Mapping[str, str], constants: Constants) -> Piece:
    try:
        with pa.OSFile(file.uri) if file.is_local else file.open() as stream:
            # Reading ahead saves a bucket round trips. On a disk it only takes memory.
            parquet = pq.ParquetFile(
                stream,
                page_checksum_verification=True,
                pre_buffer=not file.is_local,
                buffer_size=1 << 16,
            )
            check_steps(str(file), parquet.metadata.num_rows)
            schema = parquet.schema_arrow
            refuse_serialised_episodes(str(file), schema.names)
            roles = assign_roles(str(file), with_names(leaf_names(schema), constants), given)
            used = set(roles.used)
            wanted = pa.schema(field for field in schema if used & set(leaf_names([field])))
            batches = parquet.iter_batches(batch_rows(len(used)), columns=wanted.names)
            table = compact_table(wanted, batches, copy=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{file} is damaged, or is not Parquet ({error}). Export it again."
        ) from None
    table = append_constants(table, constants, used)
    return typed_piece(str(file), table, roles)
