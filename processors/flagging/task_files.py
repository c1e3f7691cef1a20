"""Reads a task's file, and names a mistake in it with its key."""

import re
from pathlib import Path
from typing import Any

from ..errors import UsageError, quoted
from ..toml_files import File, converted, read_table
from .results import UNDECIDED
from .task_schema import Calibration, PerspectivesFile, TaskFile, Tuning, parse_comments

DATA = Path(__file__).parent / "data"


def built_in(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / kind).glob("*.toml"))}


def read_task(path: Path) -> tuple[File[TaskFile], tuple[str, ...]]:
    """The checked file, and the questions of its perspectives."""
    table = read_table(path, "a task")
    # msgspec does not name the keys of a mapping.
    for model, tuning in _items(table.get("tuned")):
        for way, calibration in _items(dict(_items(tuning)).get("calibration")):
            converted(calibration, Calibration, path, f"tuned.{quoted(model)}.calibration.{way}")
        converted(tuning, Tuning, path, f"tuned.{quoted(model)}")
    file: File[TaskFile] = File(path, converted(table, TaskFile, path, ""))
    questions = _questions(file)
    _check_labels(file)
    _check_choices(file, "", file.content.comments, file.content.top, len(questions))
    for model, tuning in file.content.tuned.items():
        _check_tuning(file, f"tuned.{quoted(model)}.", tuning, len(questions))
    return file, questions


def _items(value: Any) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else []


def _questions(file: File[TaskFile]) -> tuple[str, ...]:
    given, sets = file.content.perspectives, built_in("perspectives")
    if not file.content.question.strip():
        file.refuse("question", "it is empty")
    if not isinstance(given, str):
        if not all(question.strip() for question in given):
            file.refuse("perspectives", "one of the questions is empty")
        return given
    if given not in sets:
        known = ", ".join(sets)
        file.refuse("perspectives", f"there is no set {quoted(given)}; use {known}, or a list")
    path = sets[given]
    return converted(read_table(path, "a set"), PerspectivesFile, path, "").questions


def _check_labels(file: File[TaskFile]) -> None:
    labels = file.content.labels
    if len(labels) < 2:
        file.refuse("labels", "a task needs two or more")
    names = [label.name.strip().casefold() for label in labels]
    answers = [(label.answer or label.name).strip().casefold() for label in labels]
    for kind, words in (("name", names), ("answer", answers)):
        if len(set(words)) < len(words) or not all(words):
            file.refuse("labels", f"each needs its own {kind}")
    if UNDECIDED in names:
        file.refuse("labels", f"the name {UNDECIDED} is kept for texts with no answer")
    if not any(label.biased for label in labels):
        file.refuse("labels", "none has biased = true, so nothing would be flagged")
    if all(label.biased for label in labels) and not file.content.within:
        file.refuse("labels", "all have biased = true, so every text would be flagged")


def _check_choices(
    file: File[TaskFile], place: str, comments: str | None, top: tuple[int, ...], count: int
) -> None:
    try:
        parse_comments("none" if comments is None else comments, count)
    except UsageError as error:
        file.refuse(f"{place}comments", str(error))
    if len(set(top)) < len(top) or not all(1 <= number <= count for number in top):
        file.refuse(f"{place}top", f"use numbers of perspectives, from 1 to {count}, once each")


def _check_tuning(file: File[TaskFile], place: str, tuning: Tuning, count: int) -> None:
    _check_choices(file, place, tuning.comments, tuning.top, count)
    if not all(re.fullmatch("[a-z]{2,3}", code) for code in tuning.languages):
        file.refuse(f"{place}languages", "use language codes such as en")
    if tuning.selector and tuning.comments == "none":
        file.refuse(f"{place}selector", "a Selector needs comments; set them to top-K or random-K")
    for number, question in enumerate(tuning.questions):
        words = [word.casefold() for each in question.answers for word in each]
        counts = [len(each) for each in question.answers]
        if len(counts) != len(file.content.labels) or 0 in counts or len({*words}) < len(words):
            file.refuse(f"{place}questions[{number}].answers", "give each label a list of its own")
    for way, calibration in tuning.calibration.items():
        _check_choices(file, f"{place}calibration.", way, (), count)
        if len(calibration.ties) not in (0, len(file.content.labels)):
            file.refuse(f"{place}calibration.{way}.ties", "give one number for each label")
