"""The `biaswatch` command. Exit status: 0 done, 1 failed, 2 wrong call or unusable input.

Each command imports its part of app/ when it runs, so that a wrong call is answered at once.
"""

import io
import logging
import os
import signal
import sys

import click

from ..processors.core.errors import BiaswatchError
from .console import note_options, start_logging
from .daemon import feed, run, serve
from .discovery import discover, words
from .flagging import detect, train_selector
from .labels import label
from .measuring import backfill, extract, read, score
from .models import audit, weat
from .results import attitude, bias, export, report
from .shifts import shifts
from .starting import demo, doctor
from .study import study
from .upkeep import forget, gaps, runs

log = logging.getLogger(__name__)


@click.group(
    commands=[
        *(demo, doctor),
        *(read, extract, score, backfill),
        *(discover, words),
        *(feed, run, serve),
        *(attitude, bias, shifts, study, report, export, label),
        *(runs, gaps, forget),
        *(detect, train_selector, audit, weat),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="biaswatch")
@click.pass_context
def biaswatch(context: click.Context) -> None:
    """Measure explicit and implicit bias in social feeds, live and from archives."""
    note_options(biaswatch.commands[str(context.invoked_subcommand)])


def main() -> int:
    start_logging()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        return biaswatch.main(prog_name="biaswatch", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "biaswatch"
        log.error("%s See `%s --help`.", error.format_message(), command)
        return 2
    except click.Abort:
        log.error("interrupted before the end")
        return 130
    except BiaswatchError as error:
        log.error("%s", error)
        return error.exit_status
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        # Python would fail once more on flushing an output that is full.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
