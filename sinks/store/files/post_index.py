"""Which copy of which post each file gave. It counts a run's posts, and lets a file be corrected.

Most posts give no statement, so the statements cannot tell. While files are read, the index is
only appended to, so it costs the same for each post however many there are.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from ....processors.core.records import Post
from ...clickhouse.connection import Row, literal, literals
from ...clickhouse.queries import Queries, in_lists
from ..identity import AuthorKey, post_hash

# The hash of a post, and a digest of the rank of one of its copies.
Claim = tuple[int, int]
# Format 5 did not say which copy a file gave.
_ANY_COPY = 0

# Each query groups about this many posts, which bounds its memory.
_POSTS_A_QUERY = 250_000
# An edit repeats an id with other content, and is no cause for a warning.
_EDIT = 0
_PRIME = 2**32 - 5
_SPEAKS = "(statements > 0 OR borrowed)"


@dataclass
class Distinct:
    posts: int = 0
    statements: int = 0
    other_language: int = 0
    # Posts whose copies differ.
    differing: int = 0


@dataclass
class Holders:
    units: set[int] = field(default_factory=set)
    # Those that gave the copy under its own id.
    own: set[int] = field(default_factory=set)
    # Whether any of them got a statement from it.
    speaks: bool = False


class PostIndex(Queries):
    def borrow(self, claims: Iterable[tuple[str, Claim, int]]) -> None:
        """Each is a source, a stored copy, and a unit that has that post under another id."""
        rows = (
            {"post_hash": post, "unit": unit, "copy_hash": copy, "copy": copy, "source": source}
            for source, (post, copy), unit in claims
        )
        self._insert("post_index", rows, borrowed=1)

    def count_distinct(self, run: str, posts_read: int) -> Distinct:
        counts = []
        for within in _ranges(posts_read):
            counts += self._select(f"""
                SELECT count(), sum(found), sum(foreign), sum(differs) FROM (
                    SELECT max(statements) AS found, min(other_language) AS foreign,
                        minIf(copy_hash, copy_hash != {_EDIT}) != max(copy_hash) AS differs
                    FROM post_index WHERE {within} AND NOT borrowed
                        AND unit IN (SELECT unit FROM run_files WHERE run = {literal(run)})
                    GROUP BY post_hash
                )
            """)
        return Distinct(*map(sum, zip(*counts, strict=True)))

    def dropped_claims(self, units: Collection[int], silent: Collection[int]) -> set[Claim]:
        """What these units gave, or got statements from, and no other does but the `silent`."""
        theirs = f"(unit IN {literals(units)} AND (copy != {_ANY_COPY} OR statements > 0))"
        others = _holding(silent)
        return {
            claim
            for within in _ranges(sum(self._values("SELECT count() FROM post_index")))
            for claim in self._select(f"""
                SELECT post_hash, copy FROM post_index WHERE {within}
                GROUP BY post_hash, copy HAVING max({theirs}) > max({others})
                    OR max({theirs} AND {_SPEAKS}) > max({others} AND {_SPEAKS})
            """)
        }

    def dropped_posts(self, units: Collection[int]) -> Iterator[int]:
        """The hashes of the posts of which no other unit has any copy."""
        for within in _ranges(sum(self._values("SELECT count() FROM post_index"))):
            yield from self._values(f"""
                SELECT post_hash FROM post_index WHERE {within} GROUP BY post_hash
                HAVING max(unit IN {literals(units)}) > max({_holding(units)})
            """)

    def holders(self, claims: Iterable[Claim], silent: Collection[int]) -> dict[Claim, Holders]:
        found: dict[Claim, Holders] = defaultdict(Holders)
        for listed in in_lists({post for post, _ in claims}):
            for post, copy, unit, borrowed, speaks in self._select(f"""
                SELECT post_hash, copy, unit, borrowed, {_SPEAKS} FROM post_index
                WHERE post_hash IN {listed} AND {_holding(silent)}
            """):
                holders = found[post, copy]
                holders.units.add(unit)
                holders.own.update([unit] * (not borrowed))
                holders.speaks |= bool(speaks)
        return dict(found)


def claims_of(key: AuthorKey, source: str, post_id: str, variant: int, rank: int) -> list[Claim]:
    """All that a stored copy can be held by: today's claim, and that of format 5."""
    any_copy = post_hash(key, source, post_id), _ANY_COPY
    return [(post_hash(key, source, post_id, variant), _digest(rank)), any_copy]


def index_row(post: Post, hashed: int, rank: int, unit: int, statements: int, foreign: bool) -> Row:
    """`hashed` and `rank` name the copy that the unit gave."""
    return {
        "post_hash": hashed,
        "unit": unit,
        "copy_hash": _EDIT if post.edited_at else zlib.crc32(msgspec.json.encode(post)),
        "statements": statements,
        "other_language": int(foreign),
        "copy": _digest(rank),
        "source": post.source,
    }


def _digest(rank: int) -> int:
    return rank % _PRIME + 1


def _holding(silent: Collection[int]) -> str:
    """Format 5 kept the rows of a file's earlier versions, which no checkpoint names."""
    named = "SELECT visitParamExtractUInt(marker, 'unit') FROM markers FINAL"
    return f"(unit NOT IN {literals([0, *silent])} AND (copy != {_ANY_COPY} OR unit IN ({named})))"


def _ranges(rows: int) -> Iterator[str]:
    width = (1 << 64) // (rows // _POSTS_A_QUERY + 1) + 1
    for start in range(0, 1 << 64, width):
        yield f"post_hash >= {start} AND post_hash <= {min(start + width, 1 << 64) - 1}"
