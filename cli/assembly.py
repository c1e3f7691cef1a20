"""Builds the parts that the commands use from the settings.

Slow imports wait until their part is needed, so that a wrong call is answered at once.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from ..processors.analysis import Analysis
from ..processors.drift.results import DriftSettings
from ..processors.errors import UsageError
from ..sinks.address import Access
from ..stream.readers.inputs import Inputs
from ..stream.readers.options import ReadOptions
from . import models
from .front_page import FrontPage
from .selection import held_by_monitor, name_stand_ins
from .settings import Settings

if TYPE_CHECKING:
    from ..sinks.history import Held
    from ..sinks.http import Page
    from ..sinks.metrics import Metrics
    from ..sinks.periods import Periods
    from ..sinks.store import Store
    from ..sinks.watcher import Watcher
    from ..sinks.windows import Windows
    from ..sinks.writer import Writer
    from ..stream.broker import Broker
    from ..stream.health import Health
    from ..stream.monitor import Monitor

log = logging.getLogger(__name__)


def read_options(settings: Settings) -> ReadOptions:
    columns = {
        "text": settings.text_column,
        "id": settings.id_column,
        "created_at": settings.time_column,
        "author": settings.author_column,
    }
    named = {field: column for field, column in columns.items() if column}
    zone = settings.timezone if "timezone" in settings.given else None
    return ReadOptions(
        settings.source,
        zone,
        settings.date_order,
        settings.encoding,
        named,
        crawled_at=settings.crawled_at,
        instance=urlsplit(settings.mastodon_url).hostname if settings.mastodon_url else None,
    )


def inputs(settings: Settings, paths: Sequence[Path]) -> Inputs:
    return Inputs(paths, read_options(settings))


def open_store(
    location: str, write: bool, amend: bool = False, access: Access | None = None
) -> Store:
    from ..sinks.store import Store

    return Store.open(location, write, amend, access)


def store_of(settings: Settings, write: bool, amend: bool = False) -> Store:
    return open_store(settings.store, write, amend, store_access(settings))


def store_access(settings: Settings) -> Access:
    return Access(settings.store_password, settings.store_ca, settings.store_cluster)


def writer(settings: Settings, store: Store, analyses: Sequence[Analysis]) -> Writer:
    from ..sinks.writer import Writer

    return Writer(store, analyses, settings.author_key, settings.keep_text, settings.retention)


def windows(
    settings: Settings, store: Store, analyses: Sequence[Analysis], earlier: Sequence[Held] = ()
) -> Windows:
    from ..sinks.windows import Windows

    terms = settings.windows, settings.timezone, settings.min_statements
    return Windows(store, analyses, *terms, earlier=earlier)


def drift_settings(settings: Settings) -> DriftSettings:
    return DriftSettings(settings.false_alarm_days, settings.min_effect, settings.min_sample)


def watcher(settings: Settings, store: Store, analyses: Sequence[Analysis]) -> Watcher:
    from ..sinks.watcher import Watcher

    return Watcher(
        store, analyses, drift_settings(settings), settings.timezone, settings.min_statements
    )


def periods(settings: Settings, store: Store) -> Periods:
    from ..sinks.periods import Periods

    return Periods(store, settings.timezone, settings.min_statements)


def broker(settings: Settings) -> Broker:
    if not settings.kafka:
        raise UsageError("name Kafka's address with --kafka HOST:PORT")
    from ..stream.broker import Broker
    from .kafka_access import kafka_security

    return Broker(settings.kafka, settings.topic, settings.group, kafka_security(settings))


@dataclass
class Site:
    metrics: Metrics
    health: Health
    url: str = ""
    page: Page = lambda _: None


@contextmanager
def served(address: tuple[str, int], token: str | None) -> Iterator[Site]:
    """Probes are answered from here on, while the models are still loading."""
    from ..sinks.http import serving
    from ..sinks.metrics import Metrics
    from ..stream.health import Health
    from ..stream.readers.refusals import Reason

    site = Site(Metrics(reason.value for reason in Reason), Health())
    checks = {"/healthz": site.health.stalled, "/readyz": site.health.not_ready}
    registry = site.metrics.registry
    with serving(address, registry, checks, lambda text: site.page(text), token) as site.url:
        log.info("serving %s/metrics, and the report at %s/", site.url, site.url)
        yield site


def monitor(settings: Settings, store: Store, site: Site) -> Monitor:
    from ..stream.monitor import Monitor

    built = models.pipeline(settings)
    earlier = [held for held in held_by_monitor(store, settings, built.analyses) if held.differs]
    name_stand_ins(earlier)
    site.metrics.analyses = built.analyses
    site.metrics.earlier = [*{held.id: held.analysis for held in earlier}.values()]
    site.page = FrontPage(settings, store, site.metrics)
    of = settings, store, built.analyses
    keepers = windows(*of, earlier), watcher(*of), periods(settings, store)
    return Monitor(built, writer(*of), *keepers, site.metrics, site.health)


def live_monitor(settings: Settings, store: Store, site: Site) -> Monitor:
    from ..stream.warming import warm_up

    warm_up(built := monitor(settings, store, site), settings.lang)
    return built
