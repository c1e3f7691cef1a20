"""Measures the trained Detector on the test sets, beside language models, and with comments.

RESEARCH_DATA_DIR=DIR .venv/bin/python -m benchmarks.detection.comparison [MODEL...] [--comments N]

A language model is measured with no comments, on a sample. One that a task has no calibration for
gets one on development data first. A run that was stopped resumes from the cache in --out.
"""

import argparse
import os
import random
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, logit

from biaswatch.app.flagging import language_model
from biaswatch.app.settings import load_settings
from biaswatch.processors.flagging.detector import ask, log_odds
from biaswatch.processors.flagging.flagger import Flagger, Setup
from biaswatch.processors.flagging.model import DEFAULT_MODEL, TRAINED, LanguageModel
from biaswatch.processors.flagging.tasks import Task, load_task
from training.corpora import texts
from training.detector.data import TASKS, Case, Parts, edos, key, load, sample
from training.detector.examples import GENDERED, is_set_aside, labelled, written

from . import tuning
from .experiment import Scored, score
from .fitting import fit, slope
from .scores import Estimate, estimates

_BANDS = 0.5, 0.6, 0.7, 0.8, 0.9, 1.01
_MEASURE, _FOLDS, _CALIBRATED_ON, _ORDINARY, _LONG = "balanced accuracy", 5, 60, 2000, 500


def scored(model: LanguageModel, task: Task, parts: Parts, size: int | None) -> Scored:
    """The tasks within `sexism` are put to posts that are known to be sexist."""
    task = replace(task, within=None)
    if not task.tuning(model):
        task, dev = tuning.untuned(model, task), sample(parts.dev, _CALIBRATED_ON, task.labels, 0)
        answers = ask(model, task, [case.text for case in dev], [[]] * len(dev))
        if calibration := fit(task, answers, tuning.truth_of(task, dev)):
            task = tuning.with_choices(model, task, calibration={"none": calibration})
    cases = sample(parts.test, size, task.labels, 0) if size else parts.test
    return score(model, task, {"none": Setup("none")}, cases, parts.test, 0)


def described(found: Scored, task: Task) -> str:
    given = found.given["none"]
    recalls = (
        f"{label} {np.mean(given[found.truth == at] == at):.0%}"
        for at, label in enumerate(task.labels)
    )
    return f"{found.estimates('none')[_MEASURE]} on {len(given):,}; right: {', '.join(recalls)}"


def bands(found: Scored, task: Task) -> str:
    """The confidence against the share of right verdicts, as if half of the posts were biased."""
    positive, given = np.array(task.positive), found.given["none"]
    truth, sure = positive[found.truth], found.confidence["none"]
    weight, right = 1 / np.bincount(truth)[truth.astype(int)], positive[given] == truth
    rows = (np.digitize(sure, _BANDS) == band for band in range(1, len(_BANDS)))
    rows = [it for each in rows if (it := each & ~np.isnan(sure)).any()]
    pairs = np.array([np.average([sure[it], right[it]], 1, weight[it]) for it in rows])
    error = np.average(abs(pairs[:, 0] - pairs[:, 1]), weights=[weight[it].sum() for it in rows])
    listed = ", ".join(f"{100 * said:.0f} -> {100 * was:.0f}" for said, was in pairs)
    known = ~np.isnan(sure)
    factor = slope(logit(sure[known]) * np.where(positive[given[known]], 1, -1), truth[known])
    return f"confidence -> right: {listed}; distance {100 * error:.1f}; best slope * {factor:.2f}"


def in_two_steps(model: LanguageModel, task: Task, cases: list[Case]) -> Estimate:
    """As `detect` goes, with `sexism` first. For `gender`, only on the posts that it flags."""
    verdicts = Flagger(model, task)([case.text for case in cases])
    pairs = [(c.label, v.label) for c, v in zip(cases, verdicts, strict=True)]
    truth, given = np.array(
        [[*map(task.labels.index, it)] for it in pairs if it[1] in task.labels]
    ).T
    return estimates(truth, given, [1, 1], 0)[_MEASURE]


def set_aside(task: Task) -> list[Case]:
    return [
        Case(text, own[task.name])
        for text, own in written().items()
        if is_set_aside(text) and own.get(task.name) in task.labels
    ]


def ordinary(model: LanguageModel, data: Path) -> Iterator[str]:
    """Hardly any of these posts is sexist. Those that training saw are left out."""
    flagger, seen = Flagger(model, load_task("sexism")), {*map(key, labelled(data)[0])}
    for corpus in ("congress", "crisis", "reddit"):
        posts = sorted({text for text in texts(data, corpus) if key(text) not in seen})
        kinds = {"": posts, " that name a gender": [*filter(GENDERED.search, posts)]}
        if corpus == "reddit":
            kinds[f" of over {_LONG} characters"] = [text for text in posts if len(text) > _LONG]
        for name, own in kinds.items():
            some = random.Random(0).sample(own, min(_ORDINARY, len(own)))
            flags = [each.biased for each in flagger(some) if each.biased is not None]
            yield f"flagged: {np.mean(flags):.1%} of {len(flags):,} {corpus} posts{name}"


def with_comments(trained: LanguageModel, reader: LanguageModel, parts: Parts, size: int) -> str:
    """The comments are those that the Reader's own Selector keeps. They are put after the post, or
    are judged apart, and then weighed against it by a logistic regression in cross-validation."""
    task = load_task("sexism")
    cases = sample(parts.test, size, task.labels, 0)
    posts, truth = [case.text for case in cases], tuning.truth_of(task, cases)
    verdicts = Flagger(reader, task)(posts)
    said = [" ".join(comment.text for comment in each.comments) for each in verdicts]
    line = logit(task.tuned[TRAINED].calibration["none"].threshold)

    def odds(texts: list[str]) -> np.ndarray:
        answers = ask(trained, task, texts, [[]] * len(texts))
        return np.array([log_odds(task, it.shares) - line if it.shares else 0 for it in answers])

    alone, counts = odds(posts), [len(each.comments) for each in verdicts]
    ways = {
        "appended": odds([f"{post} {own}" for post, own in zip(posts, said, strict=True)]) > 0,
        "weighed": _cross_validated(np.c_[alone, odds(said), counts], truth == 0),
        "the Reader's own Detector": np.array([bool(each.biased) for each in verdicts]),
    }
    lines = [f"{len(posts)} posts, {np.mean(np.array(counts) > 0):.0%} with a selected comment"]
    base = (alone <= 0).astype(int)
    for name, flags in {"alone": alone > 0, **ways}.items():
        own, gain = (estimates(truth, 1 - flags, [1, 1], 0, it)[_MEASURE] for it in (None, base))
        lines.append(f"{name}: {own}, gain {gain}")
    return "\n".join(lines)


def _cross_validated(features: np.ndarray, positive: np.ndarray) -> np.ndarray:
    signed = np.c_[features, np.ones(len(features))] * np.where(positive, 1, -1)[:, None]
    fold, right = np.arange(len(signed)) % _FOLDS, np.zeros(len(signed), bool)
    for held in (fold == each for each in range(_FOLDS)):
        best = minimize(lambda w, rows: -log_expit(rows @ w).sum(), signed[0] * 0, signed[~held])
        right[held] = signed[held] @ best.x > 0
    return right == positive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[TRAINED], metavar="MODEL")
    parser.add_argument("--sample", type=int, default=200, help="test texts for a language model")
    parser.add_argument("--comments", type=int, metavar="N", help="try them on N posts of EDOS")
    parser.add_argument("--out", type=Path, default=Path("build/detection"), metavar="DIR")
    options = parser.parse_args()
    if not os.environ.get("RESEARCH_DATA_DIR"):
        parser.exit(message="skipped: RESEARCH_DATA_DIR is not set; see docs/architecture.md\n")
    data = Path(os.environ["RESEARCH_DATA_DIR"])
    sets = {"EDOS": ("sexism", edos(data / "detection"))}
    sets |= {task: (task, load(data / "detection", task)) for task in TASKS}
    # The trained Detector's soft labels and threshold were chosen on the other third.
    parts = sets["sexism"][1]
    unread = [case for case in parts.test if zlib.crc32(case.text.encode()) % 3]
    sets["sexism, unread"] = "sexism", replace(parts, test=unread)
    sets["sexism, written"] = "sexism", replace(parts, test=set_aside(load_task("sexism")))

    def loaded(name: str) -> closing[LanguageModel]:
        flags = {"model": name, "cache": str(options.out / "answers.sqlite")}
        return closing(language_model(load_settings(flags, {}), cached=True))

    for name in options.models:
        with loaded(name) as model:
            for title, (task, parts) in sets.items():
                task = load_task(task)
                found = scored(model, task, parts, None if name == TRAINED else options.sample)
                print(f"{name}, {title}: {described(found, task)}", flush=True)
                print(f"    {bands(found, task)}", flush=True)
                if name == TRAINED and task.within:
                    both = (in_two_steps(model, task, it) for it in (parts.test, set_aside(task)))
                    print("    after sexism: {}; on written posts: {}".format(*both))
            if name == TRAINED:
                print(*ordinary(model, data), sep="\n", flush=True)
    if options.comments:
        with loaded(TRAINED) as trained, loaded(DEFAULT_MODEL) as reader:
            print(with_comments(trained, reader, sets["EDOS"][1], options.comments))


if __name__ == "__main__":
    main()
