"""Keeps deletions and edits as tombstones, and forgets posts and authors at the user's word.

Most archives know an author by a number, so the handles that they go by are kept too, as hashes.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from ...processors.core.errors import UsageError, quoted
from ...processors.core.records import Post
from ..clickhouse.connection import literals
from ..clickhouse.queries import Queries, in_lists, source_batches
from .counting import EVERY_SOURCE, FOREVER, IDS_IN_MEMORY, Tombstones, stands, tombstones_on
from .identity import (
    DELETED_RANK,
    AuthorKey,
    author_hash,
    edit_rank,
    handle_hash,
    holds_author,
    stored_id,
)
from .purge import Purge

# A post's source, its id in the store, and its variant.
_Post = tuple[str, str, int]
_FEW = 1000

T = TypeVar("T")


class Held(NamedTuple, Generic[T]):
    """A statement's row in any form, with what tells whether it has been deleted."""

    source: str
    post_id: str
    copy_rank: int
    author_hash: int
    row: T


class Handle(NamedTuple):
    source: str
    handle_hash: int
    author_hash: int
    # The handle is the author's name in other letters.
    is_author: int


def handles_in(key: AuthorKey, posts: Iterable[Post]) -> set[Handle]:
    names = {(post.source, post.author, post.handle) for post in posts if post.author}
    handles = (
        Handle(source, handle_hash(key, name), author_hash(key, author), int(name == author))
        for source, author, handle in names
        for name in filter(None, (author, handle))
    )
    return {each for each in handles if each.handle_hash != each.author_hash}


@dataclass(frozen=True)
class Forgotten:
    posts: int
    statements: int
    # Those that the store had no statement of. An author that was forgotten before is known.
    unknown_ids: list[str]
    unknown_authors: list[str]


class Deletions(Queries):
    def write_tombstones(self, tombstones: Tombstones) -> None:
        posts = tombstones.posts.items()
        rows = ({"source": s, "post_id": id, "least_rank": rank} for (s, id), rank in posts)
        self._insert("tombstones", rows)
        authors = [
            ({"source": s, "author_hash": a}, at) for (s, a), at in tombstones.authors.items()
        ]
        self._insert("forgotten_authors", (row for row, at in authors if at == FOREVER))
        self._insert("resyncs", (row | {"before": at} for row, at in authors if at != FOREVER))

    def apply_resyncs(self) -> None:
        """Each post from before its author's account was sent anew is as good as edited then."""
        if not self._select("SELECT 1 FROM resyncs LIMIT 1"):
            return
        rows = self._select("""
            SELECT source, post_id, max(synced) FROM (
                SELECT DISTINCT source, author_hash, post_id, copy_rank FROM statements
                WHERE author_hash IN (SELECT author_hash FROM resyncs)
            ) AS stored ALL INNER JOIN (
                SELECT source, author_hash, toUInt32(before) AS synced FROM resyncs
            ) AS accounts USING (source, author_hash)
            WHERE bitAnd(bitShiftRight(copy_rank, 30), 4294967295) < synced GROUP BY source, post_id
        """)
        self.write_tombstones(Tombstones({row[:2]: edit_rank(row[2]) for row in rows}))

    def drop_deleted(self, statements: Sequence[Held[T]]) -> list[T]:
        """Keeps a replay from putting erased text back on the disk."""
        found = Tombstones(authors=self._barred({each.author_hash for each in statements}))
        for sources in source_batches({each.source for each in statements}):
            own = f"FROM tombstones WHERE source IN {literals(sources)}"
            wanted = {each.post_id for each in statements if each.source in sources}
            # Most archives have no deletions, and many ids take several queries.
            if len(wanted) > _FEW and not self._select(f"SELECT 1 {own} LIMIT 1"):
                continue
            for ids in in_lists(wanted):
                sql = f"""
                    SELECT source, post_id, max(least_rank) {own} AND post_id IN {ids}
                    GROUP BY source, post_id
                """
                found.posts |= {row[:2]: row[2] for row in self._select(sql)}
        if not (found.posts or found.authors):
            return [each.row for each in statements]
        return [
            it.row
            for it in statements
            if stands(it.copy_rank, *found.limits(it.source, it.post_id, it.author_hash))
        ]

    def sums(self, scope: str, most: int = IDS_IN_MEMORY) -> dict[str, tuple[int, ...]]:
        """By source, sums that change when a tombstone falls on a statement in the scope."""
        found = dict[str, tuple[int, ...]]()
        for hit in tombstones_on(self._connection, f"statements WHERE ({scope})", most=most):
            for source, *sums in self._select(f"""
                SELECT source, count(), sum(cityHash64(post_id, least_rank)) FROM tombstones
                WHERE {hit} GROUP BY source
            """):
                earlier = found.get(source, (0, 0))
                found[source] = tuple((a + b) % 2**64 for a, b in zip(earlier, sums, strict=True))
        for source, *sums in self._select(f"""
            SELECT source, count(), sum(author_hash) FROM forgotten_authors
            WHERE author_hash IN (SELECT author_hash FROM statements WHERE {scope})
            GROUP BY source
        """):
            found[source] = (*found.get(source, ()), *sums)
        return found

    def record_handles(self, handles: Collection[Handle]) -> None:
        """An account whose handle was forgotten before is forgotten as it shows up."""
        self._insert("handles", (each._asdict() for each in handles))
        barred = self._barred({each.handle_hash for each in handles})
        self._bar(
            (source, author)
            for source, handle, author, _ in handles
            if (source, handle) in barred or (EVERY_SOURCE, handle) in barred
        )

    def forget(
        self,
        key: Callable[[], AuthorKey],
        posts: Collection[str],
        authors: Collection[str],
        sources: Collection[str],
    ) -> Forgotten:
        """`key` is asked for only where it is needed. With no sources, all of them are searched."""
        ids = {stored_id(key(), id) if holds_author(id) else id: id for id in posts}
        by_id = self._posts_with("post_id", ids, sources)
        every = self._values("SELECT DISTINCT source FROM sources")
        doomed = {
            (source, id)
            for id, given in ids.items()
            for source in sources or _source_of(given, by_id.get(id, ())) or every
        }
        if ids and not doomed:
            raise UsageError("the store has no sources yet; name the post's with `source`")
        by_author, unknown = self._forget_authors(key(), authors, sources) if authors else ({}, [])
        # Another copy of an author's post may give no author. A row number is other people's too.
        doomed |= {(source, id) for source, id, variant in by_author if not variant}
        self.write_tombstones(Tombstones(dict.fromkeys(doomed, DELETED_RANK)))
        Purge(self._connection).erase_deleted()
        counts = by_author | {post: n for own in by_id.values() for post, n in own.items()}
        unknown_ids = [given for id, given in ids.items() if id not in by_id]
        return Forgotten(len(counts), sum(counts.values()), unknown_ids, unknown)

    def _forget_authors(
        self, key: AuthorKey, authors: Iterable[str], sources: Collection[str]
    ) -> tuple[dict[_Post, int], list[str]]:
        """Returns their posts, with the numbers of statements, and the authors that are unknown."""
        spelt = {
            it: {author_hash(key, it), author_hash(key, it.lstrip("@")), handle_hash(key, it)} - {0}
            for it in authors
        }
        given = set[int]().union(*spelt.values())
        # An account's posts can also be stored under its handle, from an archive with no numbers.
        owned = self._handles_with("author_hash", given, sources)
        names = given | {each.handle_hash for each in owned}
        named = self._handles_with("handle_hash", names, sources)
        accounts = {(s, author) for s, handle, author, same in named if same or handle in given}
        stored = self._posts_with("author_hash", names | {it for _, it in accounts}, sources)
        accounts |= {(source, handle) for source, handle, _, _ in owned if handle in stored}
        posts = {
            post: count
            for author, own in stored.items()
            for post, count in own.items()
            if author in given or (post[0], author) in accounts
        }
        found = {(post[0], author) for author in given for post in stored.get(author, ())}
        self._insert("handles", (Handle(s, author, author, 1)._asdict() for s, author in found))
        self._bar(accounts | {(source, it) for source in sources or [EVERY_SOURCE] for it in given})
        known = {*stored, *(it.author_hash for it in owned), *(it.handle_hash for it in named)}
        for condition in _among("author_hash", given, sources):
            known |= {*self._values(f"SELECT DISTINCT author_hash FROM posts WHERE {condition}")}
        return posts, [name for name, hashes in spelt.items() if hashes.isdisjoint(known)]

    def _bar(self, accounts: Iterable[tuple[str, int]]) -> None:
        self.write_tombstones(Tombstones(authors=dict.fromkeys(accounts, FOREVER)))

    def _barred(self, authors: Collection[int]) -> dict[tuple[str, int], int]:
        """By source and author, the time before which no post counts."""
        found, tables = [], ("forgotten_authors", "resyncs")
        if len(authors) > _FEW and not any(
            self._select(f"SELECT 1 FROM {it} LIMIT 1") for it in tables
        ):
            return {}
        for hashes in in_lists(authors, 2):
            found += self._select(f"""
                SELECT source, author_hash, toUInt64({FOREVER}) FROM forgotten_authors
                WHERE author_hash IN {hashes}
                UNION ALL
                SELECT source, author_hash, toUInt64(before) FROM resyncs
                WHERE author_hash IN {hashes}
            """)
        return {(source, author): until for source, author, until in sorted(found)}

    def _handles_with(
        self, column: str, hashes: Iterable[int], sources: Collection[str]
    ) -> list[Handle]:
        sql = f"SELECT DISTINCT {', '.join(Handle._fields)} FROM handles WHERE"
        conditions = _among(column, hashes, sources)
        return [Handle(*row) for each in conditions for row in self._select(f"{sql} {each}")]

    def _posts_with(
        self, column: str, values: Iterable[str | int], sources: Collection[str]
    ) -> dict[str | int, dict[_Post, int]]:
        """For each value of a column that is stored, its posts and their numbers of statements."""
        found: dict[str | int, dict[_Post, int]] = defaultdict(dict)
        for condition in _among(column, values, sources):
            for value, source, post_id, variant, count in self._select(f"""
                SELECT any({column}), source, post_id, variant,
                    uniqExact(cityHash64(analysis, sentence, concept, word))
                FROM statements FINAL WHERE {condition}
                GROUP BY source, post_id, variant, toString({column})
            """):
                found[value][source, post_id, variant] = count
        return dict(found)


def _among(column: str, values: Iterable[str | int], sources: Collection[str]) -> list[str]:
    within = f"AND source IN {literals(sources)}" if sources else ""
    return [f"{column} IN {listed} {within}" for listed in in_lists(values)]


def _source_of(given: str, posts: Collection[_Post]) -> list[str]:
    """That of the one post which has this id, or none."""
    sources = sorted({source for source, _, _ in posts})
    if len(sources) > 1:
        raise UsageError(
            f"the id {quoted(given)} is in several sources, {quoted(sources)}; name those "
            "that you mean with `source`"
        )
    if len(posts) > 1:
        raise UsageError(
            f"the id {quoted(given)} is the row number of {len(posts)} different posts; take the "
            "row out of its file and backfill that again, or name the `source` to remove them all"
        )
    return sources
