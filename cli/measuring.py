"""Commands that take posts in: read, extract and score, which need no store, and backfill."""

import logging
import sys
from contextlib import closing
from io import BufferedReader
from pathlib import Path
from typing import cast

import click

from ..app.settings import MEASURING, READING, SCORING, WRITING, Settings
from ..processors.core.errors import UsageError
from ..readers.inputs import Inputs
from ..readers.parts import read_lines
from .console import printing_progress, progress, start_logging
from .options import json_option, paths_argument, refusals_option, with_settings
from .output import print_batches, print_counts, print_jsonl, refusals_file

log = logging.getLogger(__name__)


@click.command()
@paths_argument
@click.option("--deletions", is_flag=True, help="Also print the deletions and gaps among them.")
@refusals_option
@with_settings(*READING)
def read(
    settings: Settings, paths: tuple[Path, ...], deletions: bool, refusals: Path | None
) -> None:
    """Print posts as they were understood, as JSON Lines."""
    from ..app import stages

    inputs = Inputs(paths, settings.read_options)
    with (
        refusals_file(refusals) as keep,
        closing(stages.read(inputs, deletions, keep, printing_progress)) as records,
    ):
        print_jsonl(records)
    if inputs.tally.deletions and not deletions:
        log.info("deletions, which --deletions prints: %s", f"{inputs.tally.deletions:,}")
    inputs.tally.check()


@click.command()
@paths_argument
@with_settings(*MEASURING, *READING)
def extract(settings: Settings, paths: tuple[Path, ...]) -> None:
    """Print scored statements, as JSON Lines."""
    from ..app import stages

    inputs = Inputs(paths, settings.read_options)
    print_batches(stages.extract(settings, inputs, printing_progress))
    inputs.tally.check()


@click.command()
@with_settings(*SCORING, "encoding")
def score(settings: Settings) -> None:
    """Score standard input, one text a line, and print one JSON line for each."""
    from ..app import stages

    typed = sys.stdin.isatty()
    stdin = cast(BufferedReader, sys.stdin.buffer)
    lines = sys.stdin if typed else read_lines(stdin, settings.encoding)
    batch_size = 1 if typed else 256
    print_batches(stages.score(settings, lines, "standard input", batch_size, printing_progress))


@click.command()
@paths_argument
@json_option
@click.option("--replace", is_flag=True, help="First delete what files gave to --source.")
@with_settings("store", "workers", *MEASURING, *WRITING, *READING)
def backfill(settings: Settings, paths: tuple[Path, ...], as_json: bool, replace: bool) -> None:
    """Measure files or folders into the store. The same call again goes on where it stopped."""
    if replace and not settings.source:
        raise UsageError("--replace needs --source, to name the source that it replaces")
    inputs = Inputs(paths, settings.read_options)
    from ..app.backfill import backfill as measure

    run, counts = measure(settings, inputs, replace, progress, start_logging)
    refusals = ", and its refusals with --refusals" * bool(counts["refused"])
    log.info("`biaswatch runs %s` prints this run's manifest%s", run, refusals)
    print_counts(counts, as_json)
    inputs.tally.check()
