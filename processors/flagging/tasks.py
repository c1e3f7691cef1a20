"""A task: the Detector's question, its labels, and the Reader's perspectives."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from ..errors import UsageError, quoted
from .model import LanguageModel
from .task_files import built_in, read_task
from .task_schema import Question, Tuning

# Raise it with any change to prompts.py that changes a prompt.
PROMPTS_VERSION = 1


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
        parts = (PROMPTS_VERSION, self.subject, self.question, self.options, self.perspectives)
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


def task_names() -> list[str]:
    return list(built_in("tasks"))


def load_task(name_or_path: str) -> Task:
    return _load(name_or_path, Path(), outermost=True)


def _load(name: str, folder: Path, outermost: bool) -> Task:
    ours = built_in("tasks")
    if name not in ours and not name.lower().endswith(".toml"):
        raise UsageError(
            f"there is no task {quoted(name)}; use {', '.join(ours)}, or the path of a .toml file"
        )
    file, questions = read_task(ours.get(name) or folder / Path(name).expanduser())
    about, within = file.content, None
    if about.within is not None:
        if not outermost:
            file.refuse("within", "a task that another is within cannot be within a third")
        try:
            within = _load(about.within, file.path.parent, outermost=False)
        except UsageError as error:
            file.refuse("within", str(error))
    task = Task(
        file.path.stem,
        about.question,
        tuple(label.name for label in about.labels),
        tuple(label.answer or label.name for label in about.labels),
        tuple(label.biased for label in about.labels),
        questions,
        about.subject,
        within,
        about.comments or ("top-1" if questions else "none"),
        about.top,
        about.tuned,
        file.path.parent,
    )
    for model, tuning in about.tuned.items():
        if tuning.wording not in (None, task.wording):
            file.refuse(
                f"tuned.{quoted(model)}",
                "it was measured with other questions or answers; delete this table",
            )
    return task
