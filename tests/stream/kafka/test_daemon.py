"""The daemon as a process, on real Kafka and ClickHouse. tests/faults disturbs it."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import psutil
import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from biaswatch.processors.core.records import Deletion, Gap, Post
from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.store import Store
from biaswatch.stream.kafka.broker import Admin, Broker
from biaswatch.stream.kafka.daemon import prepare_topics
from biaswatch.stream.kafka.publisher import publish

from ...harness import (
    Daemon,
    assert_same_contents,
    biaswatch,
    contents,
    kafka_flags,
    lag,
    largest_difference,
    wait_for,
    write_posts,
)

POSTS = 4000
QUICK = ("--scorer", "vader", "--lang", "en")


@pytest.fixture
def start(broker, tmp_path):
    return lambda location, *flags: Daemon(broker, location, tmp_path / "daemon.log", *flags)


def test_history_outlasts_sigkill_and_equals_the_backfill(broker, start, tmp_path):
    archive, store = write_posts(tmp_path / "posts.jsonl", POSTS), str(tmp_path / "store")
    biaswatch("backfill", archive, "--store", tmp_path / "undisturbed", *QUICK)
    biaswatch("feed", archive, "--backfill", *kafka_flags(broker))
    publish([Post("now", datetime.now(UTC), "I love tulips.", source="live")], broker)
    with start(store, *QUICK) as daemon:
        # Leaving the block sends SIGKILL.
        wait_for(lambda: daemon.total("biaswatch_statements_total"), pause=0.02)
    with start(store, *QUICK) as daemon:
        daemon.wait_until_done()
        live = daemon.samples("biaswatch_source_last_live_post_timestamp_seconds")
        assert [sample.labels for sample in live] == [{"source": "live"}]
        for gauge in ("kafka_up", "store_writable", "worker_owner"):
            assert daemon.total(f"biaswatch_{gauge}") == 1
        # This reads through the daemon that holds the store.
        stored = contents(store)
        assert daemon.terminate() == 0
    assert len(stored[0]) == POSTS // 5 + 1
    for ours, theirs in zip(stored, contents(str(tmp_path / "undisturbed")), strict=True):
        history = {key: value for key, value in ours.items() if key[0] != "live"}
        assert largest_difference(history, theirs) < 1e-4
    assert "error" not in daemon.log.read_text()


@pytest.fixture(scope="module")
def running(kafka, tmp_path_factory):
    """One daemon for several tests, each with a source of its own. The last one ends it."""
    broker = Broker((kafka.address,), "one-daemon-posts", "one-daemon")
    folder = tmp_path_factory.mktemp("daemon")
    with Daemon(broker, str(folder / "store"), folder / "log", *QUICK) as daemon:
        daemon.wait_until_ready()
        yield broker, daemon, str(folder / "store")


def test_a_dead_letter_holds_the_bytes_and_the_stream_goes_on(running):
    broker, daemon, store = running
    source = 'a"b\\c{d}'

    def post(id, indent=None, **more):
        record = {"id": id, "text": "I love tulips.", "source": source, **more}
        return json.dumps(record, indent=indent).encode()

    late, big = post("x", created_at="3/4/2021"), post("big", text="a" * 950_000)
    values = [b"{not json", None, big, b"\n".join([post("packed-1"), late, post("packed-2")])]
    values += [post("odd", text="I love tulips \ud83d"), post("pretty", indent=2)]
    with closing(KafkaProducer(**broker.for_kafka_python())) as producer:
        for value in values:
            producer.send(broker.topic, value, key=b"\xff", partition=0).get()
    wait_for(lambda: daemon.total("biaswatch_posts_total", source=source) == 4)
    wait_for(lambda: daemon.total("biaswatch_refusals_total") == 4)
    stored = {key[2] for key in contents(store)[0] if key[0] == source}
    assert stored == {"packed-1", "packed-2", "odd", "pretty"}
    with closing(KafkaConsumer(**broker.for_kafka_python())) as dead:
        dead.assign([TopicPartition(broker.dead_letter_topic, 0)])
        dead.seek_to_beginning()
        letters = [next(dead) for _ in range(4)]
    assert [(each.key, each.value) for each in letters] == [
        (b"bad_json", b"{not json"),
        (b"empty", None),
        (b"too_large", big[:900_000]),
        (b"ambiguous_time", late),
    ]
    assert int(dict(letters[2].headers)["truncated_from"]) == len(big)
    assert dict(letters[3].headers)["line"] == b"2"
    assert b"3/4/2021" in dict(letters[3].headers)["detail"]


def test_review_is_off_unless_it_is_asked_for(running):
    broker, daemon, _ = running
    with closing(KafkaConsumer(**broker.for_kafka_python())) as consumer:
        assert broker.review_topic not in consumer.topics() > {broker.topic}
    assert "biaswatch_review" not in daemon.get("/metrics").text
    process = psutil.Process(daemon.process.pid)
    assert not process.children()
    assert not any("libtorch" in each.path for each in process.memory_maps())


def test_transactional_producers_leave_no_lag_on_either_topic(running):
    broker, daemon, _ = running
    settings = {"transactional_id": broker.group, "compression_type": "zstd"}
    with closing(KafkaProducer(**broker.for_kafka_python(), **settings)) as producer:
        producer.init_transactions()
        for number, topic in enumerate([broker.topic, broker.history.topic] * 2):
            producer.begin_transaction()
            value = b'{"text": "I love %d tulips.", "source": "paid"}' % number
            producer.send(topic, value, partition=0)
            producer.commit_transaction()
    wait_for(lambda: daemon.total("biaswatch_statements_total", source="paid") == 4)
    wait_for(lambda: lag(broker) + lag(broker.history) == 0, pause=0.5)


def test_deletions_and_forgetting_outlast_a_replay_and_are_erased_at_the_end(running):
    broker, daemon, store = running
    now = datetime.now(UTC).replace(microsecond=0)
    posts = [Post(id, now, "I love tulips.", author=id) for id in "abcde"]
    edit = replace(posts[1], text="Never mind.", edited_at=now)
    publish([Deletion("default", "a"), *posts, edit, Gap("default", now, now, "why")], broker)
    wait_for(lambda: daemon.total("biaswatch_window_statements", window="1h") == 3)
    biaswatch("forget", "--post", "c", "--author", "d", "--source", "default", "--store", store)
    publish(posts, broker)
    wait_for(lambda: daemon.total("biaswatch_posts_total", source="default") == 11)
    daemon.wait_until_done()
    assert daemon.total("biaswatch_window_statements", window="1h") == 1
    assert daemon.terminate() == 0
    with Store.open(store, write=False) as opened:
        sql = "SELECT DISTINCT post_id FROM statements WHERE source = 'default'"
        assert select(opened.connection, sql) == [("e",)]
    assert "gaps in the feed of 'default'" in biaswatch("bias", "--store", store, *QUICK).stderr
    gaps = json.loads(biaswatch("gaps", "--format", "json", "--store", store).stdout)
    assert gaps[0]["reason"] == "why"


def test_real_tweets_give_the_same_result_by_stream_and_by_backfill(
    research_data, broker, server_location, start, tmp_path
):
    files = sorted((research_data / "corpora" / "congress").iterdir())[:4]
    biaswatch("feed", *files, "--live", *kafka_flags(broker))
    with start(server_location) as daemon:
        daemon.wait_until_done()
    biaswatch("backfill", *files, "--store", tmp_path / "store")
    assert_same_contents(server_location, str(tmp_path / "store"))


def test_topics_that_exist_are_left_as_they_are(broker):
    with closing(Admin(broker)) as admin:
        admin.create_topics({broker.topic: 2})
        prepare_topics(broker)
        assert wait_for(admin.lag) == {(broker.topic, 0): 0, (broker.topic, 1): 0}
