"""Groups a stream into batches that are bounded in count and in size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batches(
    items: Iterable[T], max_items: int, max_size: int, size: Callable[[T], int]
) -> Iterator[list[T]]:
    """An item that is larger than `max_size` makes a batch by itself."""
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and total + size(item) > max_size:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += size(item)
        if len(batch) == max_items:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
