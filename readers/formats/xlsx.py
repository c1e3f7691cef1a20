"""Excel workbooks. Cells become the strings that a faithful CSV would hold."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from functools import cache, partial
from itertools import chain, islice
from typing import Any, BinaryIO

from ...processors.core.errors import UsageError, first_line
from ..archives.source import LimitError
from ..options import ReadOptions
from ..refusals import Item, NotPostsError, Reason, Refused, Unread, UnrecognisedError
from .table import Header, best_of, headers_in, no_header, row_reader

# The library holds the shared strings and the styles whole.
MAX_STRINGS_BYTES, MAX_STYLES_BYTES = 512 << 20, 64 << 20
FREE_BYTES, MAX_RATIO = 16 << 20, 200
MAX_ROWS = 1 << 20
_HEAD_ROWS = 200
_EXCEL_DIGITS = 15
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_NOT_A_CODE = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')


class _Error(str):
    """The cell shows an error, such as #NAME? where a text began with = or -."""


def is_workbook(listed: Sequence[zipfile.ZipInfo]) -> bool:
    """Raises for the other documents, and for a workbook that is over a limit."""
    names = {info.filename for info in listed}
    if "xl/workbook.xml" not in names:
        if "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= names:
            raise UnrecognisedError("it is an office document but no xlsx; save it as xlsx or CSV")
        return False
    sizes = [(info.file_size, info.compress_size) for info in listed]
    for size, packed in [*sizes, map(sum, zip(*sizes, strict=True))]:
        if size > max(FREE_BYTES, MAX_RATIO * packed):
            raise LimitError(f"it unpacks to over the limit of {MAX_RATIO} times an xlsx's size")
    for mark, limit in (("sharedstrings", MAX_STRINGS_BYTES), ("styles", MAX_STYLES_BYTES)):
        if any(mark in info.filename.lower() and info.file_size > limit for info in listed):
            raise LimitError(f"its {mark} are over the limit of {limit >> 20} MiB; save it as CSV")
    return True


def sheets_of(file: BinaryIO) -> dict[str, Iterator[list[str]]]:
    """Each sheet's rows, by its title."""
    from openpyxl import load_workbook

    load = partial(load_workbook, file, read_only=True, keep_links=False)
    results = cache(partial(load, data_only=True))
    warnings.filterwarnings("ignore", module="openpyxl")
    with _library():
        return {sheet.title: _rows(sheet, results) for sheet in load().worksheets}


def read_sheets(
    file: BinaryIO, options: ReadOptions
) -> Iterator[tuple[str, Iterator[Item | Unread]]]:
    sheets = sheets_of(file)
    heads = {title: list(islice(rows, _HEAD_ROWS)) for title, rows in sheets.items()}
    headers = {
        title: headers_in(it, "", options) for title, it in heads.items() if any(map(any, it))
    }
    if headers and not any(headers.values()):
        first = next(filter(any, chain(*heads.values())))
        raise UnrecognisedError(no_header(" ".join(first).strip(), options))
    # Beside a real table, a sheet with a lone "Comment" or "Text" in it is one of notes.
    best = max((header.known for header in chain(*headers.values())), default=0)
    for title, found in headers.items():
        found = [h for h in found if best == 1 or h.known > 1 or not h.layout.text_is_guessed]
        yield title, _items(chain(heads[title], sheets[title]), found, options)


def _items(
    rows: Iterator[list[str]], found: list[Header], options: ReadOptions
) -> Iterator[Item | Unread]:
    if not found:
        raise NotPostsError("the sheet has no column of posts")
    header = best_of(found, options)
    width, read = len(header.names), row_reader(header, options)
    for number, row in enumerate(islice(rows, header.start, None), header.start + 1):
        cells = (row + [""] * width)[:width]
        if isinstance(text := cells[header.text_column], _Error):
            yield Refused(number, Reason.BAD_FIELD, f"Excel has made {text} of the text")
        elif any(row):
            yield read(number, text, ["" if isinstance(it, _Error) else it for it in cells])


def _rows(sheet: Any, results: Callable[[], Any]) -> Iterator[list[str]]:
    """The results of formulas are a second reading of the sheet, made only if it has any."""
    computed = None
    with _library():
        for number, row in enumerate(_cells(sheet)):
            if number >= MAX_ROWS:
                raise LimitError(f"the sheet has over Excel's limit of {MAX_ROWS:,} rows")
            if computed is None and any(cell.data_type == "f" for cell in row):
                computed = islice(_cells(results()[sheet.title]), number, None)
            pairs = zip(row, next(computed) if computed else row, strict=True)
            # A text that begins with = is stored as a formula that has no result.
            yield [_shown(cell if result.value is None else result) for cell, result in pairs]


def _cells(sheet: Any) -> Iterator[Any]:
    # Writers often state a wrong size, at which the library would stop.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value) if "_x" in value else value
        return _Error(text) if cell.data_type == "e" else text
    if isinstance(value, datetime) and value.time() == time():
        shows_time = re.search("[hs]", _NOT_A_CODE.sub("", cell.number_format), re.I)
        return (value if shows_time else value.date()).isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if type(value) in (int, float) and abs(value) >= 10**_EXCEL_DIGITS:
        return f"{value:.{_EXCEL_DIGITS - 1}E}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


@contextmanager
def _library() -> Iterator[None]:
    """The library raises errors of every kind on a damaged file."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"the workbook is damaged: {first_line(error)}") from None
