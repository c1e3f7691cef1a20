"""The statements that count, with their weights, in a stable order. Texts wait on disk."""

import hashlib
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import tzinfo
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...processors.core.errors import BiaswatchError
from ...processors.core.periods import Times, when_of
from ...processors.core.records import SIDES, kept_fields
from ...processors.stats.bias import Sample, weights
from ...processors.stats.series import GROUPED, Span, asked_words, kept_names, sketches_from
from ..clickhouse.connection import Row, literal
from .counting import counted
from .statements import SKETCHED, PairScope, StoredAnalysis, scope_of, start_of
from .store import Store

PAGE_ROWS = 50_000
STATEMENT_FIELDS = (
    *("source", "post_id", "created_at", "lang", "pair", "concept", "kind", "word", "attribute"),
    *("sentence", "text", "score", "analysis", "side", "author_hash", "wording_hash", "weight"),
    "cap",
)

# The end of a Bluesky id is a keyed hash, and so differs between stores.
_KEYED_END = re.compile(r"(?<=^[2-7a-z]{13})/[0-9a-f]{16}$")
_ORDER = "analysis, seconds, precision, post_id, sentence, concept, word"
_COLUMNS = f"{_ORDER}, kind, side, attribute, text, score, kept, author"


@contextmanager
def spooled() -> Iterator["Spool"]:
    # An unnamed database is a temporary file that has no name, and goes with the process.
    try:
        with closing(sqlite3.connect("")) as database:
            yield Spool(database)
    except sqlite3.OperationalError as error:
        raise BiaswatchError(
            f"cannot hold the export in a temporary file ({error}); set TMPDIR to a larger disk"
        ) from error


class Spool:
    """Weights come from the very rows that are written, even while the store goes on changing."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._analyses: list[StoredAnalysis] = []
        self.count = 0
        self._kept: set[str] = set()
        database.execute(f"CREATE TABLE spool ({_COLUMNS}, lot)")
        database.execute("CREATE TABLE weighed (place INTEGER PRIMARY KEY, wording, weight)")

    def add(
        self, store: Store, stored: StoredAnalysis, zone: tzinfo, span: Span, seed: int
    ) -> None:
        first, pages = self.count + 1, []
        for page in _pages(store, stored, span):
            days, columns = _within(page, zone, span)
            rows = _spool_rows(columns[:-3], len(self._analyses), stored, seed)
            self._database.executemany(f"INSERT INTO spool VALUES ({','.join('?' * 15)})", rows)
            self.count += len(days)
            self._kept |= kept_names(columns[11])
            implicit = np.array([kind == "implicit" for kind in columns[6]], bool)
            hashes = (np.array(column, np.uint64) for column in columns[-4:-1])
            asked = asked_words(columns[5], columns[11])
            pages.append((implicit, days, *hashes, sketches_from(columns[-1]), asked))
        if pages:
            whole = map(np.concatenate, zip(*pages, strict=True))
            rows = _weighed(first, stored.analysis.recipe.cap, *whole)
            self._database.executemany("INSERT INTO weighed VALUES (?, ?, ?)", rows)
        self._analyses.append(stored)

    @property
    def fields(self) -> tuple[str, ...]:
        return *STATEMENT_FIELDS, *kept_fields((name, "") for name in sorted(self._kept))

    def rows(self, sample: int | None = None) -> Iterator[Row]:
        """A sample is the statements with the lowest lots. They keep their weights in the whole."""
        sql = f"SELECT {_COLUMNS}, wording, weight FROM spool JOIN weighed ON spool.rowid = place"
        if sample is not None and sample < self.count:
            sql += f" WHERE place IN (SELECT rowid FROM spool ORDER BY lot, rowid LIMIT {sample})"
        blank = dict.fromkeys(self.fields)
        # Posts can share an id.
        for number, *fields in self._database.execute(f"{sql} ORDER BY {_ORDER}, score"):
            yield blank | _record(self._analyses[number], fields)


def _pages(store: Store, stored: StoredAnalysis, span: Span) -> Iterator[Sequence[Sequence[Any]]]:
    """All the copies of a post are on one page, so an edit meanwhile cannot make it count twice."""
    parts = stored.analysis.parts
    for key, part, side in zip(stored.parts, parts, SIDES[-len(parts) :], strict=True):
        of_side = f"AND side = {literal(part.side)}" if part.side else ""
        # A pair that was measured whole has its sides in the store.
        named = literal(side) if parts[1:] or stored.analysis.recipe.concept else "toString(side)"
        for page in store.statements.pages(scope_of([PairScope(key, start_of(span))]), PAGE_ROWS):
            if columns := store.connection.columns(f"""
                SELECT toUInt32(created_at), toInt8(time_precision), post_id, sentence, concept,
                    word, toString(kind), {named}, attribute, text, score, kept, author_hash,
                    wording_hash, {", ".join(SKETCHED)}
                FROM statements FINAL WHERE {counted(page)} {of_side}
            """):
                yield columns


def _within(
    columns: Sequence[Sequence[Any]], zone: tzinfo, span: Span
) -> tuple[NDArray[np.int64], list[list[Any]]]:
    """The days and the columns of the statements in the span."""
    times = Times(np.array(columns[0], np.int64), np.array(columns[1], np.int8), zone)
    kept = span.holds(days := times.days(), times)
    return days[kept], [list(compress(column, kept.tolist())) for column in columns]


def _spool_rows(
    columns: Sequence[Sequence[Any]], number: int, stored: StoredAnalysis, seed: int
) -> Iterator[tuple[Any, ...]]:
    for *fields, author in zip(*columns, strict=True):
        seconds, _, post_id, *place = fields[:6]
        name = (seed, stored.source, stored.id, _KEYED_END.sub("", post_id), seconds, *place)
        lot = hashlib.blake2b("\0".join(map(str, name)).encode(), digest_size=12).digest()
        yield number, *fields, f"{author:016x}" if author else None, lot


def _weighed(
    first: int, cap: int | None, implicit: NDArray, *columns: NDArray
) -> Iterator[tuple[int, str, float]]:
    """Each statement's place in the spool, the name of its text, and its weight."""
    for rows in map(np.flatnonzero, (~implicit, implicit)):
        # Sides and scores play no part in a weight.
        day, author, wording, posts, sketch, asked = (each[rows] for each in columns)
        sample = Sample(
            implicit[rows], np.zeros(len(rows)), day, author, wording, posts, sketch, asked
        )
        found = first + rows, sample.text, posts, weights(sample, cap)
        for place, text, post, weight in zip(*(each.tolist() for each in found), strict=True):
            name = f"{text:016x}"
            yield place, GROUPED + name[len(GROUPED) :] if post else name, weight


def _record(stored: StoredAnalysis, fields: Sequence[Any]) -> dict[str, Any]:
    seconds, precision, post_id, sentence, concept, word, kind, side, attribute = fields[:9]
    text, score, kept, author, wording, weight = fields[9:]
    recipe = stored.analysis.recipe
    values = (
        *(stored.source, post_id, when_of(seconds, precision), recipe.lang),
        *(recipe.pair or None, concept),
        # ClickHouse can be out by one bit when it reads a number from JSON.
        *(kind, word, attribute or None, sentence, text or None, round(float(score), 12)),
        *(stored.id, side if recipe.pair else None, author, wording, weight, recipe.cap),
    )
    record = dict(zip(STATEMENT_FIELDS, values, strict=True))
    return record | kept_fields(msgspec.json.decode(kept or "{}").items())
