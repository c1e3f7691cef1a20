"""Measures archives straight into the store."""

from __future__ import annotations

import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from ..processors.errors import quoted
from ..processors.pipeline import Pipeline
from ..processors.records import Post
from .batches import post_batches

if TYPE_CHECKING:
    from ..sinks.writer import Writer

log = logging.getLogger(__name__)


@dataclass
class Backfilled:
    duplicates: int = 0
    other_language: int = 0
    statements: int = 0


def backfill(posts: Iterable[Post], pipeline: Pipeline, writer: Writer) -> Backfilled:
    counts = Backfilled()
    for batch in post_batches(distinct(posts, counts)):
        measured = pipeline.measure(batch)
        writer.write(batch, measured.statements)
        counts.other_language += measured.outcomes.count("other_language")
        counts.statements += len(measured.statements)
    return counts


def distinct(posts: Iterable[Post], counts: Backfilled) -> Iterator[Post]:
    """Counts the posts whose id came before, and drops those that are exact copies.

    A copy that differs goes on, so that the store picks the same one as it would from a stream.
    """
    differing, example = 0, ""
    # An unnamed database is a temporary file, so memory does not grow with the archive.
    with closing(sqlite3.connect("")) as index:
        index.execute(
            "CREATE TABLE seen (id BLOB, copy BLOB, PRIMARY KEY (id, copy)) WITHOUT ROWID"
        )
        for post in posts:
            key, copy = _digest((post.source, post.id)), _digest(post)
            repeated = index.execute("SELECT 1 FROM seen WHERE id = ?", (key,)).fetchone()
            counts.duplicates += bool(repeated)
            if index.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (key, copy)).rowcount:
                if repeated:
                    differing, example = differing + 1, example or post.id
                yield post
    if differing:
        log.warning(
            "%d posts repeat an id with other content, first %s, and each id counts once; if the "
            "ids are row numbers, give each file its own --source",
            differing,
            quoted(example),
        )


def _digest(value: object) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=12).digest()
