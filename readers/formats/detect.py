"""Finds which syntax a text is in, from its start, and hands it to that syntax's reader."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, starmap

from ...processors.core.errors import UsageError
from ..archives.source import CHUNK, DamagedFileError
from ..options import ReadOptions
from ..refusals import (
    MAX_RECORD_CHARS,
    Item,
    NotPostsError,
    Reason,
    Refused,
    Unread,
    UnrecognisedError,
)
from .file_types import JSON, TABLES, FileName
from .json_document import DOCUMENT, document_objects
from .jsonl import json_lines
from .mediawiki import is_mediawiki, read_mediawiki
from .objects import interpreted, read_objects
from .plain_text import TableError, check_prose, plain_objects
from .table import find_header, no_header, row_reader, rows_of
from .text import split_lines
from .x_archive import SCRIPT, Account, is_tweet_file, read_script

_CONTROL = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|!--|html|head|body|svg|rss|feed|table)\b", re.I)
_ARRAY = re.compile(r'\W*(window\.YTD\S+ = )?\[\s*\{\s*"')
_HEAD_LINES, _JSON_LINES = 200, 20


def read_text(
    pieces: Iterator[str], name: FileName, account: Account, options: ReadOptions
) -> Iterator[Item | Unread]:
    start, fault, lines = "", None, 0

    def whole() -> Iterator[str]:
        nonlocal lines
        first = (start[at : at + CHUNK] for at in range(0, len(start), CHUNK))
        for piece in chain(first, pieces):
            lines += piece.count("\n") or piece.count("\r")
            yield piece
        if fault:
            raise fault

    try:
        for piece in pieces:
            start += piece if start else piece.lstrip("\ufeff")
            ends = piece.count("\n") + piece.count("\r")
            # JSON is told by less, and an array on one line must not be held.
            is_enough = (ends > 1 and not piece.isspace()) or _ARRAY.match(start)
            if len(start) > MAX_RECORD_CHARS or (is_enough and len(start) >= CHUNK / 4):
                break
    except (DamagedFileError, UsageError) as error:
        fault = error
    try:
        try:
            items = _reader(start, whole(), name, account, options)
        except UsageError as error:
            # Too little may be left of a damaged file to know it by.
            raise (fault if fault and len(start) <= CHUNK / 4 else error) from None
        yield from items
    except DamagedFileError as error:
        yield damaged(error, lines + 1)


def damaged(error: DamagedFileError, line: int) -> Refused:
    error.reported = True
    detail = f"the file is cut short or damaged from here on ({error})"
    return Refused(line, Reason.DAMAGED_FILE, detail)


def _reader(
    start: str, texts: Iterator[str], name: FileName, account: Account, options: ReadOptions
) -> Iterator[Item | Unread]:
    lines = split_lines(texts)
    if not (opening := start.lstrip()[:10_000]):
        if not all(map(str.isspace, lines)):
            raise UnrecognisedError(f"it begins with over {MAX_RECORD_CHARS:,} blank characters")
        return iter(())
    if is_tweet_file(name.base):
        options = replace(options, file=account.name or options.file)
    if script := SCRIPT.match(start, 0, CHUNK):
        first = "\n" * script[0].count("\n") + next(texts)[script.end() :]
        return read_script(
            script["kind"], document_objects(chain([first], texts)), account, options
        )
    if name.suffix == "js" and not name.named and not DOCUMENT.match(opening):
        raise NotPostsError("it is a script")
    if is_mediawiki(opening):
        return read_mediawiki(texts, options)
    if _MARKUP.match(opening):
        raise UnrecognisedError("it is HTML or XML, and no MediaWiki dump")
    blank = start.count("\n", 0, len(start) - len(start.lstrip()))
    head = list(islice(split_lines([start]), blank + _HEAD_LINES))
    filled = [line for line in head if not line.isspace()] or [opening]
    if records := json_lines(filled[:_JSON_LINES], lines):
        return read_objects(records, name, options)
    if DOCUMENT.match(opening) or (name.suffix in JSON and opening.startswith(("{", "["))):
        return read_objects(document_objects(texts), name, options)
    if header := find_header(head, name.suffix in TABLES or bool(options.columns), options):
        return starmap(row_reader(header, options), rows_of(lines, header))
    if len(_CONTROL.findall(opening)) * 200 > len(opening):
        raise UnrecognisedError("it is binary data, or text that needs its `encoding` named")
    try:
        check_prose(filled, options)
    except TableError as error:
        raise (error if name.may_be_prose else UnrecognisedError(str(error))) from None
    if name.suffix in JSON:
        raise UnrecognisedError("it is named as JSON, but does not begin as JSON does")
    if not name.may_be_prose:
        raise UnrecognisedError(no_header(filled[0].strip(), options))
    return interpreted(plain_objects(lines), options)
