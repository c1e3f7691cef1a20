"""Finds the posts that one run reads more than once."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

import msgspec

from ..processors.errors import quoted
from ..processors.records import Post

log = logging.getLogger(__name__)


class Duplicates:
    def __init__(self) -> None:
        self.count = 0

    def drop(self, posts: Iterable[Post]) -> Iterator[Post]:
        """Counts the posts whose id came before, and drops those that are exact copies.

        A copy that differs goes on, so that the store picks the one that it would from a stream.
        """
        differing, example = 0, ""
        # An unnamed database is a temporary file, so memory does not grow with the archive.
        with closing(sqlite3.connect("")) as index:
            index.execute("CREATE TABLE seen (id, copy, PRIMARY KEY (id, copy)) WITHOUT ROWID")
            for post in posts:
                key, copy = _digest((post.source, post.id)), _digest(post)
                repeated = index.execute("SELECT 1 FROM seen WHERE id = ?", (key,)).fetchone()
                self.count += bool(repeated)
                if index.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (key, copy)).rowcount:
                    if repeated:
                        differing, example = differing + 1, example or post.id
                    yield post
        if differing:
            log.warning(
                "%d posts repeat an id with other content, first %s", differing, quoted(example)
            )


def _digest(value: object) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=12).digest()
