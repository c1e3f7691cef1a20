"""Publishes posts to Kafka."""

from collections import deque
from collections.abc import Iterable
from contextlib import closing
from typing import Any

import msgspec
from kafka import KafkaProducer

from ..processors.records import Post
from .batches import batches
from .broker import POST_PARTITIONS, Admin, Broker

# Faust's cost is per record, so posts travel many to a record.
_RECORD_POSTS, _RECORD_BYTES = 200, 200_000
# The producer has no bound on its own memory.
_RECORDS_IN_FLIGHT = 64


def publish(posts: Iterable[Post], broker: Broker) -> None:
    """Returns once the broker has confirmed every post."""
    with closing(Admin(broker)) as admin:
        admin.create_topics({broker.topic: POST_PARTITIONS})
    with broker.errors():
        producer = KafkaProducer(bootstrap_servers=list(broker.servers), acks="all")
    in_flight: deque[Any] = deque()
    try:
        lines = map(msgspec.json.encode, posts)
        for record in batches(lines, _RECORD_POSTS, _RECORD_BYTES, len):
            with broker.errors():
                in_flight.append(producer.send(broker.topic, b"\n".join(record)))
                if len(in_flight) > _RECORDS_IN_FLIGHT:
                    in_flight.popleft().get()
        with broker.errors():
            for receipt in in_flight:
                receipt.get()
    finally:
        producer.close(timeout=5)
