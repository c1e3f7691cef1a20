"""CSV with a header row. The delimiter and the header's place are found from the content."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from ...processors.errors import UsageError, quoted
from ...processors.records import Post
from .columns import Layout, layout_of, simplified
from .lines import check_line
from .options import ReadOptions
from .posts import build_post
from .refusals import MAX_RECORD_CHARS, Reason, RefusalError, Refused, Skipped

HEADER_WITHIN_LINES = 20
_DELIMITERS = ",\t;|"
_MAX_ROW_LINES = 2000
# The csv module ends a row at a lone carriage return, which writers leave unquoted in a text.
# No decoder yields this code point, so it can stand in while the row is parsed.
_LONE_CR = "\ud800"

csv.field_size_limit(2 * MAX_RECORD_CHARS)


@dataclass(frozen=True)
class _Header:
    index: int
    delimiter: str
    names: tuple[str, ...]
    layout: Layout

    def fits(self, cells: Sequence[str]) -> bool:
        surplus = any(cell.strip() for cell in cells[len(self.names) :])
        return len(cells) >= self._least_cells and not surplus

    def is_row_by_row(self, lines: Sequence[str]) -> bool:
        """Whether each line looks like a row by itself, down to the shape of its id."""
        rows = [line.strip("\r\n").split(self.delimiter) for line in lines if line.strip()]
        if len(self.names) == 1 or any(len(row) != len(self.names) for row in rows):
            return False
        column = -1 if self.names[0] == self.layout.keys["text"][0] else 0
        shapes = {re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", row[column])) for row in rows}
        return len(rows) > 1 and len(shapes) == 1 and (self.delimiter != "," or "9" in min(shapes))

    @cached_property
    def _least_cells(self) -> int:
        """Some writers drop empty cells at the end. A row that ends in its text may be cut off."""
        used = [self.names.index(keys[0]) + 1 for keys in self.layout.keys.values() if keys]
        after_text = self.names.index(self.layout.keys["text"][0]) + 2
        return min(max(*used, after_text), len(self.names))


def read_table(
    head: Sequence[str], rest: Iterator[str], options: ReadOptions
) -> Iterator[Post | Refused | Skipped]:
    header = _find_header(head, options)
    width = len(header.names)
    simple_names = [simplified(name) for name in header.names]
    lines = enumerate(chain(head[header.index + 1 :], rest), header.index + 2)
    for number, row in _rows(lines, header):
        try:
            if isinstance(row, RefusalError):
                raise row
            filled = any(cell.strip() for cell in row)
            if not filled or (
                simplified(row[0]) == simple_names[0]
                and [simplified(cell) for cell in row[:width]] == simple_names
            ):
                yield Skipped()
                continue
            if not header.fits(row):
                detail = f"the row has {len(row)} cells and the header {width}; check its quotes"
                raise RefusalError(Reason.BAD_ROW, detail)
            cells = row[:width] + [""] * (width - len(row))
            yield build_post(dict(zip(header.names, cells, strict=True)), options)
        except RefusalError as error:
            yield Refused(number, error.reason, error.detail)


def _find_header(head: Sequence[str], options: ReadOptions) -> _Header:
    """The line and the delimiter that give the most known column names, one of them the text."""
    candidates = []
    for index, line in enumerate(head):
        for delimiter in _DELIMITERS if len(line) < 100_000 else "":
            cells = csv.reader(
                [" ".join(line.splitlines())], delimiter=delimiter, skipinitialspace=True
            )
            names = [cell.strip() for cell in next(cells, [])]
            while names and not names[-1]:
                names.pop()
            layout = layout_of(tuple(names), tuple(options.columns.items()))
            if layout.keys["text"]:
                candidates.append(_Header(index, delimiter, tuple(names), layout))
    if not candidates:
        first = next(line.strip() for line in head if line.strip())
        wanted = options.columns.get("text", "text")
        raise UsageError(
            f"it is not JSON Lines, and no header with the column {quoted(wanted)} was found (it "
            f"begins {quoted(first)}); name the column of the posts with --text-column"
        )
    header = max(candidates, key=lambda h: (sum(map(bool, h.layout.keys.values())), len(h.names)))
    for field, keys in header.layout.keys.items():
        if field in options.columns and not keys:
            raise UsageError(f"it has no column {quoted(options.columns[field])}")
        if keys and header.names.count(keys[0]) > 1:
            raise UsageError(f"it has two columns named {quoted(keys[0])}; rename one")
    return header


def _rows(
    lines: Iterator[tuple[int, str]], header: _Header
) -> Iterator[tuple[int, list[str] | RefusalError]]:
    """Each row with its first line's number. A stray quote costs its own line and no other."""
    delimiter, width = header.delimiter, len(header.names)
    put_back: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        size = 0
        while item := put_back.popleft() if put_back else next(lines, None):
            size = len(item[1]) + (size if taken else 0)
            taken.append(item)
            if size > MAX_RECORD_CHARS or len(taken) > _MAX_ROW_LINES:
                raise csv.Error
            yield item[1].replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", _LONE_CR)

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=delimiter, skipinitialspace=True, strict=True
            ):
                if len(taken) > 1 and (
                    not header.fits(cells) or header.is_row_by_row([line for _, line in taken])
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


def _checked(
    cells: list[str], taken: list[tuple[int, str]], delimiter: str, width: int
) -> list[str] | RefusalError:
    try:
        for _, line in taken:
            check_line(line)
    except RefusalError as error:
        return error
    if width == 1 and any(cells[1:]):
        # With a single column, a comma is part of the text.
        return ["".join(line for _, line in taken)]
    return [cell.replace(_LONE_CR, "\n") for cell in cells]


def _unquoted(line: str, delimiter: str, width: int) -> list[str] | RefusalError:
    """Reads a line whose quotes are part of its text, as in: "Great" is the word."""
    try:
        check_line(line)
    except RefusalError as error:
        return error
    cells = [line] if width == 1 else line.rstrip("\r\n").split(delimiter)
    wrapped = any(cell.strip().startswith('"') and cell.strip().endswith('"') for cell in cells)
    if len(cells) == width and not wrapped and all(cell.count('"') % 2 == 0 for cell in cells):
        return cells
    return RefusalError(Reason.BAD_ROW, "a quote in this row is not closed, or not doubled")
