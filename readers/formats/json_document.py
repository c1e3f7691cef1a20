"""JSON that is not a record a line: arrays of any size, and objects one after another."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from ..archives.source import CHUNK, DamagedFileError, LimitError
from ..refusals import MAX_RECORD_CHARS
from .json_stream import streamed
from .jsonl import LENIENT, Found, not_an_object, not_json
from .text import fault_in

_KEY = r'"[^"\n]*"\s*'
DOCUMENT = re.compile(
    rf'(\[\s*)*\{{\s*({_KEY}:|{_KEY}\Z|"\w*\Z|\}}|\Z)|(\[\s*)+(\]\s*)*\Z|\[\s*\]\s*[\[{{]|(\[\s*){{3}}'
    rf'|(\[\s*)+({_KEY}|-?[\d.]+\s*|null\s*)(,\s*["\d\[{{n-]|\]\s*(\Z|\n[\[{{]))'
)
_BETWEEN = re.compile(r"[\s,;\[\]\ufeff]+")
# After a whole record, this shows that it was only the start of one.
_GOES_ON = re.compile(r'\s*+(:|,?\s*+"[^"\n]*+"\s*+:)')
_MAX_BROKEN, _MAX_INDENT = 1000, 100


def document_objects(texts: Iterable[str]) -> Iterator[Found]:
    """Each record is parsed whole. At one that is too large or cut short, `streamed` takes over."""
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
                yield from streamed(chain(["["][:depth], rest, texts), line, keys is None)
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
