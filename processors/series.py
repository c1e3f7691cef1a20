"""The statements of one source, language, pair, kind and analysis, as columns."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, tzinfo

import numpy as np
from numpy.typing import NDArray

from .periods import Precision, Times, day_number, stamp
from .records import KINDS, Kind, Statement
from .statistics import UNKNOWN_AUTHOR, Sample
from .text import wording


@dataclass(frozen=True)
class Span:
    """Calendar days, both ends included. An end that is None is open."""

    since: date | None = None
    until: date | None = None


@dataclass(frozen=True)
class Series:
    """Its rows are in the order of their keys, so that a seeded result never depends on a store."""

    sample: Sample
    times: Times
    # The target and the attribute, as the word lists have them. The attribute may be empty.
    word: NDArray[np.object_]
    attribute: NDArray[np.object_]
    # A hash of the post, the sentence and the target, by which the statement's text is found.
    key: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, rows: NDArray) -> "Series":
        times = Times(self.times.seconds[rows], self.times.precision[rows], self.times.zone)
        columns = self.word[rows], self.attribute[rows], self.key[rows]
        return Series(self.sample[rows], times, *columns)

    @property
    def dated(self) -> NDArray[np.bool_]:
        return self.times.precision != Precision.UNDATED

    def within(self, span: Span) -> "Series":
        """A span with an end leaves undated statements out."""
        rows = np.ones(len(self), bool)
        if span.since:
            rows &= self.dated & (self.sample.day >= day_number(span.since))
        if span.until:
            rows &= self.dated & (self.sample.day <= day_number(span.until))
        return self[rows]


# A pair's explicit and implicit statements.
Kinds = dict[Kind, Series]

_TYPES = (
    bool,
    bool,
    np.float64,
    np.int64,
    np.int8,
    np.uint64,
    np.uint64,
    object,
    object,
    np.uint64,
)


def kinds_from(columns: Sequence[Sequence[object]], zone: tzinfo = UTC) -> Kinds:
    """The columns are named below. There are none where there are no statements."""
    implicit, right, score, seconds, precision, author, text, word, attribute, key = (
        np.array(column, dtype)
        for column, dtype in zip(columns or [()] * len(_TYPES), _TYPES, strict=True)
    )
    times = Times(seconds, precision, zone)
    both = Series(Sample(right, score, times.days(), author, text), times, word, attribute, key)
    order = np.argsort(key, kind="stable")
    return {kind: both[order[implicit[order] == (kind == "implicit")]] for kind in KINDS}


def statement_key(statement: Statement) -> int:
    """For statements that are in no store."""
    return _hash(statement.post.id, str(statement.sentence), statement.concept, statement.word)


def kinds_of(statements: Sequence[Statement], zone: tzinfo = UTC) -> Kinds:
    """Of statements that share a source, a language, a pair and an analysis."""
    rows = [
        (
            *(each.kind == "implicit", each.side == "right", each.score),
            *stamp(each.post.created_at),
            _hash(each.post.author) if each.post.author else UNKNOWN_AUTHOR,
            *(_hash(wording(each.text)), each.word, each.attribute or "", statement_key(each)),
        )
        for each in statements
    ]
    return kinds_from(list(zip(*rows, strict=True)), zone)


def _hash(*parts: str) -> int:
    return int.from_bytes(hashlib.blake2b("\0".join(parts).encode(), digest_size=8).digest()) or 1
