"""Measures archives straight into the store."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..processors.errors import quoted
from ..processors.pipeline import Pipeline
from ..processors.records import Post
from .batches import post_batches
from .duplicates import Duplicates

if TYPE_CHECKING:
    from ..sinks.store import Store
    from ..sinks.writer import Writer

log = logging.getLogger(__name__)


@dataclass
class Backfilled:
    duplicates: int = 0
    other_language: int = 0
    statements: int = 0


def backfill(
    posts: Iterable[Post], pipeline: Pipeline, store: Store, writer: Writer, replace: bool = False
) -> Backfilled:
    """With `replace`, a source is emptied before its first posts are written, and no earlier."""
    counts, duplicates = Backfilled(), Duplicates()
    sources: set[str] = set()
    for batch in post_batches(duplicates.drop(posts)):
        measured = pipeline.measure(batch)
        for source in {post.source for post in batch} - sources:
            sources.add(source)
            if replace:
                store.remove_source(source)
        writer.write(measured.posts, measured.statements)
        counts.other_language += measured.outcomes.count("other_language")
        counts.statements += len(measured.statements)
    counts.duplicates = duplicates.count
    for source in sorted(sources):
        if rivals := store.posts_with_rival_copies(source):
            log.warning(
                "the source %s holds differing copies of %d ids, and counts one copy of each; "
                "if the ids are row numbers, give each file its own --source, and if an earlier "
                "backfill was wrong, run it again with --replace",
                quoted(source),
                rivals,
            )
    return counts
