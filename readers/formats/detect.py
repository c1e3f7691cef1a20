"""Finds which syntax a text is in, from its start, and hands it to that syntax's reader."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, starmap

from ...processors.core.errors import UsageError, quoted
from ..archives.source import CHUNK, DamagedFileError
from ..columns import layout_of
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
from .table import DELIMITERS, cells_of, find_header, no_header, row_reader, rows_of
from .text import fault_in, split_lines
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
            is_enough = (ends > 1 and not piece.isspace()) or _ARRAY.match(start, 0, 1000)
            is_hopeless = len(start) > MAX_RECORD_CHARS or piece.startswith("\0" * 100)
            if is_hopeless or (is_enough and len(start) >= CHUNK / 4):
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
    if problem := _not_prose(sample := [line.strip("\r\n ")[:10_000] for line in filled]):
        raise UnrecognisedError(problem)
    if name.suffix in JSON:
        raise UnrecognisedError("it is named as JSON, but does not begin as JSON does")
    if not name.may_be_prose or options.columns or _is_table(sample):
        error = UsageError if name.may_be_prose else UnrecognisedError
        raise error(no_header(sample[0], options))
    posts = ((n, line) for n, line in enumerate(lines, 1) if not line.isspace())
    return interpreted(((n, len(it), fault_in(it) or {"text": it}) for n, it in posts), options)


# Anything can be read as plain text with a post a line, so all else is ruled out first.

_WEIBO_SPIDER = (re.compile("(微博)?发布时间[:：]"), re.compile("点赞数[:：]|用户昵称[:：]"))
_JSON = re.compile(r"""(["'])\w+\1\s*:\s*(["'\[{\d]|null|true|false)|^[\[\]{},]+$""")
_TAGGED = re.compile(r"<[A-Za-z/][^<>]*>.*<[^<>]+>$|</?[A-Za-z][^<>]*>$")
_NO_WORDS = re.compile(r"""\w+://\S+|[!-~]*[\d_@/\\=][!-~]*|[\s!-@\[-`{-~]+""")
_LABEL = re.compile(r"[\w.#/()-]{0,30}( [\w.#/()-]{1,20}){0,2}(?<!\.)", re.ASCII)
_CHINESE_LABEL = re.compile(r"\w{1,5}")
_VALUE = re.compile(r"""["']?[-+]?[A-Za-z_]*\d[\w.:/ +-]{0,30}["']?""", re.ASCII)
_THOUSANDS = re.compile(r"(?<=[ $£€])\d{1,3}(,\d{3})+(?= |\.?$)")
_KEYED = re.compile(r"\d{5,}\W|\d{4}-\d\d-\d\d[ T]\d\d:\d\d")


def _not_prose(lines: Sequence[str]) -> str | None:
    begins = f"(it begins {quoted(lines[0])})"
    if all(any(map(mark.match, lines)) for mark in _WEIBO_SPIDER):
        return "it is weiboSpider's .txt, which is not read; use its CSV or JSON"
    if _share(map(_JSON.search, lines)) >= 0.4:
        return f"it looks like JSON, but is not valid {begins}"
    if _share(_TAGGED.fullmatch(line.strip()) for line in lines) >= 0.5:
        return "it is HTML or XML, and no MediaWiki dump"
    if _share(_NO_WORDS.fullmatch(line) and not re.search(r"[,;|]", line) for line in lines) > 0.5:
        return f"it is a list of ids, numbers or links {begins}; a table needs a header"
    return None


def _share(findings: Iterable[object]) -> float:
    found = list(map(bool, findings))
    return sum(found) / max(len(found), 1)


def _is_table(lines: Sequence[str]) -> bool:
    if _share("\t" in line.strip() for line in lines) >= 0.6:
        return True
    if len(lines) > 1 and _share(map(_KEYED.match, lines[1:])) >= 0.8:
        return True
    return any(_is_delimited(lines, delimiter) for delimiter in DELIMITERS)


def _is_delimited(lines: Sequence[str], delimiter: str) -> bool:
    split = [(line, cells) for line in lines if len(cells := cells_of(line, delimiter)) > 1]
    if not split:
        return False
    (first, names), rows = split[0], [cells for _, cells in split[1:]]
    is_tight = f"{delimiter} " not in first and not _THOUSANDS.search(first)
    is_labels = all(_LABEL.fullmatch(name) or _CHINESE_LABEL.fullmatch(name) for name in names)
    if is_labels and any(layout_of(tuple(names)).keys.values()) and (is_tight or len(names) > 2):
        # A header, whose rows may have any number of lines.
        return lines.index(first) < 3 or len(split) >= 0.6 * len(lines)
    width, count = Counter(len(cells) for _, cells in split).most_common(1)[0]
    if len(split) < 0.6 * len(lines):
        return is_labels and is_tight and first.isascii() and first == lines[0] and count > 1
    if is_labels and is_tight and (first.isascii() or count == len(split) > 2):
        return True
    rows = rows or [names]
    # A column of numbers, or of words with no space after their delimiter.
    for column in {0, -1, *range(width if count >= 0.8 * len(split) else 0)}:
        cells = [row[column] for row in rows if column < len(row)]
        if (
            _share(_VALUE.fullmatch(cell) and (":" in cell or " " not in cell) for cell in cells)
            >= 0.8
        ):
            return True
    keyed = re.compile(rf"""["']?[!-~]{{1,30}}?{re.escape(delimiter)}[^ ]""")
    ending = re.compile(rf"{re.escape(delimiter)}[A-Za-z]+$")
    is_even = count >= 0.8 * len(lines) and count > 2
    return (is_even and delimiter == "|") or any(
        _share(find(line) for line, _ in split) >= 0.8 for find in (keyed.match, ending.search)
    )
