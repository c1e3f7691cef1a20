"""JSON that is not a record a line: arrays of any size, and objects one after another.

A value that can be held is parsed whole. One that is too large, or cut short, goes through ijson,
and its lists of records are handed over a page at a time, each within the objects that wrap it. So
a page looks as a small file of the same kind would: {"name": "Club", "messages": [some of them]}.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from ...processors.core.errors import UsageError
from ..archives.source import CHUNK, DamagedFileError, LimitError
from ..columns import layout_of
from ..refusals import MAX_RECORD_CHARS, too_large
from .jsonl import LENIENT, Found, not_an_object, not_json
from .text import endless, fault_in

_KEY = r'"[^"\n]*"\s*'
DOCUMENT = re.compile(
    rf'(\[\s*)*\{{\s*({_KEY}:|{_KEY}\Z|"\w*\Z|\}}|\Z)|(\[\s*)+(\]\s*)*\Z|\[\s*\]\s*[\[{{]|(\[\s*){{3}}'
    rf'|(\[\s*)+({_KEY}|-?[\d.]+\s*|null\s*)(,\s*["\d\[{{n-]|\]\s*(\Z|\n[\[{{]))'
)
_BETWEEN = re.compile(r"[\s,;\[\]\ufeff]+")
# After a whole record, this shows that it was only the start of one.
_GOES_ON = re.compile(r'\s*+(:|,?\s*+"[^"\n]*+"\s*+:)')
_MAX_BROKEN, _MAX_INDENT = 1000, 100
_MAX_HELD_CHARS, _MAX_DEPTH = 2 * MAX_RECORD_CHARS, 200
# ijson takes neither half an emoji nor NaN. Whole escapes are matched so as to be passed over.
_UNPARSED = re.compile(
    r'(\\[\\"]|\\ud[89ab]..\\ud[c-f]..)|(\\ud[89a-f]..)|": ?(?-i:NaN)(?=[,}\s])', re.I
)


def document_objects(texts: Iterable[str]) -> Iterator[Found]:
    texts, damage, keys = filter(None, texts), None, None
    text, at, line, column, depth, broken = "", 0, 1, 0, 0, 0

    def more() -> bool:
        """Drops the text that has been read, and doubles the rest."""
        nonlocal text, at, damage
        pieces, size = [], 0
        try:
            while size <= len(text) - at <= MAX_RECORD_CHARS and (piece := next(texts, "")):
                pieces.append(piece)
                size += len(piece)
        except DamagedFileError as error:
            damage = error
        if pieces:
            text, at = "".join([text[at:], *pieces]), 0
        return bool(pieces)

    while at < len(text) or more():
        if between := _BETWEEN.match(text, at):
            at, gap = between.end(), between[0]
            line, depth = line + gap.count("\n"), depth + gap.count("[") - gap.count("]")
            column = len(gap) - gap.rfind("\n") - 1 if "\n" in gap else column + len(gap)
            continue
        try:
            value, end = LENIENT.raw_decode(text, at)
            if end > len(text) - 100 and more():
                continue
            if _GOES_ON.match(text, end):
                raise ValueError("a bracket closes too early")
            keys, broken = value.keys() if isinstance(value, dict) else keys, max(broken - 1, 0)
            value = value if isinstance(value, dict) else not_an_object(value)
        except (ValueError, RecursionError) as error:
            # The parser blames the start of a token that was cut, and only a string is long.
            is_open = isinstance(error, json.JSONDecodeError) and (
                error.msg.startswith("Unterminated") or error.pos > len(text) - 16
            )
            if not (end := 0 if is_open else _next_record(text, at, column, keys)):
                if more():
                    continue
                rest = (text[start : start + CHUNK] for start in range(at, len(text), CHUNK))
                yield from _streamed(chain(["["][:depth], rest, texts), line, keys is None)
                depth = 0
                break
            if (broken := broken + 1) > _MAX_BROKEN:
                raise LimitError(f"its JSON is too broken to follow past line {line}") from None
            value = not_json(error)
        record = text[at:end]
        yield line, len(record), fault_in(record) or value
        at, line, column = end, line + record.count("\n"), _MAX_INDENT
    if damage or depth > 0:
        raise damage or DamagedFileError("the JSON ends too early")


def _next_record(text: str, at: int, column: int, keys: Any) -> int:
    """Where a broken record ends, or 0. A quoted post or a hashtag in it must not pass for the
    next, so that has to be indented no further, or else have the keys of the last good one."""
    if column < _MAX_INDENT:
        indented = re.compile(rf"\n([ \t,]{{0,{column}}}\{{|(?![ \t]{{{column}}})[ \t]*\])")
        if found := indented.search(text, at):
            return found.start()
    for found in islice(re.compile(r'[,}]\s*(?=\{")').finditer(text, at), 200 if keys else 0):
        with suppress(ValueError, RecursionError):
            if LENIENT.raw_decode(text, found.end())[0].keys() == keys:
                return found.end()
    return 0


@dataclass(slots=True)
class _Open:
    """An object or a list that has not ended."""

    value: Any
    start: int
    key: str | None = None


def _streamed(texts: Iterable[str], line: int, is_first: bool) -> Iterator[Found]:
    """A value that `is_first` in its file may be a wrapper, which gives its records if cut."""
    import ijson

    stack: list[_Open] = []
    at, handed, page_line = 0, 0, line

    def is_large(depth: int) -> bool:
        is_array = depth == 0 and isinstance(stack[0].value, list)
        return is_array or at - stack[depth].start > MAX_RECORD_CHARS

    def pages(deepest: int) -> Iterator[Found]:
        nonlocal handed, page_line
        for depth, held in enumerate(stack[: deepest + 1]):
            page, held.value = held.value, _without_records(held.value)
            if page != held.value:
                for outer in reversed(stack[:depth]):
                    page = [page] if outer.key is None else {**outer.value, outer.key: page}
                yield page_line, at - handed, page
                handed, page_line = at, line

    def grown() -> Iterator[Found]:
        nonlocal handed
        taken, events[:] = events[:], []
        for event, value in taken:
            if event == "map_key":
                stack[-1].key = value
                continue
            if event in ("start_map", "start_array"):
                if len(stack) == _MAX_DEPTH:
                    raise LimitError(f"its JSON is nested over the limit of {_MAX_DEPTH} levels")
                stack.append(_Open({} if event == "start_map" else [], at))
                continue
            if ends := event in ("end_map", "end_array"):
                if is_large(len(stack) - 1):
                    yield from pages(len(stack) - 1)
                    if stack.pop().start >= handed and event == "end_map":
                        yield page_line, at - handed, too_large()
                        handed = at
                    continue
                value = stack.pop().value
            value = float(value) if type(value) is Decimal else value
            if not stack or (not ends and len(stack) == 1 and stack[0].key is None):
                yield line, at - handed, value if ends else not_an_object(value)
                handed = at
            elif stack[-1].key is None:
                stack[-1].value.append(value)
            else:
                stack[-1].value[stack[-1].key] = value
            if ends and stack and at - handed > CHUNK and is_large(len(stack) - 1):
                yield from pages(len(stack) - 1)

    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    try:
        for piece in _parsable(texts):
            if (at := at + len(piece)) - handed > _MAX_HELD_CHARS:
                raise endless(_MAX_HELD_CHARS)
            parser.send(piece.encode("utf-8", "surrogateescape"))
            yield from grown()
            line += piece.endswith("\n")
        if stack:
            raise DamagedFileError("the JSON ends too early")
        parser.close()
    except (ijson.JSONError, UnicodeError, DamagedFileError) as error:
        yield from grown()
        # Its whole records are those of the outermost list that was not yet being handed over.
        if stack and (is_large(0) or (is_first and not _is_post(stack[0].value))):
            first = max(filter(is_large, range(len(stack))), default=0)
            lists = (
                depth for depth in range(first, len(stack)) if _are_records(stack[depth].value)
            )
            yield from pages(first if stack[first].key is None else next(lists, first))
        if isinstance(error, DamagedFileError):
            raise
        cause = re.split(r"\\n|\n", str(error).removeprefix("b'"))[0]
        problem = f"its JSON is broken on line {line}, and cannot be read further ({cause})"
        raise UsageError(problem) from None


def _is_post(value: dict[str, Any]) -> bool:
    """Its lists are of hashtags or pictures. An API's `message` is about the request."""
    return bool(set(layout_of(tuple(value)).keys["text"]) - {"message"})


def _are_records(value: Any) -> bool:
    """In a list, or in an object that is keyed by their ids."""
    if isinstance(value, dict) and value:
        key = next(iter(value))
        return bool(re.search(r"\d", key)) and isinstance(value[key], dict)
    return isinstance(value, list) and any(isinstance(each, dict | list) for each in value[:20])


def _without_records(value: Any) -> Any:
    if _are_records(value):
        return type(value)()
    if not isinstance(value, dict):
        return value
    return {key: _without_records(it) for key, it in value.items() if not _are_records(it)}


def _parsable(texts: Iterable[str]) -> Iterator[str]:
    """Lines, or pieces of long ones that end outside any escape."""
    held = ""
    for text in texts:
        if cut := max(map(text.rfind, ",}]\n")) + 1:
            whole, held = held + text[:cut], ""
            if "\\u" in whole or "NaN" in whole:
                whole = _UNPARSED.sub(lambda m: m[1] or ("\ufffd" if m[2] else '": null'), whole)
            yield from whole.splitlines(keepends=True)
        if len(held := held + text[cut:]) > _MAX_HELD_CHARS:
            raise endless(_MAX_HELD_CHARS)
    yield held or " "
