"""JSON Lines, also with Twitter's lengths between them or as server-sent events."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from ...processors.core.errors import first_line, quoted
from ..refusals import MAX_RECORD_CHARS, Reason, RefusalError, Refused, too_large
from .text import MAX_SKIPPED_CHARS, endless, fault_in

# A record's line and length, and then its object, a list of them, their JSON as a `str`, a function
# that makes them, or a RefusalError.
Found = tuple[int, int, Any]

# The slower parser also takes half an emoji, NaN and a raw tab, as collectors write them.
LENIENT = json.JSONDecoder(strict=False)

_FIELD = re.compile(r"(event|data|id|retry|):(.*)", re.S)
_LENGTH = re.compile(r"\d{1,8}\s*")
_BETWEEN = re.compile(r"[\s,]*")


def parsed(line: str) -> Any:
    """Objects that share a line, with no line end between them, come as a list."""
    if len(line) > MAX_RECORD_CHARS:
        raise too_large()
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError):
        if fault := fault_in(line):
            raise fault from None
    values, at = [], len(line) - len(line.lstrip())
    try:
        while at < len(line) or not values:
            value, end = LENIENT.raw_decode(line, at)
            values.append(value)
            at = next(_BETWEEN.finditer(line, end)).end()
    except (ValueError, RecursionError) as error:
        raise not_json(error) from None
    return values if values[1:] else values[0]


def not_json(error: Exception) -> RefusalError:
    cause = getattr(error, "msg", first_line(error)).removesuffix(" at")
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else cause
    return RefusalError(Reason.BAD_JSON, f"not valid JSON: {cause}")


def objects_in(record: Any, line: int) -> Sequence[dict[str, Any] | Refused]:
    """Of the last part of a `Found`. A list of objects is a page of them."""
    value: Any
    try:
        value = parsed(record) if type(record) is str else record() if callable(record) else record
    except RefusalError as error:
        value = error
    if isinstance(value, dict):
        return (value,)
    if isinstance(value, RefusalError):
        return (value.at(line),)
    is_page = isinstance(value, list) and any(isinstance(each, dict) for each in value)
    return [
        each if isinstance(each, dict) else not_an_object(each).at(line)
        for each in (value if is_page else [value])
    ]


def not_an_object(value: Any) -> RefusalError:
    return RefusalError(Reason.BAD_JSON, f"not a JSON object: {quoted(value)}")


def line_objects(
    lines: Iterable[tuple[int, str]],
) -> Iterator[tuple[int, dict[str, Any]] | Refused]:
    for number, line in lines:
        for found in objects_in(line, number) if line.strip() else ():
            yield found if isinstance(found, Refused) else (number, found)


def json_lines(filled: Sequence[str], lines: Iterable[str]) -> Iterator[Found] | None:
    """None unless `filled`, the first lines that are not blank, are of a record a line."""
    records = ((n, len(line), line) for n, line in enumerate(lines, 1) if not line.isspace())
    objects = sum(line.startswith('{"') for line in filled)
    lengths = [bool(_LENGTH.fullmatch(line)) for line in filled]
    if objects and sum(lengths) + lengths[0] > 1 and abs(objects - sum(lengths)) <= 3:
        return (record for record in records if not _LENGTH.fullmatch(record[2]))
    has_data = any(re.match(r"data: ?[{\[]|event: ?[\w.]+\s*$", line) for line in filled)
    if has_data and sum(bool(_FIELD.match(line)) for line in filled) >= 0.6 * len(filled):
        return _events(lines)
    first = filled[0].strip()
    opening = [line for line in (first, *filled[1:]) if line.startswith("{")]
    # A pretty-printed object may follow, where files were joined.
    if not filled[0].endswith("\n") or first.endswith(("[", "{")) or "{\n" in filled:
        return None
    is_mostly = first.startswith("{") or 2 * len(opening) >= len(filled)
    is_whole = any(isinstance(objects_in(line, 0)[0], dict) for line in opening)
    is_open_array = re.match(r"\[\s*\{", first) and not first.endswith("]")
    return records if is_mostly and is_whole and not is_open_array else None


def _events(lines: Iterable[str]) -> Iterator[Found]:
    event, data, start, size = "", [], 0, 0

    def found() -> Found:
        payload = "".join(data)
        wrapped = fault_in(payload) or {"event": event, "payload": payload.strip()}
        return start, size, payload if event in ("", "message") else wrapped

    for number, line in enumerate(lines, 1):
        name, value = field.groups() if (field := _FIELD.match(line)) else (None, "")
        # Captures that went through a line logger have lost the blank lines between events.
        is_next = name == "data" and not event and value.lstrip(" ").startswith('{"')
        if line.isspace() or (name == "event" and event) or is_next:
            yield from [found()] if any(map(str.strip, data)) else ()
            event, data, size = "", [], 0
        if name == "event":
            event = value.strip()[:100]
        elif name == "data":
            start = start if data else number
            data += [value.removeprefix(" ")] if size <= MAX_RECORD_CHARS else []
            if (size := size + len(value)) > MAX_SKIPPED_CHARS:
                raise endless(MAX_SKIPPED_CHARS)
        elif name is None and not line.isspace():
            yield number, len(line), line
    yield from [found()] if any(map(str.strip, data)) else ()
