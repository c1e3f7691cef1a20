"""Finds which syntax a text is in, from its start, and whether it holds posts at all."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, product, starmap
from typing import Any

from ...processors.core.errors import UsageError, quoted
from ..archives.source import CHUNK, DamagedFileError
from ..columns import layout_of, simplified
from ..kept import check_columns
from ..options import ReadOptions
from ..platforms.records import Interpreter
from ..refusals import (
    MAX_RECORD_CHARS,
    Item,
    NotPostsError,
    Reason,
    Refused,
    Unread,
    UnrecognisedError,
)
from ..values import WORDS
from .file_types import JSON, TABLES, FileName
from .json_document import DOCUMENT, document_objects
from .jsonl import Found, json_lines, objects_in
from .mediawiki import is_mediawiki, read_mediawiki
from .table import DELIMITERS, cells_of, find_header, no_header, row_reader, rows_of
from .text import fault_in, split_lines
from .x_archive import SCRIPT, TWEET_FILE, Account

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
    if TWEET_FILE.fullmatch(name.base):
        options = replace(options, file=account.name or options.file)
    if script := SCRIPT.match(start, 0, CHUNK):
        first = "\n" * script[0].count("\n") + next(texts)[script.end() :]
        objects = account.tweets(script["kind"], document_objects(chain([first], texts)))
        return interpreted(
            objects, replace(options, file=account.name) if account.is_known else options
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
_LABEL = re.compile(r"(?a:[\w.#/()-]{0,30}( [\w.#/()-]{1,20}){0,2}(?<!\.))|\w{1,5}")
_THOUSANDS = re.compile(r"(?<=[ $£€])\d{1,3}(,\d{3})+(?= |\.?$)")
# Prose has a space after its commas, or Chinese on both sides, and no number or time set apart.
_CELLS = re.compile(
    r"[\t|]|[!-~][,;][^ ]|[,;][!-~]|^\w*\d[\w.:/+-]*[,;]|[,;] [-+]?[A-Za-z_]*\d[\d.:/ -]*([,;]|$)"
    r"|^\d{5,}\W|^\d{4}-\d\d-\d\d[ T]\d\d:\d\d",
    re.ASCII,
)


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
    """Most of its lines have cells, or one of its first is a header, whose rows may be long."""
    if _share(_CELLS.search(_THOUSANDS.sub("", line)) for line in lines) >= 0.6:
        return True
    for line, mark in product(lines[:3], DELIMITERS):
        if len(names := cells_of(line, mark)) > 1 and all(map(_LABEL.fullmatch, names)):
            is_tight = f"{mark} " not in line and not _THOUSANDS.search(line)
            is_known = any(layout_of(tuple(names)).keys.values())
            is_even = _share(mark in it for it in lines) >= 0.8 or line.isascii()
            if (is_known and names[2:]) or (
                is_tight and (is_known or (line == lines[0] and is_even))
            ):
                return True
    return False


# JSON objects and rows of Parquet. A file that was only found is judged by its first records.

_RECORDS, _VALUES = 20, 20_000


def interpreted(records: Iterable[Found], options: ReadOptions) -> Iterator[Unread]:
    interpreter = Interpreter(options)

    def items(record: Any, line: int) -> Iterator[Item]:
        for found in objects_in(record, line):
            yield from (found,) if isinstance(found, Refused) else interpreter.items(found, line)

    for line, chars, record in records:
        yield interpreter.later(items(record, line), chars)


def read_objects(found: Iterator[Found], name: FileName, options: ReadOptions) -> Iterator[Unread]:
    first: list[Found] = []
    values: list[tuple[str, Any]] = []
    is_judged = not name.named or options.columns or options.keep
    try:
        for record in islice(found, _RECORDS if is_judged else 0):
            first.append(record)
            for each in islice(objects_in(record[2], 0), _RECORDS):
                values += islice(_values(each), _VALUES) if isinstance(each, dict) else ()
            # Pages are large, and one shows as much as twenty posts.
            if len(values) > _VALUES / 4:
                break
    except (DamagedFileError, UsageError):
        yield from interpreted(first, options)
        raise
    if first and not name.named and _holds_no_posts(first, values, name, options):
        raise NotPostsError("its JSON has no text of posts")
    keys = [value if key == "columns" and type(value) is str else key for key, value in values]
    if keys and "payload" not in keys:
        # A mistyped `author_column` would otherwise just make every author unknown.
        for wanted in options.columns.values():
            names = {simplified(wanted), simplified(wanted.rpartition(".")[2])}
            if names.isdisjoint(map(simplified, keys)):
                raise UsageError(f"its first records have no key {quoted(wanted)}")
        check_columns(options.keep, keys)
    yield from interpreted(chain(first, found), options)


def _holds_no_posts(
    first: list[Found], values: list[tuple[str, Any]], name: FileName, options: ReadOptions
) -> bool:
    for item in (item for unread in interpreted(first, options) for item in unread.items):
        if not isinstance(item, Refused):
            return False
        is_bare = item.detail.startswith(("not a JSON object", "not a record"))
        may_be_post = WORDS.search(item.detail.partition(": ")[2])
        if name.must_be_read and (may_be_post if is_bare else item.reason != Reason.NO_TEXT):
            return False
    # Words under the same key again and again may be posts under a name that is not known.
    wordy = Counter(key for key, value in values if type(value) is str and WORDS.search(value))
    return not name.must_be_read or max(wordy.values(), default=0) < (2 if len(first) == 1 else 1)


def _values(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each value with its key, the shallow ones first."""
    pairs = list(islice(record.items(), _VALUES))
    for key, value in pairs:
        yield key, value
        if isinstance(value, dict):
            pairs += islice(value.items(), 500)
        elif isinstance(value, list):
            pairs += ((key, each) for each in value[:100])
