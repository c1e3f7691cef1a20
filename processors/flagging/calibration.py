"""Turns a model's probabilities into a label and a confidence."""

import math
from collections.abc import Sequence

from msgspec.structs import replace

from .model import LanguageModel
from .results import Comment
from .task_schema import Calibration
from .tasks import Task

TINY = 1e-9


def log_odds(task: Task, shares: Sequence[float]) -> float:
    """Of the positive labels against the others."""
    sides = [TINY, TINY]
    for share, positive in zip(shares, task.positive, strict=True):
        sides[positive] += share
    return math.log(sides[True] / sides[False])


def decide(task: Task, shares: Sequence[float], calibration: Calibration) -> tuple[int, float]:
    """The label's index, and the confidence that it is on the right side of the threshold."""
    margin = log_odds(task, shares) - math.log(calibration.threshold / (1 - calibration.threshold))
    side = [index for index, positive in enumerate(task.positive) if positive == (margin > 0)]
    ties = calibration.ties or [1] * len(shares)
    label = max(side, key=lambda index: shares[index] / ties[index])
    return label, 1 / (1 + math.exp(-calibration.slope * abs(margin)))


def way_of(model: LanguageModel, task: Task, comments: Sequence[Comment]) -> str:
    """Comments move all of a model's answers, so each kind of prompt has its own calibration."""
    if not comments:
        return "none"
    top = {comment.perspective for comment in comments} == {*task.ranking(model)[: len(comments)]}
    return f"{'top' if top else 'random'}-{len(comments)}"


def calibration_for(
    model: LanguageModel, task: Task, comments: Sequence[Comment], threshold: float | None
) -> Calibration:
    tuning = task.tuning(model)
    known = tuning.calibration if tuning else {}
    kind = way_of(model, task, comments).partition("-")[0]
    # The nearest that was measured: the same kind with fewer comments, then none.
    ways = [f"{k}-{count}" for count in range(len(comments), 0, -1) for k in (kind, "random")]
    found = next((known[way] for way in (*ways, "none") if way in known), Calibration(0.5))
    return found if threshold is None else replace(found, threshold=threshold)
