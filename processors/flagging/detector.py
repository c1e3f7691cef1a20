"""The Detector: a language model judges a text together with the comments on it."""

from collections.abc import Sequence

import numpy as np

from .calibration import TINY, calibration_for, decide
from .model import Answer, LanguageModel
from .prompts import detector_prompt, unreadable
from .results import Comment, Verdict, undecided
from .task_schema import Question
from .tasks import Task


def ask(
    model: LanguageModel, task: Task, texts: Sequence[str], comments: Sequence[Sequence[Comment]]
) -> list[Answer]:
    """The model's own answers, before any threshold."""
    faults = [unreadable(model, task, text) for text in texts]
    cases = [(t, said) for t, said, fault in zip(texts, comments, faults, strict=True) if not fault]
    questions = task.questions(model)
    replies = [
        model.choose(
            [detector_prompt(task, text, said, question.text) for text, said in cases],
            [word for words in question.answers for word in words],
        )
        for question in questions
        if cases
    ]
    answers = (_pooled(questions, each) for each in zip(*replies, strict=True))
    return [Answer(None, None, fault) if fault else next(answers) for fault in faults]


def _pooled(questions: Sequence[Question], answers: Sequence[Answer]) -> Answer:
    """One answer over the labels, from those over each question's words."""
    logs, choices = [], set()
    for question, answer in zip(questions, answers, strict=True):
        if answer.choice is None:
            return answer
        labels = [label for label, words in enumerate(question.answers) for _ in words]
        choices.add(labels[answer.choice])
        if answer.shares is not None:
            logs.append(question.weight * np.log(np.bincount(labels, answer.shares) + TINY))
    shortened = any(answer.shortened for answer in answers)
    if len(logs) == len(questions):
        odds = np.exp(np.sum(logs, axis=0) - np.sum(logs, axis=0).max())
        return Answer(tuple((odds / odds.sum()).tolist()), int(odds.argmax()), shortened=shortened)
    if len(choices) > 1:
        return Answer(None, None, "the answers to the questions disagree")
    return Answer(None, choices.pop(), shortened=shortened)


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
