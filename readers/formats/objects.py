"""Reads a file's JSON objects, or its rows of Parquet, as posts.

A file that was only found in a folder or an archive is first judged by its first records.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from ...processors.core.errors import UsageError, quoted
from ..archives.source import DamagedFileError
from ..columns import simplified
from ..kept import check_columns
from ..options import ReadOptions
from ..platforms.records import Interpreter
from ..refusals import Item, NotPostsError, Reason, Refused, Unread
from ..values import WORDS
from .file_types import FileName
from .jsonl import Found, objects_in

_RECORDS, _VALUES = 20, 20_000


def interpreted(records: Iterable[Found], options: ReadOptions) -> Iterator[Unread]:
    interpreter = Interpreter(options)

    def items(record: Any, line: int) -> Iterator[Item]:
        for found in objects_in(record, line):
            yield from (found,) if isinstance(found, Refused) else interpreter.items(found, line)

    for line, chars, record in records:
        yield interpreter.later(items(record, line), chars, record)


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
