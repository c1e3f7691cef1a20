"""What `run` does: wires Kafka or live feeds to the monitor, its explorer and its reviewer."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from ..processors.core.errors import UsageError
from ..processors.flagging.flagger import Flagger
from ..processors.flagging.tasks import Task
from ..readers.options import ReadOptions
from ..readers.refusals import Reason
from ..sinks.clickhouse.address import is_url
from ..sinks.prometheus import Metrics, ReviewMetrics
from ..sinks.store import Store
from ..stream.feeds.follower import DirectDelivery, Follower
from ..stream.health import Health
from ..stream.kafka.broker import HISTORY_SUFFIX, Broker
from ..stream.monitor import Monitor, warm_up
from ..stream.review.model_process import ModelProcess
from ..stream.review.reviewer import Reviewer, Terms
from ..stream.timeouts import Timeouts
from . import flagging, models, wiring
from .explorer.live import Explorer, Loading
from .feed import broker_of, build_feed, store_cursor
from .selection import Selection, held_by_monitor, name_stand_ins
from .settings import DRIFT, Settings

# The settings that a group's workers have to share just as they are given.
_SHARED = ("topic", "date_order", "min_statements", *DRIFT, "keep_text", "retention")
# Fewer records than this on the live topic are its ordinary flow.
_BACKLOG_RECORDS = 10


@dataclass
class Site:
    """What the HTTP server shows of a monitor, which may still be starting."""

    url: str
    metrics: Metrics = field(default_factory=lambda: Metrics(reason.value for reason in Reason))
    health: Health = field(default_factory=Health)
    # None until the store is open.
    explorer: Explorer | None = None
    # Of the files or the feed that this process reads by itself.
    reading: Loading | None = None
    # False where it only shows a store, and so has no metrics.
    monitors: bool = True
    _longest_lag: int = 0

    def loading(self) -> Loading | None:
        if self.reading:
            return self.reading
        if self.health.has_problem("start"):
            return Loading("the models are starting")
        lags = self.metrics.lag
        has_history = any(n for (topic, _), n in lags.items() if topic.endswith(HISTORY_SUFFIX))
        if (lag := sum(lags.values())) < _BACKLOG_RECORDS and not has_history:
            self._longest_lag = 0
            return None
        self._longest_lag = max(self._longest_lag, lag)
        return Loading(f"{lag:,} records wait in Kafka", 1 - lag / self._longest_lag)


@contextmanager
def exploring(settings: Settings, selection: Selection, site: Site) -> Iterator[None]:
    """Has the site show a store, and nothing else."""
    access = wiring.store_access(settings)
    with Store.open(settings.store, False, True, access, yields=True) as store:
        site.explorer = Explorer(store, settings, selection)
        site.explorer.prepare(site.health.started)
        yield


class Daemon:
    def __init__(
        self, settings: Settings, feeds: Sequence[str] = (), timeouts: Timeouts | None = None
    ) -> None:
        """Checks the settings, and starts nothing. With no `feeds`, the posts come from Kafka."""
        self._settings, self._timeouts = settings, timeouts or Timeouts()
        self._feeds = [build_feed(settings, name) for name in dict.fromkeys(feeds)]
        self._broker = None if feeds else replace(broker_of(settings), timeouts=self._timeouts)
        if settings.review:
            if not settings.keep_text:
                raise UsageError(
                    "`review` reads the stored text of statements; leave out `keep_text` false"
                )
            # A wrong call ends the command. A model that does not load only holds up the reviews.
            flagging.check_call(settings, _review_task(settings))

    def run(self, site: Site, start_logging: Callable[[], None]) -> None:
        """Until a signal or a failure. `start_logging` is pickled for the reviewer's process."""
        with ExitStack() as stack:
            model = None
            if self._settings.review:
                # First, so that it loads beside the other models.
                build = partial(_flagger, self._settings, start_logging)
                model = stack.enter_context(closing(ModelProcess(build)))
            if self._broker:
                self._consume(stack, site, model, self._broker)
            else:
                self._follow(stack, site, model)

    def _consume(
        self, stack: ExitStack, site: Site, model: ModelProcess | None, broker: Broker
    ) -> None:
        # Faust is slow to import, and the probes are being answered by now.
        from ..stream.kafka import daemon

        settings = self._settings
        daemon.prepare_topics(broker, review=bool(model))
        daemon.check_worker_rights(broker, review=bool(model))
        store = stack.enter_context(wiring.store_of(settings, write=True))
        daemon.replay_after_loss(broker, store)
        warm_up(monitor := monitor_of(settings, store, site), settings.lang)
        named = settings.read_options
        options = ReadOptions(
            None, named.zone, named.date_order, columns=named.columns, keep=named.keep
        )
        shared = _shared_settings(settings, store, monitor, options)
        reviewer = model and self._reviewer(stack, model, store, monitor)
        daemon.run(broker, monitor, options, shared, reviewer, settings.pause_on_refusals)

    def _follow(self, stack: ExitStack, site: Site, model: ModelProcess | None) -> None:
        settings = self._settings
        store = stack.enter_context(wiring.store_of(settings, write=True))
        cursors = [stack.enter_context(store_cursor(settings, feed)) for feed in self._feeds]
        warm_up(monitor := monitor_of(settings, store, site), settings.lang)
        if model:
            stack.enter_context(self._reviewer(stack, model, store, monitor).running())

        def refused(reason: str) -> None:
            site.metrics.refusals.labels(reason).inc()

        direct = DirectDelivery(monitor, self._timeouts.shutdown)
        followers = [
            Follower(feed, cursor, direct.deliver, settings.max_posts, site.health, refused)
            for feed, cursor in zip(self._feeds, cursors, strict=True)
        ]
        direct.run(followers)

    def _reviewer(
        self, stack: ExitStack, model: ModelProcess, store: Store, monitor: Monitor
    ) -> Reviewer:
        settings = self._settings
        setup, hourly = _flagger_setup(settings), settings.review_budget
        terms = Terms(setup, hourly, settings.timezone, settings.min_statements)
        if is_url(settings.store):
            # On a connection of its own, no query of the reviewer's keeps a post waiting.
            store = stack.enter_context(wiring.store_of(settings, write=False, amend=True))
        analyses = monitor.metrics.analyses
        metrics = ReviewMetrics(monitor.metrics.registry, analyses, hourly)
        reviewer = stack.enter_context(closing(Reviewer(store, analyses, terms, model, metrics)))
        stack.callback(model.close)
        return reviewer


def monitor_of(settings: Settings, store: Store, site: Site) -> Monitor:
    """Has the site show the store and the monitor, and loads the models."""
    site.explorer = Explorer(store, settings, loading=site.loading)
    pipeline = models.pipeline(settings)
    analyses = wiring.watch_list(settings, pipeline.analyses)
    earlier = [held for held in held_by_monitor(store, settings, analyses) if held.differs]
    name_stand_ins(earlier)
    site.metrics.analyses = analyses
    site.metrics.earlier = [*{held.id: held.analysis for held in earlier}.values()]
    return Monitor(
        pipeline,
        wiring.writer(settings, store, [*dict.fromkeys([*pipeline.analyses, *analyses])]),
        wiring.windows(settings, store, analyses, earlier),
        wiring.drift(settings, store, analyses),
        wiring.periods(settings, store, analyses),
        site.metrics,
        site.health,
    )


def _shared_settings(
    settings: Settings, store: Store, monitor: Monitor, options: ReadOptions
) -> dict[str, object]:
    """What all the workers of a consumer group have to agree on."""
    # A server has many addresses, so it goes by what it holds. No two workers share a folder.
    location = store.database or uuid.uuid4().hex
    return {
        "analysis": sorted(analysis.id for analysis in monitor.pipeline.analyses),
        "store": [location, monitor.writer.key.fingerprint],
        "windows": sorted(set(settings.windows)),
        "timezone": [str(settings.timezone), str(options.zone)],
        **{name: sorted(own) for name in ("keep", "watch") if (own := getattr(settings, name))},
        **({"columns": options.columns} if options.columns else {}),
        **{name.replace("_", "-"): getattr(settings, name) for name in _SHARED},
    }


def _review_task(settings: Settings) -> Task:
    return flagging.task_of(replace(settings, task=settings.review))


def _flagger(settings: Settings, start_logging: Callable[[], None]) -> Flagger:
    """It reads the task itself: pickling changes a task's fingerprint, which a Selector checks."""
    start_logging()
    return flagging.flagger(settings, _review_task(settings))


def _flagger_setup(settings: Settings) -> list[object]:
    """Files go by their names, since each machine may keep them in another folder."""
    task = _review_task(settings)
    names = (Path(it or "").name for it in (flagging.model_name(settings, task), settings.selector))
    return [task.wording, *names, settings.endpoint, settings.comments, settings.threshold]
