"""Commands that flag single posts: detect and train-selector."""

from __future__ import annotations

import logging
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..app.settings import FLAGGING, LANGUAGE_MODEL, READING, TRAINING_COMMENTS, Settings
from ..readers.files import shown
from ..readers.inputs import Inputs
from .console import printing_progress, progress
from .options import paths_argument, with_settings
from .output import print_batches, print_table

if TYPE_CHECKING:
    from ..processors.flagging.selector.helpfulness import Trial
    from ..processors.flagging.selector.training import Training
    from ..processors.flagging.tasks import Task

log = logging.getLogger(__name__)

_no_cache_option = click.option(
    "--no-cache", is_flag=True, help="Neither read nor write the cache of the model's answers."
)


@click.command()
@paths_argument
@click.option("--seed", type=int, default=0, metavar="N", help="For random-K.  [default: 0]")
@_no_cache_option
@with_settings("task", *FLAGGING, "cache", *READING)
def detect(settings: Settings, paths: tuple[Path, ...], seed: int, no_cache: bool) -> None:
    """Judge whether each post is biased, and print the verdicts as JSON Lines."""
    from ..app import flagging

    task = flagging.task_of(settings)
    inputs = Inputs(paths, settings.read_options, unused=("time", "author"))
    print_batches(flagging.detect(settings, task, inputs, not no_cache, seed, printing_progress))
    inputs.tally.check()


@click.command("train-selector")
@click.argument("path", type=Path, metavar="FILE")
@click.option("-o", "--output", type=Path, required=True, metavar="FILE", help="The new Selector.")
@click.option("--label-column", metavar="NAME", help="[default: the task's name, or label]")
@click.option(
    "--posts",
    type=click.IntRange(1),
    default=500,
    metavar="N",
    help="The most posts to try comments on.  [default: 500]",
)
@click.option(
    "--comments",
    default=TRAINING_COMMENTS,
    metavar="top-K|random-K",
    help=f"The perspectives to try on each post.  [default: {TRAINING_COMMENTS}]",
)
@click.option(
    "--base", metavar="NAME|DIR", help="The encoder to tune.  [default: all-MiniLM-L6-v2]"
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="[default: 0]")
@_no_cache_option
@with_settings("task", *LANGUAGE_MODEL, "threshold", "cache", "text_column", "encoding")
def train_selector(settings: Settings, no_cache: bool, **options: Any) -> None:
    """Learn from a CSV file of labelled posts which comments help `detect`."""
    from ..app import flagging

    plan = flagging.SelectorPlan(**options)
    _print_training(flagging.train_selector(settings, plan, not no_cache, progress, _print_trials))
    log.info("wrote %s; use it with detect --selector", shown(plan.output.expanduser()))


def _print_trials(tried: Sequence[Trial], task: Task) -> None:
    from ..processors.flagging.selector.helpfulness import OUTCOMES

    groups = [(label, [t for t in tried if t.label == label]) for label in task.labels]
    table: list[Sequence[str]] = [("true label", "posts", "right alone", *OUTCOMES)]
    for name, own in (*groups, ("all", tried)):
        posts, right = {t.text for t in own}, {t.text for t in own if t.before == t.label}
        outcomes = Counter(t.outcome for t in own)
        counts = len(posts), len(right), *(outcomes[outcome] for outcome in OUTCOMES)
        table.append((name, *(f"{count:,}" for count in counts)))
    print_table(table, right=range(1, len(table[0])))
    sys.stdout.flush()
    if 2 * sum(t.outcome == "undecided" for t in tried) > len(tried):
        log.warning("most answers were undecided; `biaswatch detect` on these posts tells why")
    elif len(alone := {t.before for t in tried if t.before}) == 1:
        log.warning(
            "without comments the model answers %r to every post; try another --threshold",
            alone.pop(),
        )


def _print_training(training: Training) -> None:
    held = training.held_out
    print(
        f"\nTrained on {training.examples:,} comments on {training.posts:,} posts. "
        f"Epoch {training.epoch} did best on {held.examples:,} comments on {held.posts:,} others:\n"
    )
    rows = [
        (t.label, f"{t.helpful_kept:,} of {t.helpful:,}", f"{t.harmful_kept:,} of {t.harmful:,}")
        for t in held.toward
    ]
    print_table([("moves the answer to", "helpful kept", "harmful kept"), *rows], right=(1, 2))
    print(
        f"\nBalanced accuracy {held.balanced_accuracy:.3f} "
        f"(95% interval {held.low:.3f} to {held.high:.3f}).\n"
        f"Keeping every comment gets 0.500, and keeping those for {held.rule_label!r} "
        f"{held.rule_accuracy:.3f}.",
        flush=True,
    )
    for warning in held.warnings:
        log.warning("%s", warning)
