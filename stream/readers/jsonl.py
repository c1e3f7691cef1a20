"""JSON Lines of posts, in files and in Kafka records."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ...processors.errors import first_line, quoted
from ...processors.records import Post
from .lines import check_line
from .options import ReadOptions
from .posts import build_post
from .refusals import Reason, RefusalError, Refused


def read_jsonl(lines: Iterable[str], options: ReadOptions) -> Iterator[Post | Refused]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                check_line(line)
                yield build_post(_object(line), options)
            except RefusalError as error:
                yield Refused(number, error.reason, error.detail)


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
