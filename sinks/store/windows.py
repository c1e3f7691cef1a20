"""The table of rolling windows, and a reader of their statements that caches the tombstones.

Tombstones are kept for good, and in no order of time, so a search of them all slows down with a
store's age. But ClickHouse never changes a part of a table. It is therefore enough to search the
new parts for all the statements, and all the parts for the new statements. Losing the cache costs
one whole search.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from ...processors.core.records import Kind
from ...processors.stats.bias import BiasEstimate
from ...processors.stats.series import Kinds, kinds_from
from ..clickhouse.connection import Connection, Row, if_allowed, literal, literals
from ..clickhouse.queries import Key, Queries
from .counting import EVERY_SOURCE, FOREVER, counts
from .statements import KEY, POST, SKETCHED, PairScope, Statements, pair_batches, scope_of

# What a tombstone names. Posts with a row number can share it.
_POST_ID, _AUTHOR = "cityHash64(post_id)", "author_hash"
_DIGEST = "cityHash64(post_id, copy_rank, sentence, word, kept)"
_COLUMNS = {
    "toInt8(kind)": bool,
    "toInt8(side)": bool,
    "score": np.float64,
    "toUInt32(created_at)": np.int64,
    "toInt8(time_precision)": np.int8,
    **dict.fromkeys((_AUTHOR, "wording_hash"), np.uint64),
    # Only an audit's figures depend on the words.
    "if(kept = '', '', word)": object,
    KEY: np.uint64,
    **dict(zip(SKETCHED, (np.uint64, object), strict=True)),
    "kept": object,
    **dict.fromkeys((POST, _POST_ID, "copy_rank"), np.uint64),
}
# A list of more would spare no reading.
_MOST_LISTED = 1000

# Each stored copy of a pair's statements, whether it counts or not, by the names of `_COLUMNS`.
_Copies = Mapping[str, NDArray]
# A part's name, and what tells it from one of that name on another replica or in a restored table.
_Part = tuple[str, int]
# A part's name, the hash of a post or an author, and its least rank or its earliest time.
_Hit = tuple[str, int, int]


@dataclass(frozen=True)
class Window:
    source: str
    analysis: str
    lang: str
    pair: str
    kind: Kind
    name: str
    ends_at: int
    figure: BiasEstimate
    concept: str = ""
    group: str = ""


class Windows(Queries):
    def read(self, analyses: Iterable[str], names: Iterable[str]) -> list[Window]:
        rows = self._select(f"""
            SELECT source, analysis, lang, pair, toString(kind), window_name, toUInt32(ends_at),
                concept, group_name, {", ".join(each.name for each in fields(BiasEstimate))}
            FROM windows FINAL
            WHERE analysis IN {literals(analyses)} AND window_name IN {literals(names)}
        """)
        return [Window(*row[:7], BiasEstimate(*row[9:]), *row[7:9]) for row in rows]  # pyright: ignore

    def bases(self, analyses: Iterable[str]) -> tuple[dict[tuple[str, ...], str], int]:
        """By source, analysis, kind and name, and the version for rows that are to replace them."""
        rows = self._select(f"""
            SELECT source, analysis, toString(kind), window_name, basis, version FROM windows FINAL
            WHERE analysis IN {literals(analyses)}
        """)
        return {row[:4]: row[4] for row in rows}, max((row[5] for row in rows), default=0) + 1

    def save(self, rows: Iterable[Row], version: int) -> None:
        self._insert("windows", rows, version=version)

    def reader(self) -> "WindowReader":
        return WindowReader(self._connection)


class WindowReader(Queries):
    """A refresh calls `begin`, then `survey` for its sources, and then `read`."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._statements = Statements(connection)
        self._posts = _TombstoneCache(connection, "tombstones", "post_id", _POST_ID, "least_rank")
        self._authors = _TombstoneCache(connection, "forgotten_authors", _AUTHOR, _AUTHOR, FOREVER)
        self._caches = self._posts, self._authors

    def begin(self, sources: Collection[str]) -> None:
        """Lets go of all other sources."""
        sql = f"""
            SELECT table, name, cityHash64(hostName(), path, toUInt32(modification_time))
            FROM system.parts WHERE database = {literal(self._connection.database)} AND active
                AND table IN {literals(cache.table for cache in self._caches)}
        """
        parts = None
        with if_allowed():
            parts = self._select(sql)
        for cache in self._caches:
            own = frozenset(row[1:] for row in parts or () if row[0] == cache.table)
            cache.parts = None if parts is None else own
            for key in [key for key in cache.known if key[0] not in sources]:
                del cache.known[key]

    def survey(self, starts: Mapping[str, int], analyses: Collection[str]) -> dict[Key, PairScope]:
        """The pairs that have statements from their source's start on."""
        pairs = self._statements.scopes(starts, analyses, _DIGEST)
        for cache in self._caches:
            cache.search_new_parts(pairs.values())
        return pairs

    def sums(self, pair: PairScope) -> object:
        """They change with the pair's statements, and with the tombstones known to fall on them."""
        deleted = self._posts.hits(pair.key), [author for author, _ in self._authors.hits(pair.key)]
        return pair.count, pair.digest, deleted

    def read(self, pairs: Iterable[PairScope], zone: tzinfo) -> Iterator[Kinds]:
        """The statements that count. It can find tombstones, and so change a pair's `sums`."""
        nothing = kinds_from((), zone)
        for some in pair_batches(pairs):
            copies = {}
            if filled := [pair for pair in some if pair.count]:
                found = self._statements.columns(filled, ", ".join(_COLUMNS), scope_of(filled))
                copies = {pair: _typed(found[pair.key]) for pair in filled}
                for cache in self._caches:
                    cache.search_new_statements(copies)
            kinds = {pair: self._counted(pair.key, own, zone) for pair, own in copies.items()}
            yield from (kinds.get(pair, nothing) for pair in some)

    def _counted(self, pair: Key, copies: _Copies, zone: tzinfo) -> Kinds:
        limits = (cache.limits(pair, copies) for cache in self._caches)
        rows = counts(copies[POST], copies["copy_rank"], *limits)
        *figures, key, post, sketch, kept, _, _, _ = (column[rows] for column in copies.values())
        attributes = np.full(len(key), "", object)
        return kinds_from([*figures, attributes, key, post, sketch, kept], zone)  # pyright: ignore[reportArgumentType]


def _typed(columns: Sequence[Sequence[object]]) -> _Copies:
    arrays = map(np.array, columns or [()] * len(_COLUMNS), _COLUMNS.values())
    return dict(zip(_COLUMNS, arrays, strict=True))


@dataclass
class _Known:
    """`hits` holds all that these parts say about these hashes."""

    parts: frozenset[_Part] = frozenset()
    hashes: NDArray[np.uint64] = field(default_factory=lambda: np.zeros(0, np.uint64))
    hits: set[_Hit] = field(default_factory=set)


class _TombstoneCache(Queries):
    """For one table, whose `column` names posts or authors. The others are expressions of SQL."""

    def __init__(
        self, connection: Connection, table: str, column: str, hashed: str, limit: str | int
    ) -> None:
        super().__init__(connection)
        self.table, self._column, self._hashed, self._limit = table, column, hashed, limit
        self.known: dict[Key, _Known] = defaultdict(_Known)
        # None where the user may not list them.
        self.parts: frozenset[_Part] | None = None

    def search_new_parts(self, pairs: Iterable[PairScope]) -> None:
        parts = self.parts or frozenset()
        by_searched = defaultdict(list)
        for pair in pairs:
            by_searched[self.known[pair.key].parts & parts].append(pair)
        for searched, some in by_searched.items():
            names = {name for name, _ in searched}
            found = {} if searched == self.parts else self._search(some, scope_of(some), names)
            for pair in some:
                known = self.known[pair.key]
                known.hits = {hit for hit in known.hits if hit[0] in names}
                known.hits.update(found.get(pair.key, ()))
                known.parts = parts

    def search_new_statements(self, copies: Mapping[PairScope, _Copies]) -> None:
        hashes = {pair.key: np.unique(own[self._hashed]) for pair, own in copies.items()}
        found = {}
        if self.parts is None or self.parts:
            new = np.concatenate(
                [np.setdiff1d(own, self.known[key].hashes, True) for key, own in hashes.items()]
            )
            scope = scope_of(copies)
            if 0 < len(new) <= _MOST_LISTED:
                scope += f" AND {self._hashed} IN {literals(new.tolist())}"
            found = self._search(copies, scope) if len(new) else {}
        for key, own in hashes.items():
            known = self.known[key]
            hits = [*known.hits, *found.get(key, ())]
            present = np.isin(np.array([hit[1] for hit in hits], np.uint64), own)
            known.hashes, known.hits = own, {hits[at] for at in np.flatnonzero(present)}

    def hits(self, key: Key) -> list[tuple[int, int]]:
        """Each hash in order, with its highest limit, so that a merge of parts changes nothing."""
        return list(dict(sorted(hit[1:] for hit in self.known[key].hits)).items())

    def limits(self, key: Key, copies: _Copies) -> NDArray[np.uint64]:
        """For each row. It is 0 where there is no tombstone."""
        # The last entry is for hashes beyond all those that have a tombstone.
        hashes, limits = np.array([*self.hits(key), (2**64 - 1, 0)], np.uint64).T
        at = np.searchsorted(hashes, copies[self._hashed])
        return limits[at] * (hashes[at] == copies[self._hashed])

    def _search(
        self, pairs: Iterable[PairScope], scope: str, but: Collection[str] = ()
    ) -> dict[Key, list[_Hit]]:
        column, stored = self._column, f"FROM statements WHERE {scope}"
        sources = literals({EVERY_SOURCE, *(pair.key[0] for pair in pairs)})
        indexed = f"{column} IN (SELECT {column} {stored})"
        among = f"_part NOT IN {literals(but)}" if but else indexed
        found = defaultdict(list)
        for row in self._select(f"""
            SELECT source, analysis, part, {self._hashed}, least FROM (
                SELECT _part AS part, source AS whose, {column}, {self._limit} AS least
                FROM {self.table} WHERE source IN {sources} AND {among}
            ) AS deleted
            ALL INNER JOIN (SELECT DISTINCT source, analysis, {column} {stored}) AS stored
            USING ({column}) WHERE whose = source OR whose = {literal(EVERY_SOURCE)}
        """):
            found[row[:2]].append(row[2:])
        return found
