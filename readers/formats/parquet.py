"""Parquet, a batch of rows at a time."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, BinaryIO

from ...processors.core.errors import UsageError, first_line
from ..archives.source import LimitError, Meter
from ..refusals import Reason, RefusalError
from .jsonl import Found

FREE_BYTES, MAX_RATIO = 64 << 20, 500
_BATCH_ROWS, _BATCH_BYTES = 1024, 256 << 20
_MAX_BATCH_VALUES = 20_000_000


def parquet_objects(file: BinaryIO) -> Iterator[Found]:
    """A row's number stands for its line. A damaged group of rows costs no other."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    errors = (pyarrow.ArrowException, OSError, ValueError, OverflowError, LookupError)
    meter = Meter(packed=file.seek(0, 2))
    try:
        table = ParquetFile(
            file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
        )
        groups = [table.metadata.row_group(n) for n in range(table.num_row_groups)]
        meter.add(0, sum(group.num_rows for group in groups))
        sizes = [_batch_rows(group) for group in groups]
    except errors as error:
        raise UsageError(f"the Parquet file is cut short or damaged: {first_line(error)}") from None
    start = 0
    for index, group in enumerate(groups):
        number = start
        try:
            for batch in table.iter_batches(sizes[index], [index], use_threads=False):
                meter.add(batch.nbytes)
                rows, size = cache(partial(_rows, batch)), batch.nbytes // max(len(batch), 1)
                for at in range(len(batch)):
                    number += 1
                    yield number, size, partial(_row, rows, at)
        except errors as error:
            detail = f"the rows up to {start + group.num_rows} are damaged ({first_line(error)})"
            yield number + 1, 0, RefusalError(Reason.DAMAGED_FILE, detail)
        start += group.num_rows


def _rows(batch: Any) -> list[dict[str, Any]] | RefusalError:
    try:
        rows = zip(*map(_values, batch.columns), strict=True)
        names = batch.schema.names
        return [dict(zip(names, row, strict=True)) for row in rows]
    except (ValueError, OverflowError, LookupError, NotImplementedError) as error:
        return RefusalError(Reason.BAD_FIELD, f"a value near it is damaged ({first_line(error)})")


def _row(rows: Callable[[], Any], at: int) -> dict[str, Any] | RefusalError:
    """A batch is turned into Python's values only once one of its rows is read."""
    return found[at] if isinstance(found := rows(), list) else found


def _batch_rows(group: Any) -> int:
    """Each row of a batch may repeat the largest value of a dictionary."""
    row_bytes = 1.0
    for column in map(group.column, range(group.num_columns)):
        size, packed = column.total_uncompressed_size, max(column.total_compressed_size, 1)
        is_endless = column.num_values > max(_MAX_BATCH_VALUES, 1000 * group.num_rows)
        if size > max(FREE_BYTES, MAX_RATIO * packed) or is_endless:
            raise LimitError(f"a column unpacks to over the limit of {MAX_RATIO} times its size")
        row_bytes += (size + 50 * column.num_values) / max(group.num_rows, 1)
        if column.has_dictionary_page and column.physical_type == "BYTE_ARRAY":
            stored = column.data_page_offset - column.dictionary_page_offset
            row_bytes += max(stored, 0) * size / packed
    return max(1, min(_BATCH_ROWS, int(_BATCH_BYTES / max(row_bytes, 1))))


def _values(column: Any) -> list[Any]:
    import pyarrow
    from pyarrow import types

    if types.is_timestamp(column.type):
        # Python has no nanoseconds, and the zone may be one that it does not know.
        zone = column.type.tz and "UTC"
        return column.cast(pyarrow.timestamp("us", zone), safe=False).to_pylist()
    values = column.to_pylist()
    if types.is_binary(column.type) or types.is_large_binary(column.type):
        return [_text(value) for value in values]
    return (
        [None if v is None else str(v) for v in values] if types.is_decimal(column.type) else values
    )


def _text(value: bytes | None) -> str | bytes | None:
    """Hive and Impala write strings as plain bytes."""
    try:
        return None if value is None else value.decode()
    except UnicodeDecodeError:
        return value
