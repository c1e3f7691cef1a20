"""Reads a table of labelled posts. A row that cannot be read is an error: its label was work."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from ..processors.core.errors import UsageError, quoted
from ..processors.flagging.selector.labelled import Labelled, accepted, means_both, parse_label
from ..processors.flagging.tasks import Task
from .columns import simplified
from .files import opened
from .formats.table import Header, checked, find_header, no_header, rows_of
from .options import ReadOptions
from .parts import read_lines
from .refusals import RefusalError

_LABEL_NAMES = ("label", "labels", "goldlabel", "gold", "class", "标签")
_HEAD_LINES = 200


def read_labelled(
    path: Path, task: Task, options: ReadOptions, label_column: str | None = None
) -> tuple[list[Labelled], Counter[str]]:
    """The posts, and the number of rows that were left out for each reason."""
    with opened(path) as file:
        return _posts(read_lines(file, options.encoding), task, options, label_column)


def _posts(
    lines: Iterator[str], task: Task, options: ReadOptions, label_column: str | None
) -> tuple[list[Labelled], Counter[str]]:
    head = list(islice(lines, _HEAD_LINES))
    if not (first := next(filter(str.strip, head), "")):
        raise UsageError("it is empty")
    if not (header := find_header(head, True, options)):
        raise UsageError(no_header(first.strip(), options))
    text = header.text_column
    label = _column(header, [label_column] if label_column else [task.name, *_LABEL_NAMES])
    if label is None or label == text:
        raise UsageError(
            f"it has no column {quoted(label_column or task.name)} for the labels, among "
            f"{quoted(header.names, 200)}; name theirs with `label_column`"
        )
    outer = _column(header, [task.within.name]) if task.within else None
    posts: list[Labelled] = []
    left_out: Counter[str] = Counter()
    for number, row in _rows(header, chain(head, lines), max(text, label)):
        if not row[text].strip():
            left_out["with no text"] += 1
        elif task.within and outer is not None and not _is_biased(task.within, row[outer], number):
            left_out[f"outside the task {task.within.name}"] += 1
        elif not row[label].strip():
            left_out["with no label"] += 1
        elif means_both(task, row[label]):
            left_out["with both labels"] += 1
        else:
            posts.append(Labelled(row[text].strip(), _label(task, row[label], number)))
    if not posts:
        raise UsageError(f"it has no row with a text and a label in {quoted(header.names[label])}")
    return posts, left_out


def _column(header: Header, wanted: Sequence[str]) -> int | None:
    for name in wanted:
        alike = [at for at, own in enumerate(header.names) if simplified(own) == simplified(name)]
        if len(found := [at for at in alike if header.names[at] == name] or alike) > 1:
            raise UsageError(f"it has two columns named {quoted(name)}; rename one")
        if found:
            return found[0]
    return None


def _rows(header: Header, lines: Iterator[str], last: int) -> Iterator[tuple[int, list[str]]]:
    width = len(header.names)
    for number, text, row in rows_of(lines, header):
        try:
            row = checked(text, row, header)
        except RefusalError as error:
            raise UsageError(f"line {number}: {error.detail}") from None
        cells = [cell.strip() for cell in row]
        # Files that were joined have their header again.
        if not any(cells) or tuple(cells[:width]) == header.names:
            continue
        if any(cells[width:]) or len(cells) <= last:
            raise UsageError(f"line {number}: {header.misfit(row)}")
        yield number, row + [""] * (width - len(row))


def _label(task: Task, cell: str, line: int) -> str:
    if (label := parse_label(task, cell)) is None:
        raise UsageError(
            f"line {line}: {quoted(cell)} is not a label of the task {task.name}; "
            f"use {accepted(task)}"
        )
    return label


def _is_biased(task: Task, cell: str, line: int) -> bool:
    return bool(cell.strip()) and task.biased[task.labels.index(_label(task, cell, line))]
