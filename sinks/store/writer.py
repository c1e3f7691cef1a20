"""Stores measured posts. Writing the same posts again, in any order, changes no figure."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from ...processors.analysis import Analysis
from ...processors.core.periods import Precision, stamp
from ...processors.core.records import Deletion, Gap, Post, Statement
from ...processors.stats.near_copies import wording
from ...processors.stats.series import kept_text
from ..clickhouse.connection import Row
from ..clickhouse.queries import Queries, as_json, next_version
from .counting import Tombstones
from .deletions import Handle, Held, handles_in
from .files.corrections import source_row
from .files.post_index import index_row
from .identity import (
    AuthorKey,
    PostCopy,
    author_hash,
    identify,
    masked_sketch,
    post_hash,
    wording_hash,
)
from .purge import Waiting
from .store import Store

# How far ahead of this machine's clock a post can honestly be. A calendar day starts early in
# the east. A post further ahead is stored, but does not move its source's windows.
_LEEWAY = {Precision.SECOND: 300, Precision.DAY: 14 * 3600, Precision.UNDATED: 0}
_PRECISIONS = {each: each.name.lower() for each in Precision}
_LIVE_COLUMNS = ("source", "analysis", "created_at", "post_id")


@dataclass
class Rows:
    """What some posts add to a store. The many rows are JSON Lines, which pass on cheaply."""

    # The least rank that counts of each edited post, by its source and stored id.
    edits: list[tuple[tuple[str, str], int]] = field(default_factory=list)
    # By source, language and precision, the seconds of the newest post.
    newest: dict[tuple[str, str | None, Precision], int] = field(default_factory=dict)
    handles: set[Handle] = field(default_factory=set)
    index: bytearray = field(default_factory=bytearray)
    posts: bytearray = field(default_factory=bytearray)
    statements: list[Held[bytes]] = field(default_factory=list)

    @property
    def sources(self) -> frozenset[str]:
        return frozenset(source for source, _, _ in self.newest)

    def add(self, other: "Rows") -> None:
        self.edits += other.edits
        self.newest |= {k: max(at, self.newest.get(k, 0)) for k, at in other.newest.items()}
        self.handles |= other.handles
        self.index += other.index
        self.posts += other.posts
        self.statements += other.statements


@dataclass(frozen=True)
class RowMaker:
    """The dear half of writing: hashes and sketches. It needs no store, so workers can do it."""

    key: AuthorKey
    scope: str
    keep_text: bool
    retention: int | None

    def __call__(
        self,
        posts: Sequence[Post],
        statements: Sequence[Statement],
        now: int,
        live: bool = False,
        wordings: Sequence[int | None] = (),
        unit: int | None = None,
        outcomes: Sequence[str] = (),
    ) -> Rows:
        """`wordings` has the stored hash of each statement that format 5 wrote, and else None.

        Posts from a file come with its `unit` and their `outcomes`, and are indexed.
        """
        key, encoder, version = self.key, msgspec.json.Encoder(), next_version()
        edits = (post for post in posts if post.edited_at or post.replaces)
        rows = Rows([*Tombstones.of(key, edits).posts.items()], handles=handles_in(key, posts))
        found, copies, searched, index = Counter(id(it.post) for it in statements), {}, [], []
        for number, post in enumerate(posts):
            post_id, variant, rank = copies[id(post)] = identify(key, post)
            hashed, (seconds, precision) = (
                post_hash(key, post.source, post_id, variant),
                stamp(post.created_at),
            )
            digest = hashlib.md5(post_id.encode(), usedforsecurity=False).digest()
            row = {
                "source": post.source,
                "post_hash": hashed,
                "created_at": seconds,
                "time_precision": _PRECISIONS[precision],
                "id_hash": int.from_bytes(digest[:8]),
                "author_hash": author_hash(key, post.author),
                "kept": kept_text(post.kept),
                "scope": self.scope,
                "live": int(live),
                "version": version,
            }
            searched.append(row)
            if seconds > now:
                seconds, precision = _believed(post, now)
            if seconds >= rows.newest.get(clock := (post.source, post.lang, precision), 0):
                rows.newest[clock] = seconds
            if unit is not None:
                foreign = outcomes[number] == "other_language"
                index.append(index_row(post, hashed, rank, unit, found.get(id(post), 0), foreign))
        rows.posts += encoder.encode_lines(searched)
        rows.index += encoder.encode_lines(index)
        for each, old in zip(statements, wordings or [None] * len(statements), strict=True):
            copy = copies.get(id(each.post)) or identify(key, each.post)
            row = self._statement(each, copy, now, old)
            names = row["source"], copy.post_id, copy.copy_rank, row["author_hash"]
            rows.statements.append(Held(*names, encoder.encode(row)))
        return rows

    def _statement(self, statement: Statement, copy: PostCopy, now: int, old: int | None) -> Row:
        post, key = statement.post, self.key
        seconds, precision = stamp(post.created_at)
        worded = wording(statement.text, statement.word)
        too_old = self.retention and post.created_at and seconds < now - self.retention
        return statement.as_record() | {
            **copy._asdict(),
            "created_at": seconds,
            "time_precision": _PRECISIONS[precision],
            "pair": statement.pair,
            "side": statement.side,
            "attribute": statement.attribute or "",
            "text": statement.text if self.keep_text and not too_old else "",
            "author_hash": author_hash(key, post.author),
            "wording_hash": wording_hash(key, worded) if old is None else old,
            "stored_at": now,
            "sketch": masked_sketch(key, worded) if old is None else "",
            "kept": kept_text(post.kept),
        }


class Writer(Queries):
    def __init__(
        self,
        store: Store,
        analyses: Sequence[Analysis],
        author_key: str | None = None,
        keep_text: bool = True,
        retention: int | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(store.connection)
        self._store, self._clock, self._retention = store, clock, retention
        self._analyses = [each for each in analyses if each.has_statements]
        self.key = store.author_key(author_key)
        rows = ({"analysis": each.id, "description": as_json(each)} for each in analyses)
        self._insert("analyses", rows, used_at=int(clock() * 1000))
        scope = store.posts.record_scope([each.id for each in self._analyses])
        self.rows = RowMaker(self.key, scope, keep_text, retention)

    def write(
        self, posts: Sequence[Post], statements: Sequence[Statement], live: bool = False
    ) -> None:
        now = int(self._clock())
        self.write_rows(self.rows(posts, statements, now, live), live)
        if live:
            times = ((post.source, _believed(post, now)[0]) for post in posts)
            self._store.coverage.record_live((source, at) for source, at in times if at)

    def write_rows(self, rows: Rows, live: bool = False) -> None:
        deletions = self._store.deletions
        # Before the statements, so that a correction finds them whenever a run is cut off.
        self._insert_lines("post_index", rows.index)
        deletions.write_tombstones(Tombstones(dict(sorted(rows.edits))))
        # Sources go first, so that no stored statement is ever out of a report's sight.
        self._insert("sources", self._source_rows(rows))
        self._insert_lines("posts", rows.posts)
        deletions.record_handles(rows.handles)
        lines = deletions.drop_deleted(rows.statements)
        if live:
            # First, so that no live statement is ever taken for history.
            whole = map(msgspec.json.decode, lines)
            self._insert("live_posts", ({name: it[name] for name in _LIVE_COLUMNS} for it in whole))
        self._insert_lines("statements", b"\n".join(lines))

    def write_notices(self, notices: Sequence[Deletion | Gap]) -> None:
        deleted = Tombstones.of(self.key, (each for each in notices if isinstance(each, Deletion)))
        self._store.deletions.write_tombstones(deleted)
        self._store.coverage.record_gaps(each for each in notices if isinstance(each, Gap))

    def sweep(self, waiting: Waiting = lambda: True) -> None:
        """Erases what was deleted, and the text that is past its time."""
        self._store.deletions.apply_resyncs()
        self._store.purge.erase_deleted(waiting)
        if self._retention:
            self._store.purge.erase_old_text(self._retention, waiting)

    def _source_rows(self, rows: Rows) -> Iterator[Row]:
        """A source has series only in the languages that it has posts in."""
        newest: dict[tuple[str, str, Precision], int] = {}
        langs = [analysis.recipe.lang for analysis in self._analyses]
        for (source, lang, precision), seconds in rows.newest.items():
            # A post in another language still shows that its source is alive.
            key = (source, lang if lang in langs else langs[0], precision)
            newest[key] = max(newest.get(key, 0), seconds)
        for (source, lang, precision), seconds in newest.items():
            for analysis in (each for each in self._analyses if each.recipe.lang == lang):
                yield source_row(source, analysis.id, seconds, precision)


def _believed(post: Post, now: int) -> tuple[int, Precision]:
    """The post's stamp, as far as it can move its source's watermark."""
    seconds, precision = stamp(post.created_at)
    return stamp(None) if seconds > now + _LEEWAY[precision] else (seconds, precision)
