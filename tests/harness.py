"""Drives the real command and daemon from outside. The benchmarks use it too."""

import json
import random
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
from prometheus_client.parser import text_string_to_metric_families

from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.store import Store
from biaswatch.stream.kafka.broker import Admin

from .forked import Forked
from .services import free_port
from .sinks.samples import spelled

ROOT = Path(__file__).parent.parent
HUB_CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
COMMAND = [sys.executable, "-m", "biaswatch.cli"]


def biaswatch(*arguments, status=0, **options):
    """With any of subprocess's `options`, it starts a new interpreter."""
    if options:
        call = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(call, capture_output=True, text=True, check=False, **options)
    else:
        with NamedTemporaryFile("r") as out, NamedTemporaryFile("r") as err:
            ended = Forked(arguments, err.name, out.name).wait()
            done = subprocess.CompletedProcess(arguments, ended, out.read(), err.read())
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def wait_for(condition, seconds=180, pause=0.1):
    deadline = time.monotonic() + seconds
    while True:
        started = time.monotonic()
        if result := condition():
            return result
        assert time.monotonic() < deadline, f"gave up on {condition.__code__}"
        # A costly check must not take the cores from what it waits for, unless there is a hurry.
        rest = min(8 * (time.monotonic() - started), 1)
        time.sleep(max(pause, rest) if pause >= 0.1 else pause)


def kafka_flags(broker):
    return ["--kafka", broker.servers[0], "--topic", broker.topic]


def lag(broker):
    with closing(Admin(broker)) as admin:
        return sum(admin.lag().values())


class Daemon:
    # One for all, since making a client takes far longer than a request.
    client = httpx.Client(trust_env=False)

    def __init__(self, broker, location, log, *flags):
        self.address = f"127.0.0.1:{free_port()}"
        self.log = log
        arguments = [*kafka_flags(broker), "--group", broker.group, "--store", location, *flags]
        self.process = self.start(["run", *arguments, "--listen", self.address])

    def start(self, arguments):
        self.log.touch()
        return Forked(arguments, self.log)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.kill()
        self.process.wait()
        if failure:
            print(self.log.read_text())

    def get(self, route):
        """The response, or None while nothing listens yet."""
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self.client.get(f"http://{self.address}{route}")

    def says(self, route, words):
        return words in getattr(self.get(route), "text", "")

    def samples(self, name, **labels):
        # Parsing the whole page would take longer than the daemon takes to write it.
        lines = getattr(self.get("/metrics"), "text", "").splitlines(keepends=True)
        own = "".join(line for line in lines if line.startswith((f"{name} ", f"{name}{{")))
        families = text_string_to_metric_families(own)
        return [
            sample
            for family in families
            for sample in family.samples
            if labels.items() <= sample.labels.items()
        ]

    def total(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))

    def wait_until_ready(self):
        wait_for(lambda: getattr(self.get("/readyz"), "status_code", None) == 200)

    def wait_until_done(self, seconds=180):
        """Until every record is committed, and the windows have been refreshed since."""
        self.wait_until_ready()
        lagging = "biaswatch_consumer_lag_records"
        wait_for(
            lambda: (now := self.samples(lagging)) and not any(s.value for s in now), seconds, 1
        )
        refreshes = self.total("biaswatch_stage_seconds_count", stage="windows")
        wait_for(
            lambda: self.total("biaswatch_stage_seconds_count", stage="windows") > refreshes + 1
        )

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)


class FreshDaemon(Daemon):
    """In a new interpreter, as a user starts it."""

    def start(self, arguments):
        with self.log.open("a") as file:
            return subprocess.Popen([*COMMAND, *arguments], stderr=file)


def contents(location):
    """A store's statements and windows, as {key: numbers}, without what depends on its key."""
    with Store.open(location, write=False) as store:
        statements = select(
            store.connection,
            """SELECT source, analysis, post_id, toUInt32(created_at), sentence, concept, word,
                attribute, text, score FROM counted_statements""",
        )
        windows = select(
            store.connection,
            """SELECT source, analysis, toString(kind), window_name, toUInt32(ends_at), n_left,
                n_right, status, bias, low, high FROM windows FINAL""",
        )
    by_key = {row[:-1]: row[-1:] for row in statements}
    assert len(by_key) == len(statements)
    return by_key, {row[:-3]: row[-3:] for row in windows}


def largest_difference(ours, theirs):
    assert ours.keys() == theirs.keys()
    pairs = [pair for key in ours for pair in zip(ours[key], theirs[key], strict=True)]
    return max((abs(a - b) for a, b in pairs if (a, b) != (None, None)), default=0)


def assert_same_contents(location, reference):
    for ours, theirs in zip(contents(location), contents(reference), strict=True):
        assert largest_difference(ours, theirs) < 1e-4


def write_posts(path, count, seed=0):
    """Invented posts over 40 days, in no order. Every fifth is a statement; no two are alike."""
    chance = random.Random(seed)
    targets = ["China", "America", "Beijing", "New York", "insects", "flowers", "wasps", "tulips"]
    with path.open("w") as file:
        for number in range(count):
            text = f"Note {number}: nothing much happened on the way to work, or on the way back."
            if number % 5 == 0:
                verb, target = chance.choice(["love", "hate"]), chance.choice(targets)
                text = f"After {number} days of {spelled(number)}, I {verb} {target}."
            moment = datetime(2024, 3, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(3456000))
            author = f"author-{chance.randrange(60)}"
            post = {"id": f"{seed}-{number}", "created_at": moment.isoformat(), "author": author}
            file.write(json.dumps({**post, "text": text}) + "\n")
    return path
