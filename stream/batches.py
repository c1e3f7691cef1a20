"""The batches in which posts are measured."""

from collections.abc import Iterable, Iterator

from ..processors.batches import batches
from ..processors.records import Post

# Large enough to keep the scorer's batches full, small enough to show progress.
BATCH_POSTS, BATCH_CHARS = 2000, 500_000


def post_batches(posts: Iterable[Post]) -> Iterator[list[Post]]:
    return batches(posts, BATCH_POSTS, BATCH_CHARS, lambda post: len(post.whole_text))
