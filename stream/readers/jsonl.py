"""JSON Lines of posts, in files and in Kafka records."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from ...processors.errors import UsageError, first_line, quoted
from ...processors.records import Post
from .columns import POST_FIELDS, layout_of
from .lines import check_line
from .options import ReadOptions
from .posts import build_post
from .refusals import Reason, RefusalError, Refused


def read_jsonl(lines: Iterable[str], options: ReadOptions) -> Iterator[Post | Refused]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield _read_line(number, line, options)


def check_named_keys(lines: Iterable[str], options: ReadOptions) -> None:
    """A mistyped --author-column would otherwise just make every author unknown."""
    keys: dict[str, None] = {}
    for line in lines:
        with suppress(RefusalError):
            keys |= dict.fromkeys(_object(line))
    layout = layout_of(tuple(keys), tuple(options.columns.items()))
    for field, key in options.columns.items():
        if not layout.keys[field]:
            raise UsageError(f"its first records have no key {quoted(key)}")


def _read_line(number: int, line: str, options: ReadOptions) -> Post | Refused:
    try:
        check_line(line)
        record = _object(line)
        return build_post(record, options, literal=record.keys() >= POST_FIELDS)
    except RefusalError as error:
        return Refused(number, error.reason, error.detail)
    except Exception as error:
        # On a topic, a record that ends the worker would end every worker that follows it.
        return Refused(number, Reason.BAD_FIELD, f"cannot read the record: {first_line(error)}")


def _object(line: str) -> dict[str, Any]:
    try:
        try:
            value = msgspec.json.decode(line)
        except msgspec.DecodeError:
            # The slower parser also takes half an emoji, NaN and a raw tab, as collectors write.
            value = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        raise RefusalError(Reason.BAD_JSON, f"not valid JSON: {first_line(error)}") from None
    if not isinstance(value, dict):
        raise RefusalError(Reason.BAD_JSON, f"not a JSON object: {quoted(line.strip())}")
    return value
