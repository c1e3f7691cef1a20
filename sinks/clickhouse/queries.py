"""What the store's queries share: their base class, and their pieces of SQL."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ...processors.core.batching import batches
from .connection import Connection, Row, literal, select
from .ipc import line_insertion

# The latest time that ClickHouse can hold.
LAST_SECOND = 2**32 - 1
# The rule of what counts repeats a scope four times, which then still fits in a query.
PAIRS_A_QUERY, NAME_CHARS = 400, 15_000
# ClickHouse refuses a query of over 256 kB, and an old server one of over 50,000 elements.
_LIST_CHARS, _LIST_VALUES = 200_000, 8_000

# A pair as one analysis measured it in one source: the source, and the analysis.
Key = tuple[str, str]


class Queries:
    """The queries on one subject."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _select(self, sql: str) -> list[tuple[Any, ...]]:
        return select(self._connection, sql)

    def _values(self, sql: str) -> list[Any]:
        """For a query of one column."""
        return [value for (value,) in self._select(sql)]

    def _sums(self, table: str, summed: str, where: str) -> dict[Key, tuple[int, ...]]:
        """For each pair, the number of its rows and a sum over them."""
        sql = f"""
            SELECT source, analysis, count(), sum({summed}) FROM {table} WHERE {where}
            GROUP BY source, analysis
        """
        return {row[:2]: row[2:] for row in self._select(sql)}

    def _insert(self, table: str, rows: Iterable[Row], **shared: Any) -> None:
        """`shared` has the values that are the same in every row."""
        self._connection.insert(table, [{**row, **shared} for row in rows] if shared else [*rows])

    def _insert_lines(self, table: str, lines: bytes | bytearray) -> None:
        """Rows as JSON Lines, which the embedded store takes as they are."""
        if lines and self._connection.embedded:
            self._connection.execute(line_insertion(table, lines))
        else:
            self._connection.insert(table, msgspec.json.Decoder().decode_lines(lines))


def moment(seconds: float) -> str:
    """A time as SQL. ClickHouse holds none before 1970."""
    return f"toDateTime({max(int(seconds), 0)})"


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def next_version(after: int = 0) -> int:
    """The version of a row that replaces another. It rises even where the clock is set back."""
    return max(time.time_ns() // 1000, after + 1)


def source_batches(sources: Iterable[str], most: int = PAIRS_A_QUERY) -> Iterator[list[str]]:
    """As many names at a time as one query's scope can hold."""
    return batches(sources, most, NAME_CHARS, lambda name: len(literal(name)))


def in_lists(values: Iterable[str | int], uses: int = 1) -> Iterator[str]:
    """The values as lists for IN, each short enough for one query to hold it `uses` times."""
    listed: list[str] = []
    size = 0
    for value in values:
        listed.append(literal(value) if isinstance(value, str) else str(value))
        size += len(listed[-1]) + 2
        if size * uses > _LIST_CHARS or len(listed) * uses >= _LIST_VALUES:
            yield f"({', '.join(listed)})"
            listed, size = [], 0
    if listed:
        yield f"({', '.join(listed)})"
