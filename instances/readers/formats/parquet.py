"""Parquet files, read a batch at a time."""

from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from rankopt.errors import InputError, quoted
from rankopt.instances.readers.tables import MAX_CELLS, refuse_if_large
from rankopt.progress import progress

ROWS_AT_A_TIME = 1 << 22


def table_of(file: Any, *, compact: bool = True) -> pd.DataFrame:
    """The whole table. No column is held twice, and if ``compact``, each distinct text only once."""
    try:
        found = ParquetFile(file)
        n_rows = found.metadata.num_rows
        refuse_if_large(n_rows, found.metadata.num_columns, 10 * MAX_CELLS)
        kinds = (pa.string(), pa.large_string()) if compact else ()
        texts = [field.name for field in found.schema_arrow if field.type in kinds]
        opened, batches, done = ParquetFile(file, metadata=found.metadata, read_dictionary=texts), [], 0
        for batch in opened.iter_batches(ROWS_AT_A_TIME):
            batches.append(batch)
            progress.info("Reading: %d%%", 100 * (done := done + len(batch)) // max(n_rows, 1))
        table = pa.Table.from_batches(batches, opened.schema_arrow)
        batches.clear()
        # Whole numbers with a gap among them would become floats, in which long ids merge.
        has_gaps = any(pa.types.is_integer(cells.type) and cells.null_count for cells in table.columns)
        exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()} if has_gaps else {}
        frame = table.to_pandas(split_blocks=True, self_destruct=True, use_threads=False, types_mapper=exact.get)
        pa.default_memory_pool().release_unused()
        return pd.DataFrame(frame, copy=False)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"This is not a Parquet file that can be read: {quoted(error)}.") from None
