"""Reads the statements that count: as columns, and a few of them with their text."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...processors.analysis import Analysis, Group, group_id, pooled_id
from ...processors.core.periods import DAY, day_number, stamp, when_of
from ...processors.core.records import AUDITED, Place, Post
from ...processors.stats.bias import MIN_GROUP_AUTHORS
from ...processors.stats.series import (
    Kinds,
    Span,
    assembled,
    kept_text,
    kept_values,
    kinds_from,
    values_in,
)
from ..clickhouse.connection import literal, literals
from ..clickhouse.queries import (
    NAME_CHARS,
    PAIRS_A_QUERY,
    Key,
    Queries,
    in_lists,
    moment,
    source_batches,
)
from ..figures import Names
from ..results import Quote
from .counting import counted
from .coverage import is_live
from .identity import AuthorKey, identify, variant

_PAIR = "cityHash64(source, analysis)"
POST = "bitXor(cityHash64(post_id), variant)"
# The post and the sketch, as `Sample` has them.
SKETCHED = f"if(sketch = '', toUInt64(0), {POST})", "sketch"
# Seeded results follow the order of these, so they hold nothing that the author key decides.
KEY = """bitXor(
    cityHash64(post_id, sentence, concept, word),
    if(variant = 0, 0, cityHash64(bitShiftRight(copy_rank, 18), toInt8(score * 99.5)))
)"""
# What `kinds_from` takes.
SERIES_COLUMNS = f"""
    toInt8(kind), toInt8(side), score, toUInt32(created_at), toInt8(time_precision),
    author_hash, wording_hash, word, attribute, {KEY}, {", ".join(SKETCHED)}, kept
"""
_COLUMNS = (
    *("source", "analysis", "created_at", "time_precision", "post_id", "copy_rank"),
    *("sentence", "lang", "pair", "side", "concept", "kind", "word", "attribute", "text", "score"),
    *("author_hash", "wording_hash", "sketch", "stored_at"),
)
_READ_AS = {
    **{name: f"toString({name})" for name in ("time_precision", "side", "kind")},
    **{name: f"toUInt32({name})" for name in ("created_at", "stored_at")},
}
ALL_TIME = Span()
# Small pairs share a query, since its fixed cost is then most of their cost.
_ROWS_A_QUERY = 100_000


class StoredScore(NamedTuple):
    score: float
    kept: str
    variant: int
    # Only for a statement of format 5, which has to go on being weighted by this hash alone.
    wording: int | None


@dataclass(frozen=True)
class StoredAnalysis:
    """An analysis of a source that the store holds."""

    source: str
    id: str
    analysis: Analysis
    # Where it stands in for an analysis of today's settings: how it differs, in words.
    differs: tuple[str, ...] = ()

    @property
    def key(self) -> Key:
        return self.source, self.id

    @property
    def parts(self) -> list[Key]:
        """Where its statements are stored."""
        parts = self.analysis.derived_from
        return [(self.source, part.analysis) for part in parts] or [
            (self.source, pooled_id(self.id))
        ]

    @property
    def concepts(self) -> set[tuple[Key, str]]:
        """The one or two that it is about, each with the place of its statements."""
        recipe = self.analysis.recipe
        named = (self.parts[0], recipe.left), (self.parts[-1], recipe.right)
        return {each for each in named if each[1]}

    @property
    def names(self) -> Names:
        return Names.of(self.source, self.analysis, self.id)

    @property
    def series(self) -> tuple[str, ...]:
        return self.names.series

    def within(self, group: Group | None) -> "StoredAnalysis":
        id = group_id(pooled_id(self.id), group)
        return replace(self, id=id, analysis=self.analysis.within(group))


def assemble(
    shown: Sequence[StoredAnalysis], read: Callable[[list[Key]], Iterator[Kinds]]
) -> Iterator[tuple[StoredAnalysis, Kinds]]:
    """`read` gives the statements of the keys in their order. Groups in a row share a reading."""
    runs = [(parts, list(own)) for parts, own in groupby(shown, lambda each: each.parts)]
    found = read([key for parts, _ in runs for key in parts])
    for parts, own in runs:
        kinds = list(islice(found, len(parts)))
        yield from ((each, assembled(each.analysis, kinds)) for each in own)


def stand_ins(
    shown: Sequence[StoredAnalysis], others: Sequence[StoredAnalysis]
) -> list[StoredAnalysis]:
    """For each series that only `others` have, the last used. So nothing stored disappears."""
    covered = {each.series for each in shown}
    return [*{each.series: each for each in others if each.series not in covered}.values()]


@dataclass(frozen=True)
class PairScope:
    """A pair's statements from a second on, as the store has summed them."""

    key: Key
    since: int
    hashed: int = 0
    count: int = 0
    digest: int = 0


class Statements(Queries):
    def read(
        self, shown: Sequence[StoredAnalysis], zone: tzinfo, span: Span = ALL_TIME
    ) -> Iterator[tuple[StoredAnalysis, Kinds]]:
        return assemble(shown, lambda keys: self.kinds(keys, zone, span))

    def kinds(self, keys: Sequence[Key], zone: tzinfo, span: Span = ALL_TIME) -> Iterator[Kinds]:
        """In the order of the keys."""
        for pairs in self.batches(keys, start_of(span)):
            found = self.counted_columns(pairs, SERIES_COLUMNS)
            for pair in pairs:
                whole = kinds_from(found[pair.key], zone)
                yield {kind: series.within(span) for kind, series in whole.items()}

    def quotes(self, stored: StoredAnalysis, keys: Iterable[int]) -> dict[int, Quote]:
        """A statement that has been deleted since is left out."""
        quotes = {}
        for listed in in_lists(keys):
            for key, post_id, seconds, precision, *rest in self._select(f"""
                SELECT {KEY}, post_id, toUInt32(created_at), toInt8(time_precision),
                    word, score, text
                FROM statements FINAL WHERE {counted(of(stored))} AND {KEY} IN {listed}
            """):
                quotes[key] = Quote(post_id, when_of(seconds, precision), *rest)
        return quotes

    def texts(self, stored: StoredAnalysis, kinds: Kinds) -> dict[int, str]:
        """By key, in one pass over their days. Asking by key would take a pass for every few
        thousand."""
        times = np.concatenate([series.times.seconds for series in kinds.values()])
        scope = f"{of(stored, times.min())} AND created_at <= {moment(times.max())}"
        # The keys asked for are those that count, and of one key's copies the last is the one.
        sql = f"SELECT {KEY}, text FROM statements WHERE {scope} ORDER BY copy_rank, text"
        return dict(self._select(sql))

    def kept(self, shown: Iterable[StoredAnalysis]) -> dict[str, dict[str, set[str]]]:
        """By source, the kept columns of these analyses' statements, with their values."""
        found: dict[str, set[str]] = defaultdict(set)
        for pairs in self.batches(list({key for each in shown for key in each.parts})):
            for key, own in self.counted_columns(pairs, "kept", "GROUP BY hashed, kept").items():
                found[key[0]].update(*own)
        return {source: kept_values(texts) for source, texts in found.items()}

    def audited_models(self, source: str) -> set[str]:
        """Those that wrote a source's statements. NO_VALUE stands for people."""
        kept = self._values(
            f"SELECT DISTINCT kept FROM statements WHERE source = {literal(source)}"
        )
        return set(values_in(np.array(kept, object), AUDITED))

    def groups(self, shown: Iterable[StoredAnalysis], small_too: bool) -> dict[str, list[Group]]:
        """By source, with no regard to deletions. Without `small_too`, each has several authors."""
        analyses = {analysis for each in shown for _, analysis in each.parts}
        texts, large = defaultdict(set), defaultdict(set)
        for source, kept, authors in self._select(f"""
            SELECT source, kept,
                uniqUpTo({MIN_GROUP_AUTHORS})(if(author_hash = 0, {POST}, author_hash))
            FROM statements WHERE analysis IN {literals(["", *analyses])} GROUP BY source, kept
        """):
            texts[source].add(kept)
            large[source] |= {kept} if authors >= MIN_GROUP_AUTHORS else set()
        return {
            source: sorted(
                (name, it)
                for name, values in kept_values(own).items()
                for it in values
                # All of an audit's statements have one value there.
                if name != AUDITED or len(values) > 1
            )
            for source, own in (texts if small_too else large).items()
        }

    def scored(self, key: AuthorKey, posts: Sequence[Post]) -> dict[Place, StoredScore]:
        """The statements that the store has of just these copies of the posts."""
        columns = "analysis, sentence, word, score, kept, variant, wording_hash, sketch = ''"
        found = {}
        for index, row in self._of_copies(key, posts, columns):
            analysis, sentence, word, score, kept, own, wording, is_old = row
            stored = StoredScore(round(score, 12), kept, own, wording if is_old else None)
            found[index, analysis, sentence, word] = stored
        return found

    def update_posts(self, key: AuthorKey, posts: Sequence[Post]) -> None:
        """Gives these posts' kept columns and variants to their statements under every analysis."""
        columns = ", ".join(_READ_AS.get(name, name) for name in _COLUMNS)
        new = [{"kept": kept_text(post.kept), "variant": variant(key, post)} for post in posts]
        found = self._of_copies(key, posts, columns)
        rows = [dict(zip(_COLUMNS, row, strict=True)) | new[index] for index, row in found]
        self._insert("statements", rows)

    def _of_copies(
        self, key: AuthorKey, posts: Sequence[Post], columns: str
    ) -> Iterator[tuple[int, Sequence[Any]]]:
        """Each with the index of its post."""
        places = defaultdict(list)
        for index, post in enumerate(posts):
            post_id, _, rank = identify(key, post)
            places[post.source, post_id, rank].append(index)
        times = [stamp(post.created_at)[0] for post in posts]
        for sources in source_batches({post.source for post in posts}):
            for ids in in_lists({post_id for source, post_id, _ in places if source in sources}):
                for row in self._select(f"""
                    SELECT source AS of_source, post_id AS of_post, copy_rank AS of_rank, {columns}
                    FROM statements FINAL WHERE source IN {literals(sources)} AND post_id IN {ids}
                        AND created_at BETWEEN {moment(min(times))} AND {moment(max(times))}
                """):
                    yield from ((index, row[3:]) for index in places.get(row[:3], ()))

    def live_keys(self, stored: StoredAnalysis) -> NDArray[np.uint64]:
        """Of its statements that came in live."""
        sql = f"SELECT {KEY} FROM statements WHERE {of(stored)} AND {is_live(of(stored))}"
        return np.array(self._values(sql), np.uint64)

    def batches(self, keys: Sequence[Key], start: int = 0) -> Iterator[list[PairScope]]:
        """The pairs in their order, as many at a time as one query can read. Empty ones too."""
        analyses = {analysis for _, analysis in keys}
        found: dict[Key, PairScope] = {}
        for sources in source_batches(dict.fromkeys(source for source, _ in keys)):
            found |= self.scopes(dict.fromkeys(sources, start), analyses)
        return pair_batches(found.get(key) or PairScope(key, start) for key in keys)

    def scopes(
        self, starts: Mapping[str, int], analyses: Collection[str], digest: str = "0"
    ) -> dict[Key, PairScope]:
        """For the pairs that have statements from their source's start on."""
        scope = _scope((source, start, tuple(analyses)) for source, start in starts.items())
        # No FINAL: a merge that changes these sums only causes a refresh that was not needed.
        sql = f"""
            SELECT source, analysis, {_PAIR}, count(), sum({digest}) FROM statements WHERE {scope}
            GROUP BY source, analysis
        """
        return {row[:2]: PairScope(row[:2], starts[row[0]], *row[2:]) for row in self._select(sql)}

    def pages(self, scope: str, size: int) -> list[str]:
        """Conditions that split a scope into parts of about that many rows, and split no post."""
        rows = sum(self._values(f"SELECT count() FROM statements WHERE {scope}"))
        pages = math.ceil(rows / size)
        return [f"{scope} AND cityHash64(post_id) % {pages} = {page}" for page in range(pages)]

    def counted_columns(
        self, pairs: Sequence[PairScope], columns: str, rest: str = ""
    ) -> dict[Key, Sequence[Any]]:
        """`rest` follows the condition, and can group by `hashed`."""
        if filled := [pair for pair in pairs if pair.count]:
            return self.columns(pairs, columns, f"{counted(scope_of(filled))} {rest}")
        return {pair.key: () for pair in pairs}

    def columns(
        self, pairs: Sequence[PairScope], columns: str, where: str
    ) -> dict[Key, Sequence[Any]]:
        """One query's columns, split by pair. A pair with no rows has no columns."""
        hashed = _PAIR if pairs[1:] else "toUInt8(0)"
        sql = f"SELECT {hashed} AS hashed, {columns} FROM statements FINAL WHERE {where}"
        found = self._connection.columns(sql)
        if not (found and pairs[1:]):
            return {pair.key: found[1:] for pair in pairs}
        owners, arrays = np.array(found[0], np.uint64), [np.array(it, object) for it in found[1:]]
        own = {pair.key: np.flatnonzero(owners == np.uint64(pair.hashed)) for pair in pairs}
        return {key: [it[rows] for it in arrays] if len(rows) else () for key, rows in own.items()}


def start_of(span: Span) -> int:
    """A day begins at most 14 hours before its midnight in UTC."""
    return (day_number(span.since) - 1) * DAY if span.since else 0


def pair_batches(pairs: Iterable[PairScope]) -> Iterator[list[PairScope]]:
    batch: list[PairScope] = []
    rows, names = 0, dict[str, int]()
    for pair in pairs:
        name = {pair.key[0]: len(literal(pair.key[0]))}
        rows, names = rows + pair.count, names | name
        is_full = rows > _ROWS_A_QUERY or sum(names.values()) > NAME_CHARS
        if batch and (is_full or len(batch) == PAIRS_A_QUERY):
            yield batch
            batch, rows, names = [], pair.count, name
        batch.append(pair)
    if batch:
        yield batch


def of(stored: StoredAnalysis, since: int = 0) -> str:
    """The condition for the statements of an analysis's parts, from a time on."""
    return scope_of(PairScope(key, since) for key in stored.parts)


def scope_of(pairs: Iterable[PairScope]) -> str:
    analyses = defaultdict(list)
    for pair in pairs:
        analyses[pair.key[0], pair.since].append(pair.key[1])
    return _scope((source, at, tuple(own)) for (source, at), own in analyses.items())


def _scope(parts: Iterable[tuple[str, int, tuple[str, ...]]]) -> str:
    """Each part is a source, the time from which it is read, and its analyses."""
    sources = defaultdict(list)
    for source, start, analyses in parts:
        sources[moment(start), analyses].append(source)
    scopes = (
        f"(source IN {literals(names)} AND analysis IN {literals(own)} AND created_at >= {start})"
        for (start, own), names in sources.items()
    )
    return f"({' OR '.join(scopes)})"
