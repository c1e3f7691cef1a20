"""A task: the Detector's question, its labels, and the Reader's perspectives."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ..core.errors import UsageError, quoted
from ..core.toml_files import File, converted, read_table
from .model import UNDECIDED, LanguageModel

DATA = Path(__file__).parent / "data"

# Raise it with any change to prompts.py that changes a prompt.
_PROMPTS_VERSION = 1

Words = Annotated[str, msgspec.Meta(min_length=1, max_length=1000)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Label(_Table, frozen=True):
    name: Words
    biased: bool
    # What the model says for it, if not the name.
    answer: Words | None = None


class Calibration(_Table, frozen=True):
    """How one model's probabilities become a verdict."""

    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    # The log odds of being right, for each unit of the model's log odds past the threshold.
    slope: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 1.0
    # For each label, the probability at which it ties with the others on its side.
    ties: tuple[Annotated[float, msgspec.Meta(gt=0, le=1)], ...] = ()


class Question(_Table, frozen=True):
    text: Words
    # For each label, the answers that count for it.
    answers: tuple[tuple[Words, ...], ...]
    # What its log-probabilities are multiplied by, in the sum over the questions.
    weight: Annotated[float, msgspec.Meta(gt=0, le=10)] = 1.0


class Tuning(_Table, frozen=True):
    """What was chosen for one model on development data. It holds for no other."""

    comments: str = "none"
    selector: str | None = None
    top: tuple[int, ...] = ()
    languages: tuple[str, ...] = ()
    # Put in place of the task's question.
    questions: tuple[Question, ...] = ()
    wording: str | None = None
    calibration: dict[str, Calibration] = {}
    # The model was measured within noise of chance, so it is refused for this task.
    chance: bool = False


class TaskFile(_Table, frozen=True):
    question: Words
    labels: tuple[Label, ...]
    perspectives: str | tuple[Words, ...] = ()
    subject: Words = "post"
    within: str | None = None
    comments: str | None = None
    top: tuple[int, ...] = ()
    tuned: dict[str, Tuning] = {}


class PerspectivesFile(_Table, frozen=True):
    questions: tuple[Words, ...]


@dataclass(frozen=True)
class Task:
    name: str
    question: str
    labels: tuple[str, ...]
    # What the model says for each label, and whether each counts as biased.
    options: tuple[str, ...]
    biased: tuple[bool, ...]
    # The questions. Perspective 1 is the first.
    perspectives: tuple[str, ...] = ()
    subject: str = "post"
    # The question is put only to the texts that this other task flags.
    within: "Task | None" = None
    # These two are for a model that `tuned` lacks.
    comments: str = "none"
    top: tuple[int, ...] = ()
    tuned: Mapping[str, Tuning] = field(default_factory=dict, hash=False)
    folder: Path = Path()

    @property
    def positive(self) -> tuple[bool, ...]:
        """The labels that a threshold is about: the biased ones, or the first if all are."""
        return tuple(i == 0 if all(self.biased) else b for i, b in enumerate(self.biased))

    @property
    def wording(self) -> str:
        """A fingerprint of all that goes into the prompts."""
        parts = (_PROMPTS_VERSION, self.subject, self.question, self.options, self.perspectives)
        own = [tuning.questions for tuning in self.tuned.values() if tuning.questions]
        return hashlib.sha256(msgspec.json.encode((parts, own))).hexdigest()[:8]

    def tuning(self, model: LanguageModel) -> Tuning | None:
        return self.tuned.get(tuning_key(model))

    def questions(self, model: LanguageModel) -> tuple[Question, ...]:
        tuning = self.tuning(model)
        if tuning and tuning.questions:
            return tuning.questions
        return (Question(self.question, tuple((option,) for option in self.options)),)

    def ranking(self, model: LanguageModel) -> tuple[int, ...]:
        """All perspectives, the best first."""
        tuning = self.tuning(model)
        first = tuning.top if tuning and tuning.top else self.top
        return tuple(dict.fromkeys((*first, *range(1, len(self.perspectives) + 1))))


def tuning_key(model: LanguageModel) -> str:
    """A server can wrap a prompt or round the weights, so its model is another one."""
    return f"endpoint:{model.name}" if model.remote else model.name


def parse_comments(choice: str, perspectives: int) -> tuple[str, int]:
    """("top", 2) for top-2, and ("none", 0) for none."""
    if choice == "none":
        return "none", 0
    if not perspectives:
        raise UsageError(f"{quoted(choice)} needs perspectives, and the task has none; use none")
    match = re.fullmatch(r"(top|random)-([0-9]{1,4})", choice)
    if not match or not 1 <= int(match[2]) <= perspectives:
        raise UsageError(
            f"{quoted(choice)} is no choice of comments; "
            f"use none, top-K or random-K, with K from 1 to {perspectives}"
        )
    return match[1], int(match[2])


def _built_in(kind: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((DATA / kind).glob("*.toml"))}


def task_names() -> list[str]:
    return list(_built_in("tasks"))


def load_task(name_or_path: str) -> Task:
    return _load(name_or_path, Path(), outermost=True)


def _load(name: str, folder: Path, outermost: bool) -> Task:
    ours = _built_in("tasks")
    if name not in ours and not name.lower().endswith(".toml"):
        raise UsageError(
            f"there is no task {quoted(name)}; use {', '.join(ours)}, or the path of a .toml file"
        )
    file, questions = _read_file(ours.get(name) or folder / Path(name).expanduser())
    content, within = file.content, None
    if content.within is not None:
        if not outermost:
            file.refuse("within", "a task that another is within cannot be within a third")
        try:
            within = _load(content.within, file.path.parent, outermost=False)
        except UsageError as error:
            file.refuse("within", str(error))
    task = Task(
        file.path.stem,
        content.question,
        tuple(label.name for label in content.labels),
        tuple(label.answer or label.name for label in content.labels),
        tuple(label.biased for label in content.labels),
        questions,
        content.subject,
        within,
        content.comments or ("top-1" if questions else "none"),
        content.top,
        content.tuned,
        file.path.parent,
    )
    for model, tuning in content.tuned.items():
        if tuning.wording not in (None, task.wording):
            file.refuse(
                f"tuned.{quoted(model)}",
                "it was measured with other questions or answers; delete this table",
            )
    return task


def _read_file(path: Path) -> tuple[File[TaskFile], tuple[str, ...]]:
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
    given, sets = file.content.perspectives, _built_in("perspectives")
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
