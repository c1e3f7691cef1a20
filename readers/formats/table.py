"""CSV and other tables with a header row. The delimiter and the header are found by content."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, repeat

from ...processors.core.errors import UsageError, quoted
from ..columns import Layout, layout_of, simplified
from ..kept import check_columns
from ..options import ReadOptions
from ..platforms.records import Interpreter
from ..platforms.twitter import sentiment140_names
from ..platforms.weibo import wider_names
from ..refusals import MAX_RECORD_CHARS, Item, Reason, RefusalError, Refused, Skipped, Unread
from .text import fault_in

_HEADER_WITHIN_LINES = 20
_NUMBER = re.compile(r"[-+]?\d[\d.:/ TZ+-]*")

DELIMITERS = ",\t;|"
_MAX_HEADER_CHARS = 100_000
_TOTAL = re.compile(r"((grand |sub)?totals?|合计|总计|汇总)[:：]?", re.I)

_MAX_ROW_LINES = 2000
# The csv module ends a row at a lone carriage return, which writers leave unquoted in a text.
# No decoder yields this code point, so it can stand in while the row is parsed.
_LONE_CR = "\ud800"

csv.field_size_limit(2 * MAX_RECORD_CHARS)

# A row's first line, its text, and its cells, which are none if `csv` could not split it.
Row = tuple[int, str, list[str]]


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

    @cached_property
    def text_column(self) -> int:
        return self.names.index(self.layout.keys["text"][0])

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
        """Whether the row is a header, perhaps with other columns, as in joined files."""
        if _trimmed(cells) == self.names:
            self.later.pop(len(self.names), None)
            return True
        shared = len(self.name_set.intersection(cells))
        if shared < 2 or 2 * shared < min(len(cells), len(self.names)):
            return False
        if any(_NUMBER.fullmatch(cell) for cell in cells if cell not in self.name_set):
            return False
        names = _trimmed(cells)
        other = Header(0, "", names, layout_of(names, tuple(options.columns.items())))
        if not other.layout.keys["text"]:
            raise UsageError(f"a later header has no text column: {quoted(names)}")
        self.later[len(cells)] = best_of([other], options).names
        return True

    @cached_property
    def name_set(self) -> frozenset[str]:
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
    headers: list[Header] = []
    for delimiter in sorted(DELIMITERS, key=head[0].count, reverse=True):
        for found in headers_in(map(cells_of, head, repeat(delimiter)), delimiter, options):
            if not _is_in_wider_table(found, head) and (is_table or not _is_prose(found, head)):
                headers.append(found)
        if any(header.known > 2 for header in headers):
            break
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
    headers, above = [], {}
    for index, cells in islice(filled, _HEADER_WITHIN_LINES):
        if not headers and (names := sentiment140_names(cells)):
            # It has no header, so a row above with a number in it is a damaged post and no title.
            start = next(
                (at for at, row in above.items() if any(map(str.isdecimal, row[:2])) and row[2:]),
                index,
            )
            return [Header(start, delimiter, names, layout_of(names, named))]
        # A second table has been joined to the first, whose rows are no titles.
        if any(len({*cells} & {*header.names} - {""}) > 1 for header in headers):
            break
        header = Header(index + 1, delimiter, cells, layout_of(cells, named))
        if header.layout.keys["text"] and not _is_a_row(header, above.values(), options):
            headers.append(header)
            if header.known > 2:
                break
        above[index] = cells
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


def _is_a_row(header: Header, above: Iterable[Sequence[str]], options: ReadOptions) -> bool:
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
    fitting = sum(len(cells) == len(header.names) for _, _, cells in below)
    if is_tight or header.known > 1:
        return fitting < max(len(below) / 2, 1)
    return fitting < max(0.8 * len(below), 3) or any(" " in name for name in header.names)


# Reading the rows.


def row_reader(header: Header, options: ReadOptions) -> Callable[..., Skipped | Unread]:
    """A function of the parts of a `Row`. All that no later row depends on is put off."""
    interpreter = Interpreter(options)
    known, simple = header.name_set, _simple(header.names)

    def items(number: int, text: str, cells: list[str]) -> Iterator[Item]:
        try:
            cells = checked(text, cells, header)
        except RefusalError as error:
            yield error.at(number)
            return
        # A row that begins with a number is no header, no total and not empty.
        if not cells[0].isdecimal() and _is_no_record(cells, header, simple, number):
            yield Skipped()
        elif names := header.names_for(cells):
            cells += [""] * (len(names) - len(cells))
            yield from interpreter.items(dict(zip(names, cells, strict=False)), number)
        else:
            yield Refused(number, Reason.BAD_ROW, header.misfit(cells))

    def read(number: int, text: str, cells: list[str]) -> Skipped | Unread:
        if not known.isdisjoint(cells) and header.learn(cells, options):
            return Skipped()
        return interpreter.later(items(number, text, cells), len(text), text)

    return read


def _is_no_record(cells: Sequence[str], header: Header, simple: list[str], number: int) -> bool:
    """An empty row, the header again, a row of units below it, or a spreadsheet's line of sums."""
    if (
        number == header.start + 1
        and len(cells) > header.text_column
        and not cells[header.text_column].strip(" -")
    ):
        return not re.search(r"\d", "".join(cells))
    if simplified(cells[0]) == simple[0] and _simple(cells) == simple:
        return True
    if _TOTAL.fullmatch(cells[0].strip()) and header.text_column:
        return not any(character.isalpha() for cell in cells[1:] for character in cell)
    return not any(map(str.strip, cells))


def _simple(cells: Sequence[str]) -> list[str]:
    return ",".join(map(simplified, cells)).rstrip(",").split(",")


def rows_of(lines: Iterable[str], header: Header) -> Iterator[Row]:
    """The rows below the header, each for `checked`. A stray quote costs only its line."""
    lines, number = islice(lines, header.start, None), header.start + 1
    taken: list[str] = []
    again: Iterator[str] = iter(())

    def feed() -> Iterator[str]:
        size = 0
        for line in chain(again, lines):
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size > MAX_RECORD_CHARS or len(taken) > _MAX_ROW_LINES:
                raise csv.Error
            yield line.replace("\r", _LONE_CR) if "\r" in line else line

    while True:
        reader = csv.reader(feed(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                if len(taken) > 1 and (not header.names_for(cells) or header.is_row_by_row(taken)):
                    # More likely two stray quotes than one row, so the lines are read again.
                    raise csv.Error
                if cells:
                    yield number, "".join(taken), cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield number, taken[0], []
            number, again = number + 1, iter([*taken[1:], *again])
            taken.clear()


def checked(text: str, cells: list[str], header: Header) -> list[str]:
    if fault := fault_in(text):
        raise fault
    if not cells:
        return _with_loose_quotes(text.rstrip("\r\n"), header)
    if len(header.names) == 1 and any(cells[1:]):
        # With a single column, a comma is part of the text.
        return [text]
    return [cell.replace(_LONE_CR, "\n") for cell in cells] if "\r" in text else cells


def _with_loose_quotes(line: str, header: Header) -> list[str]:
    """A writer that does not double quotes leaves them in the text. So the other cells are split
    off from both ends, and the text is what lies between them."""
    mark, column = header.delimiter, header.text_column
    after = len(header.names) - column - 1
    cell = rf'((?:"[^"]*+"|[^{mark}"])*+)'
    pattern = f"[{mark}]".join([cell] * column + ["(.*)"] + [cell] * after)
    if found := re.fullmatch(pattern, line, re.S):
        text, is_even = found[column + 1], found[column + 1].count('"') % 2 == 0
        is_wrapped = len(text) > 1 and text[0] == text[-1] == '"'
        # Without cells after it, an odd quote may open a text that goes on in the next line.
        fits = (is_even or after) and f'"{mark}"' not in text
        if fits if is_wrapped else is_even and (mark not in text or len(header.names) == 1):
            cells = (re.sub(r'^"(.*)"$', r"\1", it, flags=re.S) for it in found.groups())
            return [it.replace('\\"', '"') for it in cells]
    raise RefusalError(Reason.BAD_ROW, "a quote in this row is not closed, or not doubled")
