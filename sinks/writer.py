"""Stores measured posts. Writing the same posts again, in any order, changes no figure."""

import time
from collections.abc import Callable, Iterator, Sequence

import msgspec

from ..processors.analysis import Analysis
from ..processors.periods import Precision, stamp
from ..processors.records import Post, Statement
from ..processors.statistics import UNKNOWN_AUTHOR
from ..processors.text import wording
from .author_key import agree_on_key
from .connection import Row
from .store import Store

# How far ahead of this machine's clock a post can honestly be. A calendar day starts early in
# the east. A post further ahead is stored, but does not move its source's windows.
_LEEWAY = {Precision.SECOND: 300, Precision.DAY: 14 * 3600, Precision.UNDATED: 0}


class Writer:
    def __init__(
        self,
        store: Store,
        analyses: Sequence[Analysis],
        author_key: str | None = None,
        keep_text: bool = True,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._connection = store.connection
        self._analyses = analyses
        self._key = agree_on_key(store.connection, author_key, store.key_folder)
        self._keep_text = keep_text
        self._clock = clock
        used_at = int(clock() * 1000)
        described = [(each.id, msgspec.json.encode(each).decode()) for each in analyses]
        self._connection.insert(
            "analyses",
            [{"analysis": id, "description": text, "used_at": used_at} for id, text in described],
        )

    def write(self, posts: Sequence[Post], statements: Sequence[Statement]) -> None:
        now = int(self._clock())
        # Sources go first, so that no stored statement is ever out of a report's sight.
        self._connection.insert("sources", list(self._source_rows(posts, now)))
        self._connection.insert("statements", [self._row(each, now) for each in statements])

    def _source_rows(self, posts: Sequence[Post], now: int) -> Iterator[Row]:
        """A source has series only in the languages that it has posts in."""
        newest: dict[tuple[str, str, Precision], int] = {}
        langs = [analysis.recipe.lang for analysis in self._analyses]
        for post in posts:
            seconds, precision = stamp(post.created_at)
            if seconds > now + _LEEWAY[precision]:
                seconds, precision = stamp(None)
            # A post in another language still shows that its source is alive.
            key = (post.source, post.lang if post.lang in langs else langs[0], precision)
            newest[key] = max(newest.get(key, 0), seconds)
        for (source, lang, precision), seconds in newest.items():
            for analysis in (each for each in self._analyses if each.recipe.lang == lang):
                yield {
                    "source": source,
                    "analysis": analysis.id,
                    "time_precision": precision.name.lower(),
                    "newest": seconds,
                }

    def _row(self, statement: Statement, now: int) -> Row:
        post = statement.post
        seconds, precision = stamp(post.created_at)
        author = self._key.hash("author", post.author) if post.author else UNKNOWN_AUTHOR
        return statement.as_record() | {
            "created_at": seconds,
            "time_precision": precision.name.lower(),
            "copy_rank": self._copy_rank(post),
            "side": statement.side,
            "text": statement.text if self._keep_text else "",
            "author_hash": author,
            "wording_hash": self._key.hash("wording", wording(statement.text)),
            "stored_at": now,
        }

    def _copy_rank(self, post: Post) -> int:
        """Orders differing copies of a post: the better dated, then the later, then the longer."""
        seconds, precision = stamp(post.created_at)
        tiebreak = self._key.hash("copy", post.text, post.author or "") >> 46
        return precision << 62 | seconds << 30 | min(len(post.text), 4095) << 18 | tiebreak
