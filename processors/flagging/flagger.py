"""Reader, Selector and Detector in a row."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from ..core.errors import UsageError
from .detector import judge
from .model import LanguageModel, Verdict, undecided
from .prompts import visible_text
from .reader import read
from .tasks import Task, parse_comments

if TYPE_CHECKING:
    from .selector.selector import Selector

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """None leaves a choice to the task's default for the model."""

    # none, top-K or random-K. Giving it also turns off a Selector that the default has.
    comments: str | None = None
    selector: Path | None = None
    threshold: float | None = None
    seed: int = 0
    # Where the Selector runs.
    device: str = "auto"


def random_order(task: Task, text: str, seed: int) -> list[int]:
    """All perspectives, in a random order that only the text and the seed decide."""
    numbers, words = range(1, len(task.perspectives) + 1), visible_text(text)
    return sorted(numbers, key=lambda n: hashlib.sha256(f"{seed} {n} {words}".encode()).digest())


class Flagger:
    def __init__(
        self,
        model: LanguageModel,
        task: Task,
        setup: Setup | None = None,
        outer_model: LanguageModel | None = None,
    ) -> None:
        """`outer_model` judges the task that this one is within, if `model` is not to."""
        self.model, self.task = model, task
        self.setup = _with_defaults(model, task, setup or Setup())
        self._kind, self._count = parse_comments(self.setup.comments or "", len(task.perspectives))
        self._selector = _selector(self.setup.selector, self.setup.device)
        if self._selector:
            self._selector.check(task, model.name)
        outer = Setup(seed=self.setup.seed, device=self.setup.device)
        self._gate = task.within and Flagger(outer_model or model, task.within, outer)
        if task.tuned and not task.tuning(model):
            log.warning(
                "the task %s was calibrated for %s only: with %s, the threshold, the confidence "
                "and the top perspectives are not calibrated",
                *(task.name, ", ".join(task.tuned), model.name),
            )
        parts = (
            (model.identity, task.wording, task.labels, task.biased, task.tuning(model)),
            (task.ranking(model), self.setup.comments, self.setup.threshold, self.setup.seed),
            (self._selector and self._selector.revision, self._gate and self._gate.id),
        )
        self.id = hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:12]

    def __call__(self, texts: Sequence[str]) -> list[Verdict]:
        if self._gate is None:
            return self._verdicts(texts)
        first = self._gate(texts)
        second = iter(self._verdicts([t for t, v in zip(texts, first, strict=True) if v.biased]))
        return [_both(each, next(second)) if each.biased else self._outside(each) for each in first]

    def _outside(self, outer: Verdict) -> Verdict:
        if outer.biased is None or all(self.task.biased):
            return outer
        return replace(outer, label=self.task.labels[self.task.biased.index(False)])

    def perspectives(self, text: str) -> Sequence[int]:
        if self._kind == "random":
            return random_order(self.task, text, self.setup.seed)[: self._count]
        return self.task.ranking(self.model)[: self._count]

    def _verdicts(self, texts: Sequence[str]) -> list[Verdict]:
        readings = read(self.model, self.task, texts, [self.perspectives(text) for text in texts])
        # Without a comment that was asked for, the verdict would be that of another setup.
        whole = [text for text, reading in zip(texts, readings, strict=True) if not reading.failure]
        comments = [reading.comments for reading in readings if not reading.failure]
        if self._selector and whole:
            comments = self._selector.keep(whole, comments)
        judged = iter(judge(self.model, self.task, whole, comments, self.setup.threshold))
        return [undecided(each.failure) if each.failure else next(judged) for each in readings]


def _both(outer: Verdict, inner: Verdict) -> Verdict:
    """A flag is no surer than the verdict that it rests on."""
    if not inner.biased or inner.confidence is None or outer.confidence is None:
        return inner
    return replace(inner, confidence=min(inner.confidence, outer.confidence))


def _with_defaults(model: LanguageModel, task: Task, setup: Setup) -> Setup:
    if setup.threshold is not None and not 0 < setup.threshold < 1:
        raise UsageError(f"the threshold is {setup.threshold}; use a number between 0 and 1")
    if setup.comments is None:
        tuning = task.tuning(model)
        comments = tuning.comments if tuning else task.comments
        if setup.selector and comments == "none":
            comments = "top-1"
        shipped = task.folder / tuning.selector if tuning and tuning.selector else None
        return replace(setup, comments=comments, selector=setup.selector or shipped)
    if setup.selector and setup.comments == "none":
        raise UsageError("a Selector needs comments to choose from; use top-K or random-K")
    return setup


def _selector(path: Path | None, device: str) -> "Selector | None":
    if path is None:
        return None
    from .selector.selector import Selector

    return Selector(Path(path), device)
