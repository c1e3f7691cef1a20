"""One worker on one core, with real Kafka and a ClickHouse server on the others."""

import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import psutil
from kafka import KafkaProducer

from biaswatch.processors.core.records import Post
from biaswatch.stream.kafka.broker import Broker
from biaswatch.stream.kafka.daemon import prepare_topics
from biaswatch.stream.kafka.publisher import publish
from tests.harness import Daemon, FreshDaemon, wait_for
from tests.services import ClickHouse, Kafka

from .backfills import peak_bytes
from .corpora import CORES, Corpus, line, on_cores, shares

_STAGES = ("decode", "gate", "parse", "extract", "score", "store")
HOUR = 3600


@dataclass
class Stack:
    folder: Path
    kafka: Kafka
    clickhouse: ClickHouse

    def broker(self) -> Broker:
        name = f"bench{uuid.uuid4().hex[:8]}"
        prepare_topics(broker := Broker((self.kafka.address,), f"{name}-posts", name))
        return broker

    def worker(self, broker: Broker, *flags: str, embedded: bool = False) -> Daemon:
        store = str(self.folder / broker.group) if embedded else self.clickhouse.url(broker.group)
        with on_cores(CORES[:1]):
            return FreshDaemon(broker, store, self.folder / "log", *flags)


@contextmanager
def stack(folder: Path) -> Iterator[Stack]:
    with (
        on_cores(CORES[1:] or CORES),
        Kafka(folder / "kafka") as kafka,
        ClickHouse(folder / "clickhouse") as clickhouse,
    ):
        yield Stack(folder, kafka, clickhouse)


def drained(
    services: Stack, corpus: Corpus, packed: bool, backfill_seconds: float, *flags: str
) -> str:
    """A backlog of the whole corpus, from the worker's start until its windows hold it all."""
    broker, count = services.broker(), len(corpus.posts)
    if packed:
        publish(corpus.posts, broker)
    else:
        with closing(KafkaProducer(**broker.for_kafka_python(), linger_ms=20)) as producer:
            for post in corpus.posts:
                producer.send(broker.topic, line(post))
            producer.flush()
    started = time.monotonic()
    with services.worker(broker, *flags) as worker:
        worker.wait_until_ready()
        wait_for(lambda: worker.total("biaswatch_posts_total") >= count, HOUR, 1)
        worker.wait_until_done()
        seconds = time.monotonic() - started
        spent = {each: worker.total("biaswatch_stage_seconds_sum", stage=each) for each in _STAGES}
        peak = peak_bytes(psutil.Process(worker.process.pid))
    return (
        f"{count / seconds:,.0f} posts/s; {backfill_seconds / seconds:.0%} of the backfill; "
        f"{peak / 1e9:.2f} GB; {shares(spent, seconds)}"
    )


def memory(services: Stack, corpus: Corpus, count: int, *flags: str) -> str:
    broker, sizes = services.broker(), []
    publish(_repeated(corpus.posts, count), broker)
    with services.worker(broker, *flags) as worker:
        for part in (0.1, 0.25, 0.5, 0.75, 1):
            wait_for(lambda n=part * count: worker.total("biaswatch_posts_total") >= n, HOUR, 1)
            size = worker.total("process_resident_memory_bytes")
            sizes.append(f"{size / 1e9:.2f} GB after {part * count:,.0f}")
        peak = peak_bytes(psutil.Process(worker.process.pid))
    return f"{', '.join(sizes)}; peak {peak / 1e9:.2f} GB"


def _repeated(posts: Sequence[Post], count: int) -> Iterable[Post]:
    """With new ids, and a new word in every tenth text, for the caches and vocabularies to keep."""
    for number, post in enumerate(islice(cycle(posts), count)):
        text = f"x{number:x} {post.text}" if number % 10 == 0 else post.text
        yield replace(post, id=str(number), text=text)
