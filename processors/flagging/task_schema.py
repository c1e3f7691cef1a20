"""The shapes of a task's file. docs/detect-tasks.md explains each key."""

import re
from typing import Annotated

import msgspec

from ..errors import UsageError, quoted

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


def parse_comments(choice: str, perspectives: int) -> tuple[str, int]:
    """("top", 2) for top-2, and ("none", 0) for none."""
    if choice == "none":
        return "none", 0
    if not perspectives:
        raise UsageError(f"{quoted(choice)} needs perspectives, and the task has none; use none")
    found = re.fullmatch(r"(top|random)-([0-9]{1,4})", choice)
    if not found or not 1 <= int(found[2]) <= perspectives:
        raise UsageError(
            f"{quoted(choice)} is no choice of comments; "
            f"use none, top-K or random-K, with K from 1 to {perspectives}"
        )
    return found[1], int(found[2])
