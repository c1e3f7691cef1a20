"""Sets up the daemon's reviewer, where `run --review` asks for one."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

import click

from ..processors.errors import UsageError, quoted
from ..sinks.address import is_url
from . import assembly, detect_setup
from .console import start_logging
from .settings import FLAGGING, Settings

if TYPE_CHECKING:
    from ..processors.flagging.flagger import Flagger
    from ..processors.flagging.tasks import Task
    from ..sinks.store import Store
    from ..stream.monitor import Monitor
    from ..stream.review.model_process import ModelProcess
    from ..stream.review.reviewer import Reviewer

log = logging.getLogger(__name__)

REVIEWING = ("review", "review_budget", *FLAGGING)


def start_model(settings: Settings) -> ModelProcess | None:
    """It loads beside the other models, and ends with the command."""
    context = click.get_current_context()
    if not settings.review:
        if stray := [name for name in REVIEWING if name != "device" and context.params.get(name)]:
            raise UsageError(f"--{stray[0].replace('_', '-')} needs --review")
        return None
    if not settings.keep_text:
        raise UsageError("--review reads the stored text of statements; leave out --no-keep-text")
    from ..processors.flagging.tasks import load_task
    from ..stream.review.model_process import ModelProcess

    build = functools.partial(_flagger, settings, load_task(settings.review))
    return context.with_resource(closing(ModelProcess(build)))


def _flagger(settings: Settings, task: Task) -> Flagger:
    start_logging(timestamps=True)
    return detect_setup.flagger(settings, task)


@contextmanager
def reviewer_of(
    settings: Settings, model: ModelProcess | None, store: Store, monitor: Monitor
) -> Iterator[Reviewer | None]:
    if not model:
        yield None
        return
    from ..stream.review.reviewer import Reviewer, Terms

    described, hourly = model.described(), settings.review_budget
    terms = Terms(described, hourly, settings.timezone, settings.min_statements)
    with ExitStack() as stack:
        if is_url(settings.store):
            # On a connection of its own, no query of the reviewer's keeps a post waiting.
            store = stack.enter_context(assembly.store_of(settings, write=False, amend=True))
        analyses, registry = monitor.pipeline.analyses, monitor.metrics.registry
        reviewer = stack.enter_context(closing(Reviewer(store, analyses, terms, model, registry)))
        stack.callback(model.close)
        log.info(
            "reviewing for %s as the flagger %s, at most %d statements an hour",
            *(quoted(described.task), described.flagger, hourly),
        )
        yield reviewer
