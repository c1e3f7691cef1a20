"""Measures archives into the store, and describes the run for its manifest."""

import logging
import platform
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from ..processors.analysis import Analysis
from ..processors.core.errors import BiaswatchError
from ..processors.scorers.base import Scorer
from ..processors.scorers.devices import choose_device
from ..readers.files import shown
from ..readers.inputs import Inputs
from ..sinks.store import Store
from ..stream.backfill.run import Backfill, Plan
from ..stream.backfill.workers import starting
from ..stream.processes import end_with_parent, spawn
from . import Progress, models, wiring
from .settings import DECLARED, MEASURING, READING, WRITING, Settings

log = logging.getLogger(__name__)

# Not the store, whose address can hold a password.
_IN_MANIFEST = {*MEASURING, *WRITING, *READING, "workers"}
_LIBRARIES = ("biaswatch", "spacy", "onnxruntime", "numba", "torch", "transformers", "tokenizers")
# In statements. Fewer are done sooner than a process starts.
_WORTH_A_PROCESS = 5000


def backfill(
    settings: Settings,
    inputs: Inputs,
    replace: bool,
    progress: Progress,
    start_logging: Callable[[], None],
) -> tuple[str, Mapping[str, int]]:
    """Returns the run's id and its counts. `start_logging` is called in a worker process."""
    build = partial(models.pipeline, settings)
    with (
        starting(build, settings.workers, start_logging, _on_gpu(settings)) as ready,
        wiring.store_of(settings, write=True) as store,
    ):
        about = {"versions": _versions() | {"clickhouse": store.version()}}
        about["settings"] = _described(settings) | {"replace": replace}
        workers = ready()
        about["scored_on"] = dict(workers.places)
        plan = Plan(inputs, about, settings.keep_text, replace)
        watched = wiring.watch_list(settings, workers.analyses)
        writer = wiring.writer(settings, store, [*dict.fromkeys([*workers.analyses, *watched])])
        job = Backfill(plan, workers, store, writer)
        with progress("backfill", inputs.total_bytes) as meter:
            try:
                counts = job(meter)
            except KeyboardInterrupt:
                emptied = replace and not job.to_replace
                log.info("the same command%s goes on from here", " without `replace`" * emptied)
                raise
        if job.reused and settings.precision != "auto":
            log.warning("files that were stored before keep their scores; `replace` renews them")
        _refresh(settings, store, watched, counts["statements"])
    return job.run.id, counts


def _refresh(settings: Settings, store: Store, watched: list[Analysis], statements: int) -> None:
    """With several workers, another process does the periods, which take as long as the rest."""
    helper = None
    if settings.workers > 1 and statements > _WORTH_A_PROCESS:
        helper, _ = spawn(_refresh_periods, (settings, watched))
    try:
        wiring.windows(settings, store, watched).refresh()
        wiring.drift(settings, store, watched).refresh()
        if helper:
            helper.join()
    finally:
        if helper:
            helper.kill()
    if not helper or helper.exitcode:
        wiring.periods(settings, store, watched).refresh()


def _refresh_periods(given: tuple[Settings, list[Analysis]], _: object) -> None:
    end_with_parent()
    settings, watched = given
    try:
        with wiring.store_of(settings, write=False, amend=True) as store:
            wiring.periods(settings, store, watched).refresh()
    except BiaswatchError:
        # The parent then does the work, and reports any fault that it meets.
        sys.exit(1)


def _on_gpu(settings: Settings) -> dict[str, Scorer]:
    """The scorers, if one of them runs on a GPU that several workers would share."""
    if settings.workers == 1 or choose_device(settings.device) == "cpu":
        return {}
    loaded = {language.code: scorer for language, scorer in models.scorers(settings)}
    return loaded if any(scorer.device != "cpu" for scorer in loaded.values()) else {}


def _versions() -> dict[str, Any]:
    found = {}
    for name in _LIBRARIES:
        # Some come only with the torch extra.
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found | {"python": platform.python_version()}


def _described(settings: Settings) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return [plain(each) for each in value]
        return value if isinstance(value, int | dict | None) else shown(str(value))

    described = {name: plain(getattr(settings, name)) for name in DECLARED if name in _IN_MANIFEST}
    described["mastodon_url"] = settings.read_options.instance
    # With none given, Weibo's times are not read in the default zone.
    return described | ({} if "timezone" in settings.given else {"timezone": None})
