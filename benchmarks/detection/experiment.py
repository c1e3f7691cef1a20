"""One task from start to end: choose on development data, then score on test data."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from biaswatch.processors.flagging.flagger import Flagger, Setup
from biaswatch.processors.flagging.model import LanguageModel
from biaswatch.processors.flagging.tasks import Task
from training.detector.data import Case, Parts, sample

from . import tuning
from .scores import UNDECIDED, Estimate, estimates, measures

SELECTOR = " + Selector"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sizes:
    # Development posts that get all perspectives. They are among those of `dev`.
    scan: int
    dev: int
    train: int
    test: int


@dataclass
class Scored:
    """The answers of each configuration to one sample."""

    truth: np.ndarray
    # How many texts have each label, in the whole part that the sample is from.
    counts: list[int]
    seed: int
    given: dict[str, np.ndarray] = field(default_factory=dict)
    confidence: dict[str, np.ndarray] = field(default_factory=dict)

    def estimates(self, name: str, minus: str | None = None) -> dict[str, Estimate]:
        other = None if minus is None else self.given[minus]
        return estimates(self.truth, self.given[name], self.counts, self.seed, other)

    def balanced_accuracy(self, name: str) -> float:
        return float(measures(self.truth, self.given[name], self.counts)["balanced accuracy"])


@dataclass
class Outcome:
    task: Task
    sizes: Sizes
    scan: Scored
    merits: list[float]
    setups: dict[str, Setup]
    dev: Scored
    default: str
    test: Scored | None = None
    whole: Scored | None = None

    @property
    def augmented(self) -> str:
        """The best with comments on development data, whether or not it beat none."""
        return max((n for n in self.setups if n != "none"), key=self.dev.balanced_accuracy)


def develop(
    model: LanguageModel, task: Task, parts: Parts, sizes: Sizes, seed: int, folder: Path
) -> Outcome:
    task = tuning.untuned(model, task)
    few, dev = (sample(parts.dev, n, task.labels, seed) for n in (sizes.scan, sizes.dev))
    log.info("%s: all perspectives on %d texts", task.name, len(few))
    scanned = tuning.scan(model, task, few)
    scan = Scored(tuning.truth_of(task, few), _counts(task, parts.dev), seed)
    scan.given = {str(number): each.given for number, each in enumerate(scanned)}
    task = tuning.with_choices(model, task, top=tuning.ranking(scanned))
    log.info("%s: calibrating on %d texts", task.name, len(dev))
    task = tuning.calibrated(model, task, dev, seed)
    train = sample(parts.train, sizes.train, task.labels, seed)
    log.info("%s: training the Selector on %d texts", task.name, len(train))
    selector = tuning.selector(model, task, train, seed, folder)
    setups = {}
    for way in tuning.WAYS:
        setups[way] = Setup(way, seed=seed)
        if selector and way != "none":
            setups[way + SELECTOR] = Setup(way, selector, seed=seed)
    scored = score(model, task, setups, dev, parts.dev, seed)
    # Of equals the first wins, which is the cheaper.
    default = max(setups, key=lambda name: round(scored.balanced_accuracy(name), 9))
    return Outcome(task, sizes, scan, [each.merit for each in scanned], setups, scored, default)


def examine(model: LanguageModel, outcome: Outcome, test: list[Case], whole: bool) -> None:
    task, setups, seed = outcome.task, outcome.setups, outcome.dev.seed
    cases = sample(test, outcome.sizes.test, task.labels, seed)
    outcome.test = score(model, task, setups, cases, test, seed)
    if whole:
        chosen = {name: setups[name] for name in ("none", outcome.default)}
        outcome.whole = score(model, task, chosen, test, test, seed)


def score(
    model: LanguageModel,
    task: Task,
    setups: dict[str, Setup],
    cases: list[Case],
    part: list[Case],
    seed: int,
) -> Scored:
    """Through the Flagger, as `biaswatch detect` goes."""
    scored = Scored(tuning.truth_of(task, cases), _counts(task, part), seed)
    scored.given["majority"] = np.full(len(cases), np.argmax(scored.counts))
    for name, setup in setups.items():
        log.info("%s: %s on %d texts", task.name, name, len(cases))
        verdicts = Flagger(model, task, setup)([case.text for case in cases])
        scored.given[name] = np.array(
            [UNDECIDED if v.biased is None else task.labels.index(v.label) for v in verdicts]
        )
        scored.confidence[name] = np.array([v.confidence for v in verdicts], float)
    return scored


def _counts(task: Task, cases: list[Case]) -> list[int]:
    counts = Counter(case.label for case in cases)
    return [counts[label] for label in task.labels]
