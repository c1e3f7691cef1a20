import functools
import gc
import itertools
import logging
import os
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from tenacity import Retrying, stop_after_delay, wait_fixed

from biaswatch.processors.core.method import build_method, scores_attitude
from biaswatch.processors.extraction.parser import Parser
from biaswatch.processors.lexicon.language import load_languages
from biaswatch.processors.pipeline import LanguagePipeline, Pipeline
from biaswatch.processors.scorers.choice import DEFAULT_SCORER, load_scorer
from biaswatch.stream.kafka.broker import Admin, Broker

from . import services

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

MARKED_BY = {
    "services": {
        "kafka",
        "clickhouse",
        "cluster",
        "browser",
        "alertmanager",
        "services",
        "objects",
    },
    "models": {"scorer", "attitude_scorer"},
}


def pytest_itemcollected(item):
    """Marks a test by the fixtures that it uses. `make test-fast` leaves the marked ones out."""
    for mark, fixtures in MARKED_BY.items():
        if fixtures.intersection(item.fixturenames):
            item.add_marker(mark)


def pytest_collection_finish():
    """As the command does. Each full search of all that the tests import takes half a second."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000, 5, 2)


def pytest_unconfigure():
    """Triton would print the frozen objects as leaks."""
    gc.unfreeze()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keeps the user's own settings and author keys out of the tests, and ours out of theirs."""
    for name in [name for name in os.environ if name.startswith("BIASWATCH_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))
    monkeypatch.chdir(tmp_path)
    # A command that an earlier test ran in this process has set these.
    logging.getLogger().setLevel(logging.WARNING)
    logging.getLogger("biaswatch").setLevel(logging.NOTSET)


@contextmanager
def needing_services():
    try:
        yield
    except services.Unavailable as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(f"NOT TESTED, a service is missing: {error}")


@contextmanager
def running(service):
    with needing_services():
        service.start()
    try:
        yield service
    finally:
        service.stop()


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with running(services.Kafka(tmp_path_factory.mktemp("kafka"), secured=True)) as service:
        # A new broker refuses questions about groups until it has set up their offsets.
        with closing(Admin(Broker((service.address,)))) as admin:
            admin.create_topics({Broker.topic: 1})
            Retrying(wait=wait_fixed(0.2), stop=stop_after_delay(60))(admin.lag)
        yield service


@pytest.fixture(scope="session")
def clickhouse(tmp_path_factory):
    with running(services.ClickHouse(tmp_path_factory.mktemp("clickhouse"))) as service:
        yield service


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    from playwright.sync_api import sync_playwright

    with needing_services():
        program = services.chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program.path,
            args=services.CHROMIUM_FLAGS,
            env={**os.environ, **program.env},
        )


@pytest.fixture
def broker(kafka):
    name = f"test-{uuid.uuid4().hex[:8]}"
    return Broker((kafka.address,), topic=f"{name}-posts", group=name)


@pytest.fixture
def server_location(clickhouse):
    return clickhouse.url(f"test_{uuid.uuid4().hex[:8]}")


@pytest.fixture(params=["embedded", pytest.param("server", marks=pytest.mark.services)])
def location(request, tmp_path):
    """A new store of each kind."""
    if request.param == "server":
        return request.getfixturevalue("server_location")
    return str(tmp_path / "store")


def on_stores_in_turn(names, cases):
    """For cases that ask the store the same queries, so that each needs only one kind of it."""
    kinds = itertools.cycle([("server", [pytest.mark.services]), ("embedded", [])])
    own = [
        pytest.param(kind, *case, marks=marks, id=f"{kind}-{id}")
        for (id, case), (kind, marks) in zip(cases.items(), kinds, strict=False)
    ]
    return pytest.mark.parametrize(["location", *names], own, indirect=["location"])


# For a test whose queries others ask of both kinds. A server takes half the time.
on_server_only = on_stores_in_turn([], {"only": ()})


@pytest.fixture(scope="session")
def scorer():
    return load_scorer(DEFAULT_SCORER, "cpu")


@pytest.fixture(scope="session")
def attitude_scorer():
    return load_scorer(DEFAULT_SCORER, "cpu", attitude=True)


@pytest.fixture(scope="session")
def make_pipeline(scorer, attitude_scorer):
    """All the pipelines of a run share their models."""
    parser = functools.cache(Parser)
    own = {False: scorer, True: attitude_scorer}

    def make(preset="guarded", *, without=(), added=(), wordlists=(), scorer=None):
        method = build_method(preset, added, without)
        scorer = scorer or own[scores_attitude(method)]
        languages = load_languages(method, wordlists)
        return Pipeline(
            [LanguagePipeline(each, method, scorer, parser(each.parser)) for each in languages],
            method,
        )

    return make


@pytest.fixture(scope="session")
def mentions(make_pipeline):
    return make_pipeline("mentions")


@pytest.fixture(scope="session")
def guarded(make_pipeline):
    return make_pipeline()


@pytest.fixture(scope="session")
def paper(make_pipeline):
    return make_pipeline("paper")


_RESEARCH_DATA = (
    os.environ.get("RESEARCH_DATA_DIR") and Path(os.environ["RESEARCH_DATA_DIR"]).resolve()
)


@pytest.fixture
def research_data():
    if not _RESEARCH_DATA:
        pytest.skip("RESEARCH_DATA_DIR is not set; see docs/architecture.md")
    return _RESEARCH_DATA
