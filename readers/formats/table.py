"""CSV and other tables with a header row. The delimiter and the header are found by content."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, repeat
from typing import TypeVar

from ...processors.core.errors import UsageError, quoted
from ..columns import Layout, layout_of, simplified
from ..kept import check_columns
from ..options import ReadOptions
from ..platforms.records import Interpreter
from ..platforms.twitter import sentiment140_names
from ..platforms.weibo import wider_names
from ..refusals import MAX_RECORD_CHARS, Item, Reason, RefusalError, Refused, Skipped
from .lines import fault_in

HEADER_WITHIN_LINES = 20
_NUMBER = re.compile(r"[-+]?\d[\d.:/ TZ+-]*")

DELIMITERS = ",\t;|"
_MAX_HEADER_CHARS = 100_000
_TOTAL = re.compile(r"((grand |sub)?totals?|合计|总计|汇总)[:：]?", re.I)

_MAX_ROW_LINES = 2000
# The csv module ends a row at a lone carriage return, which writers leave unquoted in a text.
# No decoder yields this code point, so it can stand in while the row is parsed.
_LONE_CR = "\ud800"

csv.field_size_limit(2 * MAX_RECORD_CHARS)

_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Header:
    # Of the first line after it.
    start: int
    delimiter: str
    names: tuple[str, ...]
    layout: Layout
    # The headers that have turned up further down, by their width. Rows of that width are theirs.
    later: dict[int, tuple[str, ...]] = field(default_factory=dict, compare=False)

    @property
    def known(self) -> int:
        """How many of a post's fields it has a column for."""
        return sum(map(bool, self.layout.keys.values()))

    @property
    def text_column(self) -> int:
        return self.names.index(self.layout.keys["text"][0])

    def body(self, rows: Iterable[_Row]) -> Iterator[tuple[int, _Row]]:
        """The lines or rows below the header, each with its number."""
        return enumerate(islice(rows, self.start, None), self.start + 1)

    def misfit(self, row: Sequence[str]) -> str:
        return f"the row has {len(row)} cells and the header {len(self.names)}; check its quotes"

    def names_for(self, cells: Sequence[str]) -> tuple[str, ...] | None:
        """None if the row fits no header."""
        if wider := wider_names(self.names, cells):
            return wider
        if (width := len(cells)) in self.later or width == len(self.names):
            return self.later.get(width, self.names)
        surplus = any(cell.strip() for cell in cells[len(self.names) :])
        return self.names if width >= self._least_cells and not (surplus or self.later) else None

    def learn(self, cells: Sequence[str], options: ReadOptions) -> bool:
        """Whether the row is a header with other columns, as in files that were joined."""
        shared = len(self._name_set.intersection(cells))
        if shared < 2 or 2 * shared < min(len(cells), len(self.names)):
            return False
        if any(_NUMBER.fullmatch(cell) for cell in cells if cell not in self._name_set):
            return False
        names = _trimmed(cells)
        other = Header(0, "", names, layout_of(names, tuple(options.columns.items())))
        if not other.layout.keys["text"]:
            raise UsageError(f"a later header has no text column: {quoted(names)}")
        self.later[len(cells)] = best_of([other], options).names
        return True

    @cached_property
    def _name_set(self) -> frozenset[str]:
        return frozenset(filter(None, self.names))

    def is_row_by_row(self, lines: Sequence[str]) -> bool:
        """Whether each line looks like a row by itself, down to the shape of its id."""
        if lines[-1].strip() and lines[-1].count(self.delimiter) != len(self.names) - 1:
            return False
        rows = [line.strip("\r\n").split(self.delimiter) for line in lines if line.strip()]
        if len(self.names) == 1 or any(len(row) != len(self.names) for row in rows):
            return False
        column = -1 if self.text_column == 0 else 0
        shapes = {re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", row[column])) for row in rows}
        return len(rows) > 1 and len(shapes) == 1 and (self.delimiter != "," or "9" in min(shapes))

    @cached_property
    def _least_cells(self) -> int:
        """Some writers drop empty cells at the end. A row that ends in its text may be cut off."""
        used = [self.names.index(keys[0]) + 1 for keys in self.layout.keys.values() if keys]
        return min(max(*used, self.text_column + 2), len(self.names))


# Finding the header, and telling it from a title, a row or prose.


def find_header(head: Sequence[str], is_table: bool, options: ReadOptions) -> Header | None:
    """`is_table` says that the file's name or a named column has ruled prose out."""
    headers = []
    for delimiter in DELIMITERS:
        found = headers_in(map(cells_of, head, repeat(delimiter)), delimiter, options)
        headers += (
            header
            for header in found
            if not _is_in_wider_table(header, head) and (is_table or not _is_prose(header, head))
        )
    return best_of(headers, options) if headers else None


def cells_of(line: str, delimiter: str) -> list[str]:
    if len(line) >= _MAX_HEADER_CHARS:
        return []
    one_line = [" ".join(line.splitlines())]
    return next(csv.reader(one_line, delimiter=delimiter, skipinitialspace=True), [])


def headers_in(rows: Iterable[Sequence[str]], delimiter: str, options: ReadOptions) -> list[Header]:
    """The rows that could be the header: each names a text column."""
    named = tuple(options.columns.items())
    filled = ((index, cells) for index, row in enumerate(rows) if (cells := _trimmed(row)))
    headers, above = [], []
    for index, cells in islice(filled, HEADER_WITHIN_LINES):
        if not headers and (names := sentiment140_names(cells)):
            return [Header(index, delimiter, names, layout_of(names, named))]
        # A second table has been joined to the first, whose rows are no titles.
        if any(len({*cells} & {*header.names} - {""}) > 1 for header in headers):
            break
        header = Header(index + 1, delimiter, cells, layout_of(cells, named))
        if header.layout.keys["text"] and not _is_a_row(header, above, options):
            headers.append(header)
        above.append(cells)
    return headers


def best_of(headers: Sequence[Header], options: ReadOptions) -> Header:
    header = max(headers, key=lambda header: (header.known, len(header.names)))
    for role, keys in header.layout.keys.items():
        if role in options.columns and not keys:
            raise UsageError(f"it has no column {quoted(options.columns[role])}")
        if keys and header.names.count(keys[0]) > 1:
            raise UsageError(f"it has two columns named {quoted(keys[0])}; rename one")
    check_columns(options.keep, header.names)
    return header


def no_header(first: str, options: ReadOptions) -> str:
    wanted = options.columns.get("text", "text")
    return (
        f"no header with the column {quoted(wanted)} was found (it begins {quoted(first)}); "
        "name the column of the posts with `text_column`"
    )


def _trimmed(row: Sequence[str]) -> tuple[str, ...]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)


def _is_a_row(header: Header, above: Sequence[Sequence[str]], options: ReadOptions) -> bool:
    """A cell of data can be "tweet" or "text" too, in a table whose own header was not known."""
    width = len(header.names)
    if not any(len(cells) == width and sum(map(bool, cells)) > 1 for cells in above):
        return False
    has_number = any(map(_NUMBER.fullmatch, header.names))
    return (has_number and header.known < 3) or (header.known == 1 and not options.columns)


def _is_in_wider_table(header: Header, head: Sequence[str]) -> bool:
    """A lone "text" or "Tweets" can be a title, or a line of a cell, and its rows are no posts."""
    if len(header.names) > 1:
        return False
    below = [line for line in head[header.start :] if line.strip()][:20]
    for delimiter in DELIMITERS:
        rows = [cells_of(line, delimiter) for line in below]
        alike = sum(len(row) == len(rows[0]) > 1 for row in rows)
        keyed = sum(
            len(row) > 1 and any(cell.strip().isdecimal() for cell in row) for row in rows[1:]
        )
        if len(rows) > 1 and alike >= 0.8 * len(rows) and keyed >= 0.8 * (len(rows) - 1):
            return True
    return False


def _is_prose(header: Header, head: Sequence[str]) -> bool:
    """Whether a line that has a column's name in it, between commas or alone, is a post."""
    if not header.start or header.known > 2:
        return False
    is_first = not any(line.strip() for line in head[: header.start - 1])
    if len(header.names) == 1:
        return not is_first
    is_tight = f"{header.delimiter} " not in head[header.start - 1].strip()
    if is_first and (is_tight or header.known > 1):
        return False
    below = list(islice(rows_of(head, header), 20))
    fitting = sum(isinstance(row, list) and len(row) == len(header.names) for _, row in below)
    if is_tight or header.known > 1:
        return fitting < max(len(below) / 2, 1)
    return fitting < max(0.8 * len(below), 3) or any(" " in name for name in header.names)


# Reading the rows.


def read_rows(
    header: Header, rows: Iterable[tuple[int, list[str] | RefusalError]], options: ReadOptions
) -> Iterator[Item]:
    interpreter = Interpreter(options)
    simple_names = _simple(header.names)
    for number, row in rows:
        if isinstance(row, RefusalError):
            yield row.at(number)
        elif not any(map(str.strip, row)) or _is_total(row, header):
            yield Skipped()
        elif simplified(row[0]) == simple_names[0] and _simple(row) == simple_names:
            header.later.pop(len(header.names), None)
            yield Skipped()
        elif header.learn(row, options):
            yield Skipped()
        elif names := header.names_for(row):
            cells = row + [""] * (len(names) - len(row)) if len(row) < len(names) else row
            record = dict(zip(names, cells, strict=False))
            yield interpreter.later(interpreter.items(record, number))
        else:
            yield Refused(number, Reason.BAD_ROW, header.misfit(row))


def _is_total(row: Sequence[str], header: Header) -> bool:
    """The line that a spreadsheet adds: its label outside the text column, and then sums."""
    if not _TOTAL.fullmatch(row[0].strip()) or header.names[0] in header.layout.keys["text"]:
        return False
    return not any(character.isalpha() for cell in row[1:] for character in cell)


def _simple(cells: Sequence[str]) -> list[str]:
    return ",".join(map(simplified, cells)).rstrip(",").split(",")


def rows_of(lines: Iterable[str], header: Header) -> Iterator[tuple[int, list[str] | RefusalError]]:
    """Each row of the body, with its first line's number. A stray quote costs only its line."""
    numbered, delimiter, width = header.body(lines), header.delimiter, len(header.names)
    put_back: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        size = 0
        while item := put_back.popleft() if put_back else next(numbered, None):
            size = len(item[1]) + (size if taken else 0)
            taken.append(item)
            if size > MAX_RECORD_CHARS or len(taken) > _MAX_ROW_LINES:
                raise csv.Error
            yield _without_returns(item[1]) if "\r" in item[1] else item[1]

    while True:
        try:
            reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
            for cells in reader:
                if len(taken) > 1 and (
                    not header.names_for(cells) or header.is_row_by_row([line for _, line in taken])
                ):
                    # More likely two stray quotes than one row, so the lines are read again.
                    raise csv.Error
                if cells:
                    yield taken[0][0], _checked(cells, taken, delimiter, width)
                taken.clear()
            return
        except csv.Error:
            put_back.extendleft(reversed(taken[1:]))
            yield taken[0][0], _unquoted(taken[0][1], delimiter, width)
            taken.clear()


def _without_returns(line: str) -> str:
    return line.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", _LONE_CR)


def _checked(
    cells: list[str], taken: list[tuple[int, str]], delimiter: str, width: int
) -> list[str] | RefusalError:
    for _, line in taken:
        if fault := fault_in(line):
            return fault
    if width == 1 and any(cells[1:]):
        # With a single column, a comma is part of the text.
        return ["".join(line for _, line in taken)]
    return [cell.replace(_LONE_CR, "\n") for cell in cells]


def _unquoted(line: str, delimiter: str, width: int) -> list[str] | RefusalError:
    """Reads a line whose quotes are part of its text, as in: "Great" is the word."""
    if fault := fault_in(line):
        return fault
    cells = [line] if width == 1 else line.rstrip("\r\n").split(delimiter)
    wrapped = any(cell.strip().startswith('"') and cell.strip().endswith('"') for cell in cells)
    if len(cells) == width and not wrapped and all(cell.count('"') % 2 == 0 for cell in cells):
        return cells
    return RefusalError(Reason.BAD_ROW, "a quote in this row is not closed, or not doubled")
