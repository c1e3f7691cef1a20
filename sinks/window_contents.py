"""The statements that a pair's windows can hold: a fingerprint of them, and their columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..processors.series import Kinds, kinds_from
from .connection import Connection, literals, select
from .reading import KEY, since

POST = "cityHash64(post_id)"
_PAIR = "cityHash64(source, analysis)"
# Small pairs share a query, since its fixed cost is then most of their cost.
_ROWS_A_QUERY = 100_000
_COLUMNS = {
    "toInt8(kind)": bool,
    "toInt8(side)": bool,
    "score": np.float64,
    "toUInt32(created_at)": np.int64,
    "toInt8(time_precision)": np.int8,
    **dict.fromkeys(("author_hash", "wording_hash", KEY, POST, "copy_rank", _PAIR), np.uint64),
}

# A source and an analysis.
Key = tuple[str, str]


@dataclass(frozen=True)
class Recent:
    """A pair's statements from a second on, as the store has summed them."""

    source: str
    analysis: str
    since: int
    hashed: int
    count: int
    digest: int

    @property
    def key(self) -> Key:
        return self.source, self.analysis


class Buried(NamedTuple):
    # The hash of each post that has a tombstone, and the least rank that counts.
    posts: Sequence[tuple[int, int]]
    authors: Sequence[int]


@dataclass(frozen=True)
class Copies:
    """Each stored copy of those statements, whether it counts or not."""

    columns: Mapping[str, NDArray]

    def counted(self, buried: Buried, zone: tzinfo) -> Kinds:
        """The rule of `tombstones.counted`, in which a tombstone takes part as a copy would."""
        hashes, least = np.array(buried.posts, np.uint64).reshape(-1, 2).T
        posts, post = np.unique(np.append(self.columns[POST], hashes), return_inverse=True)
        rank, best = self.columns["copy_rank"], np.zeros(len(posts), np.uint64)
        np.maximum.at(best, post, np.append(rank, least))
        gone = np.isin(self.columns["author_hash"], np.array(buried.authors, np.uint64))
        rows = (rank == best[post[: len(rank)]]) & ~gone
        *figures, key, _, _, _ = (column[rows] for column in self.columns.values())
        # No window needs the words.
        words = np.full(len(key), "", object)
        return kinds_from([*figures, words, words, key], zone)  # pyright: ignore[reportArgumentType]


def recent(
    connection: Connection, starts: Mapping[str, int], analyses: Iterable[str]
) -> dict[Key, Recent]:
    """For the pairs that have statements from their source's start on."""
    scopes = " OR ".join(f"({since(*each)})" for each in starts.items())
    # No FINAL: a merge that changes these sums only causes a refresh that was not needed.
    sql = f"""
        SELECT source, analysis, {_PAIR}, count(),
            sum(cityHash64(post_id, copy_rank, sentence, word))
        FROM statements WHERE analysis IN {literals(analyses)} AND ({scopes})
        GROUP BY source, analysis
    """
    return {
        (source, analysis): Recent(source, analysis, starts[source], *sums)
        for source, analysis, *sums in select(connection, sql)
    }


def scope_of(pairs: Iterable[Recent]) -> str:
    analyses = defaultdict(list)
    for pair in pairs:
        analyses[since(pair.source, pair.since)].append(pair.analysis)
    scopes = (f"({scope} AND analysis IN {literals(ids)})" for scope, ids in analyses.items())
    return f"({' OR '.join(scopes)})"


def in_groups(pairs: Iterable[Recent]) -> Iterator[list[Recent]]:
    group: list[Recent] = []
    for pair in pairs:
        if group and sum(each.count for each in group) + pair.count > _ROWS_A_QUERY:
            yield group
            group = []
        group.append(pair)
    if group:
        yield group


def read_copies(connection: Connection, pairs: Sequence[Recent]) -> dict[Recent, Copies]:
    sql = f"SELECT {', '.join(_COLUMNS)} FROM statements FINAL WHERE {scope_of(pairs)}"
    found = connection.columns(sql) or [()] * len(_COLUMNS)
    columns = dict(zip(_COLUMNS, map(np.array, found, _COLUMNS.values()), strict=True))
    own = {pair: np.flatnonzero(columns[_PAIR] == np.uint64(pair.hashed)) for pair in pairs}
    return {
        pair: Copies({name: column[rows] for name, column in columns.items()})
        for pair, rows in own.items()
    }
