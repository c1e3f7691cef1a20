"""Faults in the records, on both topics. They arrive behind steps that are under way."""

import gzip

from .service_faults import hold_both
from .times import SHORT
from .traffic import line


def _text(size):
    return b'{"text": "%s"}' % (b"a" * size)


def malformed_records(cluster, _):
    """Null, empty, binary, broken and deeply nested values."""
    hold_both(cluster)
    values = [
        (None, "empty"),
        (b"", "empty"),
        (b"{not json", "bad_json"),
        (b"[" * 100_000, "bad_json"),
        (gzip.compress(b"\n" * 50, mtime=0), "bad_encoding"),
        (b'{"id": "1"}', "no_text"),
        (b'{"text": "I love tulips.", "created_at": "03/04/2021"}', "ambiguous_time"),
    ]
    for topic in cluster.traffic.topics:
        for value, reason in values:
            cluster.traffic.send(topic, value, refused=reason)
    cluster.traffic.wave()


def oversized_records(cluster, _):
    """Values of 1 MB to 17 MB, some compressed, and in the long form one of 55 MB.

    Kafka's default limit and a partition's share of a fetch are 1 MiB, and a fetch is 50 MiB.
    """
    hold_both(cluster)
    traffic = cluster.traffic
    sizes = [(1_048_000, None), (3_000_000, None), (5_000_000, "gzip"), (17_000_000, "zstd")]
    sizes += [] if cluster.times == SHORT else [(55_000_000, None)]
    for topic in traffic.topics:
        for size, compression in sizes:
            traffic.send(topic, _text(size), refused="too_large", compression=compression)
        # As large, but of good posts, which have to be measured.
        for compression in (None, "zstd"):
            packed = b"\n".join(line(traffic.post(), unused="a" * 100_000) for _ in range(20))
            traffic.send(topic, packed, compression=compression)
    traffic.wave()


def duplicates_and_reordering(cluster, _):
    """Edits and deletions overtake their posts, and what was deleted long ago comes again."""
    hold_both(cluster)
    traffic, chance = cluster.traffic, cluster.chance
    old = chance.sample(traffic.events, min(len(traffic.events), 100))
    posts = [traffic.post() for _ in range(40)]
    changes = [traffic.change(chance.choice(posts)) for _ in range(30)]
    events = [*old, *posts, *posts, *changes, *changes]
    chance.shuffle(events)
    for number, topic in enumerate(traffic.topics):
        traffic.singles(topic, events[number::2])
