"""The Detector: a language model judges a text together with the comments on it."""

from collections.abc import Sequence

from .calibration import calibration_for, decide
from .model import Answer, LanguageModel
from .prompts import detector_prompt, unreadable
from .results import Comment, Verdict, undecided
from .tasks import Task


def ask(
    model: LanguageModel, task: Task, texts: Sequence[str], comments: Sequence[Sequence[Comment]]
) -> list[Answer]:
    """The model's own answers, before any threshold."""
    faults = [unreadable(model, task, text) for text in texts]
    prompts = [
        detector_prompt(task, text, said)
        for text, said, fault in zip(texts, comments, faults, strict=True)
        if not fault
    ]
    answers = iter(model.choose(prompts, task.options) if prompts else ())
    return [Answer(None, None, fault) if fault else next(answers) for fault in faults]


def judge(
    model: LanguageModel,
    task: Task,
    texts: Sequence[str],
    comments: Sequence[Sequence[Comment]],
    threshold: float | None = None,
) -> list[Verdict]:
    """With no threshold, the one that the task has for this model holds, or else 0.5."""
    answers = ask(model, task, texts, comments)
    return [
        verdict_of(model, task, answer, tuple(said), threshold)
        for answer, said in zip(answers, comments, strict=True)
    ]


def verdict_of(
    model: LanguageModel,
    task: Task,
    answer: Answer,
    comments: tuple[Comment, ...],
    threshold: float | None = None,
) -> Verdict:
    if answer.choice is None:
        return undecided(answer.reason or "the model gave no answer", comments)
    notes = ["only a part of the text was read"] if answer.shortened else []
    label, confidence = answer.choice, None
    if answer.shares is not None:
        calibration = calibration_for(model, task, comments, threshold)
        label, confidence = decide(task, answer.shares, calibration)
    elif threshold is not None:
        notes.append("the model gave no probabilities, so the threshold was not applied")
    return Verdict(task.labels[label], task.biased[label], confidence, comments, "; ".join(notes))
