"""The statements of one source, language, pair or concept, kind and analysis, as columns."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, tzinfo
from functools import reduce
from itertools import starmap, zip_longest
from operator import attrgetter
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..analysis import Analysis
from ..core.periods import Precision, Times, day_number, stamp
from ..core.records import AUDITED, KINDS, Kept, Kind, Side, Statement
from .bias import UNKNOWN_AUTHOR, Sample
from .near_copies import SKETCH_BYTES, sketch, wording


@dataclass(frozen=True)
class Span:
    """Calendar days, both ends included. An end that is None is open."""

    since: date | None = None
    until: date | None = None

    def holds(self, days: NDArray[np.int64], times: Times) -> NDArray[np.bool_]:
        """For each of these times, with its day. A span with an end leaves undated ones out."""
        first, last = day_number(self.since or date.min), day_number(self.until or date.max)
        inside = (times.precision != Precision.UNDATED) & (first <= days) & (days <= last)
        return inside | (self == Span())

    def meets(self, first: date, last: date) -> bool:
        return (self.since or date.min) <= last and first <= (self.until or date.max)


@dataclass(frozen=True)
class Series:
    """Rows are sorted by key, so that a seeded result does not depend on a store's order."""

    sample: Sample
    times: Times
    # The target and the attribute, as the word lists have them. The attribute may be empty.
    word: NDArray[np.object_]
    attribute: NDArray[np.object_]
    # A hash of the post, the sentence and the target, by which the statement's text is found.
    key: NDArray[np.uint64]
    # Each statement's kept columns, as `kept_text` writes them. None stands for no columns.
    kept: NDArray[np.object_] | None = None

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, rows: NDArray) -> "Series":
        columns = self.word[rows], self.attribute[rows], self.key[rows]
        kept = None if self.kept is None else self.kept[rows]
        return Series(self.sample[rows], self.times[rows], *columns, kept)

    def values(self, column: str) -> NDArray[np.object_]:
        """Each statement's value in a kept column."""
        return values_in(np.full(len(self), "") if self.kept is None else self.kept, column)

    @property
    def kept_columns(self) -> set[str]:
        return set(kept_values(() if self.kept is None else self.kept.tolist()))

    def of_group(self, column: str, value: str) -> "Series":
        own = self[self.values(column) == value]
        return replace(own, sample=replace(own.sample, of_group=True))

    def alone(self, side: Side | None = None) -> "Series":
        """As the statements on a concept by itself: all of them, or those on one side."""
        own = self[self.sample.right == (side == "right")] if side else self
        right = np.ones(len(own), bool)
        return replace(own, sample=replace(own.sample, right=right, paired=False))

    def against(self, right: "Series") -> "Series":
        """The pair of two concepts' statements, with these on the left."""

        def both(column: Callable[[Series], NDArray]) -> NDArray:
            return np.concatenate([column(self), column(right)])

        columns = {it: both(attrgetter(f"sample.{it}")) for it in self.sample.columns}
        columns["right"] = np.arange(len(self) + len(right)) >= len(self)
        seconds, precision, *rest = (
            both(attrgetter(name))
            for name in ("times.seconds", "times.precision", "word", "attribute", "key", "kept")
        )
        pair = Series(Sample(**columns), Times(seconds, precision, self.times.zone), *rest)  # pyright: ignore[reportArgumentType]
        return pair[np.argsort(pair.key, kind="stable")]

    @property
    def dated(self) -> NDArray[np.bool_]:
        return self.times.precision != Precision.UNDATED

    def within(self, span: Span) -> "Series":
        return self[span.holds(self.sample.day, self.times)]


# The explicit and the implicit statements on a pair or a concept.
Kinds = dict[Kind, Series]
# The group of the posts that have no value in a kept column.
NO_VALUE = "(none)"
# The prefix of a text's group in an export, unless its statement was stored with no sketch.
GROUPED = "ffff"


def kept_text(kept: Kept) -> str:
    return msgspec.json.encode(dict(kept)).decode() if kept else ""


def kept_names(texts: Iterable[str]) -> set[str]:
    return {name for text in set(texts) for name in msgspec.json.decode(text or "{}")}


def kept_values(texts: Iterable[str]) -> dict[str, set[str]]:
    """The kept columns in these texts, each with its values. A name's case does not matter."""
    distinct = np.array([*set(texts)], object)
    names = {name.casefold(): name for name in sorted(kept_names(distinct))}
    return {name: set(values_in(distinct, name)) for name in names.values()}


def values_in(kept: NDArray, column: str) -> NDArray[np.object_]:
    def value(text: str) -> str:
        items = msgspec.json.decode(text or "{}").items()
        return next((it for name, it in items if name.casefold() == column.casefold()), NO_VALUE)

    texts = kept.tolist()
    values = {text: value(text) for text in set(texts)}
    return np.array([values[text] for text in texts], object)


def assembled(analysis: Analysis, read: Sequence[Kinds]) -> Kinds:
    """An analysis's statements, from all those that are stored for each of its parts."""

    def series(kind: Kind) -> Series:
        own = read[0][kind]
        if read[1:] or analysis.recipe.concept:
            sides = (
                it[kind].alone(part.side) for it, part in zip(read, analysis.parts, strict=True)
            )
            own = reduce(Series.against, sides)
        return own.of_group(*analysis.group) if analysis.group else own

    return {kind: series(kind) for kind in KINDS}


class Origin(NamedTuple):
    """What a table knows of a statement, beyond the record itself."""

    # The row of its post, since posts can share an id.
    row: int = 0
    # The name that an export gave to its text and that text's near-copies.
    text: str | None = None


_TYPES = (
    *(bool, bool, np.float64, np.int64, np.int8, np.uint64, np.uint64),
    *(object, object, np.uint64, np.uint64, object, object),
)


def kinds_from(columns: Sequence[Sequence[object]], zone: tzinfo = UTC) -> Kinds:
    """`columns` are in the order below. With no statements, there may be no columns."""
    implicit, right, score, seconds, precision, author, text, *named, post, hexes, kept = (
        np.array(column, dtype)
        for column, dtype in zip(columns or [()] * len(_TYPES), _TYPES, strict=True)
    )
    # Few of these differ, so equal ones share their memory.
    word, attribute, kept = (np.array([*map(sys.intern, it)], object) for it in (*named[:2], kept))
    key = named[2]
    times = Times(seconds, precision, zone)
    sketches, asked = sketches_from(hexes), asked_words(word, kept)
    sample = Sample(right, score, times.days(), author, text, post, sketches, asked)
    both, order = Series(sample, times, word, attribute, key, kept), np.argsort(key, kind="stable")
    return {kind: both[order[implicit[order] == (kind == "implicit")]] for kind in KINDS}


def asked_words(
    words: Sequence[str] | NDArray, kept: Sequence[str] | NDArray
) -> NDArray[np.uint64]:
    """As `Sample` has them, from each statement's word and kept columns."""
    audited = {text for text in set(kept) if AUDITED in text and AUDITED in kept_names([text])}
    if not audited:
        return np.zeros(len(kept), np.uint64)
    hashes = {word: _hash(word) for word in set(words)}
    return np.array(
        [hashes[w] * (it in audited) for w, it in zip(words, kept, strict=True)], np.uint64
    )


def sketches_from(written: Iterable[str]) -> NDArray[np.uint8]:
    """From hexadecimal digits. An empty one becomes zeros."""
    blank = "00" * SKETCH_BYTES
    joined = bytes.fromhex("".join([each or blank for each in written]))
    return np.frombuffer(joined, np.uint8).reshape(-1, SKETCH_BYTES)


def statement_key(statement: Statement) -> int:
    """For statements that are in no store. Posts that share an id differ in time or text."""
    post, place = statement.post, (statement.sentence, statement.concept, statement.word)
    return _hash(post.id, stamp(post.created_at), *place, statement.text)


def kinds_of(
    statements: Sequence[Statement], zone: tzinfo = UTC, origins: Sequence[Origin] = ()
) -> Kinds:
    """The series of statements that share a source, a language, a pair and an analysis."""
    rows = starmap(_row, zip_longest(statements, origins, fillvalue=Origin()))
    return kinds_from(list(zip(*rows, strict=True)), zone)


def _row(each: Statement, origin: Origin) -> tuple[object, ...]:
    post, worded = each.post, origin.text or wording(each.text, each.word)
    sketched = not origin.text or origin.text.startswith(GROUPED)
    return (
        *(each.kind == "implicit", each.side == "right", each.score, *stamp(post.created_at)),
        _hash(post.author) if post.author else UNKNOWN_AUTHOR,
        *(_hash(worded), each.word, each.attribute or "", statement_key(each)),
        _hash(post.id, stamp(post.created_at), origin.row) if sketched else 0,
        "" if origin.text else sketch(worded).hex(),
        kept_text(post.kept),
    )


def _hash(*parts: object) -> int:
    joined = "\0".join(map(str, parts)).encode()
    return int.from_bytes(hashlib.blake2b(joined, digest_size=8).digest()) or 1
