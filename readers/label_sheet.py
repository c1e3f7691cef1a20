"""Reads a sheet that people have labelled. Only keys and labels matter, so a spreadsheet may do
what it likes to the rest. A row that cannot be read is an error: its label was work."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from ..processors.core.errors import UsageError, quoted
from ..processors.stats.correction import LABELS
from .archives.source import Source
from .archives.unpacking import is_zip, open_zip
from .columns import simplified
from .files import opened
from .formats.table import DELIMITERS, cells_of
from .formats.xlsx import is_workbook, sheets_of
from .parts import read_lines

MAX_SHEET_ROWS = 100_000
_HEAD_ROWS = 50
# The letter keeps a spreadsheet from taking a key for a number.
_KEY = re.compile(r"k[0-9a-f]{16}", re.IGNORECASE)
_NO_HEADER = "it has no columns `key` and `label`; `biaswatch label sample` writes such a sheet"


class SheetRow(NamedTuple):
    # As a spreadsheet numbers it.
    number: int
    item: int
    # None where it was left blank.
    label: int | None
    labeller: str


def key_of(item: int) -> str:
    return f"k{item:016x}"


def item_of(key: str) -> int:
    if not _KEY.fullmatch(key):
        raise UsageError(
            f"{quoted(key)} is not the key of a drawn statement; only those can be labelled"
        )
    return int(key[1:], 16)


def label_of(name: str) -> int:
    if (label := LABELS.get(name.casefold())) is None:
        raise UsageError(f"{quoted(name)} is not a label; use {', '.join(LABELS)}")
    return label


def read_sheet(path: Path) -> list[SheetRow]:
    with opened(path) as file:
        if is_zip(Source([file.peek()])):
            if not is_workbook(open_zip(file).infolist()):
                raise UsageError("it is a zip archive; unpack the sheet")
            tables = sheets_of(file).values()
        else:
            tables = [_csv_rows(read_lines(file, None))]
        if not (found := [rows for rows in map(sheet_rows, tables) if rows is not None]):
            raise UsageError(_NO_HEADER)
        return [*chain(*found)]


def _csv_rows(lines: Iterator[str]) -> Iterator[list[str]]:
    lines = chain.from_iterable(io.StringIO(line, newline="") for line in lines)
    head = list(islice(lines, _HEAD_ROWS))
    fitting = (it for it in DELIMITERS if any(_is_header(cells_of(line, it)) for line in head))
    delimiter = next(fitting, ",")
    reader = csv.reader(chain(head, lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        yield from reader
    except csv.Error as error:
        raise UsageError(f"line {reader.line_num}: {error}; check its quotes") from None


def _is_header(row: Sequence[str]) -> bool:
    return {"key", "label"} <= set(map(simplified, row))


def sheet_rows(table: Iterable[Sequence[str]]) -> list[SheetRow] | None:
    """None for a table that is no label sheet."""
    numbered = enumerate(table, 1)
    header = next((row for _, row in islice(numbered, _HEAD_ROWS) if _is_header(row)), None)
    if header is None:
        return None
    names, rows = [*map(simplified, header)], []
    if twice := [name for name in ("key", "label", "labeller") if names.count(name) > 1]:
        raise UsageError(f"it has two columns named {quoted(twice[0])}; rename one")
    for number, row in numbered:
        cells = dict(zip(names, map(str.strip, row), strict=False))
        key, label = cells.get("key", ""), cells.get("label", "")
        if _is_header(row) or not (label or _KEY.fullmatch(key)):
            continue
        try:
            if len(rows) == MAX_SHEET_ROWS:
                raise UsageError(f"the sheet has over the limit of {MAX_SHEET_ROWS:,} rows")
            if not label and any(it.strip().casefold() in LABELS for it in row[len(names) :]):
                raise UsageError("its label stands outside the column `label`")
            found = item_of(key), label_of(label) if label else None
        except UsageError as error:
            raise UsageError(f"row {number}: {error}") from None
        # An export puts an apostrophe before a name that a spreadsheet would run.
        rows.append(SheetRow(number, *found, re.sub(r"^'(?=\W)", "", cells.get("labeller", ""))))
    return rows
