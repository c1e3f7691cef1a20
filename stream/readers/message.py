"""The value of a Kafka record: one post as JSON, or many as JSON Lines."""

from collections.abc import Iterator

from ...processors.records import Post
from .jsonl import read_jsonl
from .options import ReadOptions
from .refusals import Reason, Refused


def read_message(
    value: bytes | None, options: ReadOptions
) -> Iterator[Post | tuple[Refused, bytes | None]]:
    """Posts, and each refusal with the bytes that it is about. Line 0 is the whole value."""
    text = (value or b"").decode("utf-8-sig", "surrogateescape")
    if not text.strip():
        yield Refused(0, Reason.EMPTY, "the record has no value"), value
        return
    lines = text.split("\n")
    if lines[0].strip() == "{":
        lines = [text]
    items = list(read_jsonl(lines, options))
    if isinstance(first := items[0], Refused) and not any(isinstance(i, Post) for i in items):
        # One dead letter, or a binary value would turn into one for each line break in it.
        yield Refused(0, first.reason, first.detail), value
        return
    for item in items:
        if isinstance(item, Post):
            yield item
        else:
            yield item, lines[item.line - 1].encode("utf-8", "surrogateescape")
