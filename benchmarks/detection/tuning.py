"""Everything that is chosen for a model. Nothing here sees the test data."""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.flagging.detector import ask, decide, log_odds
from biaswatch.processors.flagging.flagger import Flagger, Setup, random_order
from biaswatch.processors.flagging.model import Answer, LanguageModel
from biaswatch.processors.flagging.reader import comments_on
from biaswatch.processors.flagging.selector import helpfulness, training
from biaswatch.processors.flagging.tasks import Task, Tuning, tuning_key
from training.detector.data import Case

from .fitting import fit
from .scores import UNDECIDED, auc, measures

WAYS = ("none", "top-1", "top-2", "random-1", "random-2")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scanned:
    """The Detector with the comment from one perspective, at the threshold that suits it."""

    given: np.ndarray
    # AUC, or balanced accuracy where the model gives no probabilities.
    merit: float


def truth_of(task: Task, cases: list[Case]) -> np.ndarray:
    return np.array([task.labels.index(case.label) for case in cases])


def untuned(model: LanguageModel, task: Task) -> Task:
    """The paper puts the questions on gender to posts that are known to be sexist."""
    old = task.tuning(model) or Tuning()
    kept = Tuning(languages=old.languages, questions=old.questions)
    return replace(task, within=None, tuned={**task.tuned, tuning_key(model): kept})


def with_choices(model: LanguageModel, task: Task, **choices: object) -> Task:
    tuning = msgspec.structs.replace(task.tuned[tuning_key(model)], **choices)
    return replace(task, tuned={**task.tuned, tuning_key(model): tuning})


def scan(model: LanguageModel, task: Task, cases: list[Case]) -> list[Scanned]:
    """With no comment first, and then with each perspective's."""
    truth, scanned = truth_of(task, cases), []
    for number in range(len(task.perspectives) + 1):
        answers = _answers(model, task, cases, [[number] if number else [] for _ in cases])
        given = np.array([UNDECIDED if a.choice is None else a.choice for a in answers])
        if calibration := fit(task, answers, truth):
            known = [at for at, answer in enumerate(answers) if answer.shares]
            rows = [answer.shares for answer in answers if answer.shares]
            given[known] = [decide(task, row, calibration)[0] for row in rows]
            odds = np.array([log_odds(task, row) for row in rows])
            merit = auc(np.array(task.positive)[truth[known]], odds)
        else:
            merit = float(measures(truth, given, [1] * len(task.labels))["balanced accuracy"])
        scanned.append(Scanned(given, merit))
    return scanned


def ranking(scanned: list[Scanned]) -> tuple[int, ...]:
    return tuple(sorted(range(1, len(scanned)), key=lambda number: -scanned[number].merit))


def calibrated(model: LanguageModel, task: Task, cases: list[Case], seed: int) -> Task:
    found = {}
    for way in WAYS:
        flagger = Flagger(model, task, Setup(way, seed=seed))
        answers = _answers(model, task, cases, [flagger.perspectives(c.text) for c in cases])
        if calibration := fit(task, answers, truth_of(task, cases)):
            found[way] = calibration
    return with_choices(model, task, calibration=found)


def selector(
    model: LanguageModel, task: Task, cases: list[Case], seed: int, folder: Path
) -> Path | None:
    """Each post is tried with one of the top two perspectives and one of the others."""
    texts, top = [case.text for case in cases], task.ranking(model)[:2]
    orders = [random_order(task, text, seed) for text in texts]
    asked = [
        [next(n for n in order if (n in top) == is_top) for is_top in (True, False)]
        for order in orders
    ]
    tried = helpfulness.trials(model, task, texts, [case.label for case in cases], asked)
    examples = helpfulness.examples_of(tried)
    helpful = sum(example.helpful for example in examples)
    log.info("%s: %d helpful and %d harmful comments", task.name, helpful, len(examples) - helpful)
    digest = hashlib.sha256(msgspec.json.encode((examples, task.wording, seed))).hexdigest()
    path = folder / f"{task.name}-{digest[:8]}.safetensors"
    if not path.exists():
        try:
            training.train(examples, path, seed=seed, task=task, model=model.name)
        except UsageError as error:
            log.warning("%s has no Selector: %s", task.name, error)
            return None
    return path


def _answers(model: LanguageModel, task: Task, cases: list[Case], asked: list) -> list[Answer]:
    texts = [case.text for case in cases]
    return ask(model, task, texts, comments_on(model, task, texts, asked))
