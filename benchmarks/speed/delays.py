"""How long a post takes from Kafka to /metrics, under a steady load."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import cycle, islice
from random import Random

import numpy as np
from kafka import KafkaProducer

from biaswatch.processors.core.records import Post
from biaswatch.stream.kafka.broker import POST_PARTITIONS
from biaswatch.stream.kafka.publisher import publish
from tests.harness import Daemon, wait_for

from .corpora import Corpus, line
from .streams import HOUR, Stack

_PROBES, _PROBE_SECONDS = 300, 0.1
_SAMPLE = 12_000


def compared(services: Stack, corpus: Corpus, *flags: str) -> Iterator[tuple[str, str]]:
    """Both kinds of store get the same posts, at half of what a worker on a server can take."""
    posts = Random(0).sample(corpus.posts, min(len(corpus.posts), 5 * _SAMPLE))
    rate, slowest = _full_load(services, posts[:_SAMPLE], *flags) / 2, []
    for kind, embedded in (("server", False), ("embedded", True)):
        half, most = np.percentile(delays(services, posts, rate, embedded, *flags), [50, 99])
        slowest.append(most)
        said = f"median {half:.1f} s, and 99% within {most:.1f} s, at {rate:,.0f} posts/s"
        yield f"delay at half load, {kind}", said
    yield "its 99th percentile, embedded against server", f"{slowest[1] / slowest[0]:.1f} times"


def _full_load(services: Stack, posts: list[Post], *flags: str) -> float:
    """In posts a second, from the first stored batch on."""
    publish(posts, broker := services.broker())
    with services.worker(broker, *flags) as worker:
        first = wait_for(lambda: worker.total("biaswatch_posts_total"), HOUR, 0.2)
        started = time.monotonic()
        wait_for(lambda: worker.total("biaswatch_posts_total") >= len(posts), HOUR, 0.3)
        return (len(posts) - first) / (time.monotonic() - started)


def delays(
    services: Stack, sample: list[Post], rate: float, embedded: bool, *flags: str
) -> list[float]:
    """Until a post counts in a window of /metrics. Each record ends in a post that is watched.

    A partition keeps its order, so with a source for each, a count tells which posts have arrived.
    """
    broker, posts = services.broker(), cycle(sample)
    sent: list[float] = []
    seen: dict[int, float] = {}

    def send(producer: KafkaProducer) -> None:
        started = time.monotonic()
        for number in range(_PROBES):
            time.sleep(max(started + number * _PROBE_SECONDS - time.monotonic(), 0))
            now, partition = datetime.now(UTC), number % POST_PARTITIONS
            some = [replace(p, created_at=now) for p in islice(posts, int(rate * _PROBE_SECONDS))]
            text = f"After {number} days, I love tulips."
            some.append(Post(str(number), now, text, "en", None, f"probe-{partition}"))
            sent.append(time.monotonic())
            producer.send(broker.topic, b"\n".join(map(line, some)), partition=partition)

    def all_seen(worker: Daemon) -> bool:
        watched = {"window": "1h", "pair": "insect-flower", "kind": "implicit", "side": "right"}
        for each in worker.samples("biaswatch_window_statements", **watched):
            if (partition := each.labels["source"].removeprefix("probe-")).isdecimal():
                for place in range(int(each.value)):
                    seen.setdefault(int(partition) + place * POST_PARTITIONS, time.monotonic())
        return len(seen) == _PROBES

    with (
        services.worker(broker, *flags, embedded=embedded) as worker,
        closing(KafkaProducer(**broker.for_kafka_python())) as producer,
        ThreadPoolExecutor() as pool,
    ):
        worker.wait_until_ready()
        sending = pool.submit(send, producer)
        wait_for(lambda: all_seen(worker), HOUR, 0.3)
        sending.result()
    return [seen[number] - at for number, at in enumerate(sent)]
