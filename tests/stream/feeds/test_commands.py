import json
import os
import signal
import subprocess
import threading
import time
from contextlib import closing
from datetime import datetime

import pytest
from kafka import KafkaConsumer, TopicPartition

from biaswatch.app.feed import build_feed
from biaswatch.app.settings import load_settings
from biaswatch.processors.core.errors import UsageError
from biaswatch.stream.feeds.bluesky import Bluesky
from biaswatch.stream.feeds.x import X
from biaswatch.stream.kafka.broker import POST_PARTITIONS

from ...forked import Forked
from ...harness import COMMAND, Daemon, biaswatch, contents, kafka_flags, wait_for
from ...services import free_port
from .driver import follow
from .samples import (
    FILTERED,
    PUBLIC,
    TOKEN,
    V1,
    disabled,
    moment,
    sse,
    toot,
    tweet,
    v1_event,
    v1_replay,
)
from .servers import SILENCE, answer, http_server, socket_server, stream


def feed_from(name, **settings):
    return build_feed(load_settings(settings, {}), name)


def test_the_default_servers_are_the_official_ones():
    assert feed_from("bluesky").address == "wss://jetstream.us-east.bsky.network"
    assert feed_from("x", x_token=TOKEN).address == f"https://api.x.com{FILTERED}"


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("x", {}, "BIASWATCH_X_TOKEN"),
        ("x", {"x_token": TOKEN, "x_url": "http://x.example"}, "unencrypted"),
        ("bluesky", {"bluesky_url": "sky.example/subscribe?compress=true"}, "compress"),
        ("mastodon", {"mastodon_token": TOKEN}, "`mastodon_url`"),
        ("mastodon", {"mastodon_url": "toots.example"}, "BIASWATCH_MASTODON_TOKEN"),
        ("mastodon", {"mastodon_url": f"toots.example?access_token={TOKEN}"}, "must not hold"),
        (
            "mastodon",
            {"mastodon_url": "toots.example/api/v1/streaming/direct", "mastodon_token": TOKEN},
            "public stream",
        ),
    ],
)
def test_wrong_settings_are_named_before_any_connection(name, settings, words):
    with pytest.raises(UsageError, match=words) as raised:
        feed_from(name, **settings)
    assert TOKEN not in str(raised.value)


def test_loopback_is_reached_without_the_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "ws_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    with (
        http_server({FILTERED: [stream(tweet(1))]}) as web,
        socket_server({V1: [stream(v1_event(2))]}) as sockets,
    ):
        runs = [follow(X(web.url, TOKEN), 1), follow(Bluesky(sockets.url + V1), 1)]
    assert [(run.numbers, run.waits) for run in runs] == [([1], []), ([2], [])]


def published(broker):
    partitions = [TopicPartition(broker.topic, number) for number in range(POST_PARTITIONS)]
    with closing(KafkaConsumer(bootstrap_servers=list(broker.servers))) as consumer:
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        count = sum(consumer.end_offsets(partitions).values())
        values = [next(consumer).value for _ in range(count)]
    return [json.loads(line) for value in values for line in value.splitlines()]


def test_feed_publishes_to_kafka_and_resumes_for_each_topic_by_itself(broker):
    events = [v1_event(1), v1_event(2), v1_event(3, deletes=1), v1_event(4)]
    with socket_server({V1: v1_replay(events)}) as server:
        call = ["feed", "bluesky", "--bluesky-url", server.url, *kafka_flags(broker), "--json"]
        assert json.loads(biaswatch(*call, "--max-posts", 2).stdout)["posts"] == 2
        with subprocess.Popen([*COMMAND, *call], stdout=subprocess.PIPE) as process:
            try:
                records = wait_for(lambda: len(found := published(broker)) >= 4 and found)
            finally:
                process.send_signal(signal.SIGTERM)
            counts = json.loads(process.communicate(timeout=60)[0])
        biaswatch(*call, "--max-posts", 1, "--topic", f"{broker.topic}-other")
    assert process.returncode == 0
    assert counts == {"read": 2, "posts": 1, "skipped": 1, "refused": 0, "deletions": 1, "gaps": 0}
    kinds = sorted(record.get("text") or record["record"] for record in records)
    assert kinds == ["deletion", "post 1", "post 2", "post 4"]
    assert server.asked("cursor")[-1] is None


class Laptop(Daemon):
    def __init__(self, log, *flags):
        self.address, self.log = f"127.0.0.1:{free_port()}", log
        log.touch()
        env = os.environ | {"BIASWATCH_MASTODON_TOKEN": TOKEN}
        self.process = Forked(["run", *flags, "--listen", self.address], log, env=env)


@pytest.mark.models
def test_a_capture_that_dies_is_noticed_and_leaves_a_gap_and_not_a_calm(tmp_path):
    dies, returns = threading.Event(), threading.Event()
    before = [toot(1, "I love tulips."), toot(2, "I hate wasps."), sse("update", "{"), dies.wait]
    after = [sse("delete", "2"), toot(3, "I love roses."), SILENCE]

    def public(_):
        if not dies.is_set():
            return stream(*before)
        return stream(*after) if returns.is_set() else answer(503)

    store, log = str(tmp_path / "store"), tmp_path / "log"
    with (
        http_server({PUBLIC: public}) as toots,
        socket_server({V1: v1_replay([v1_event(1, "I hate spiders.")])}) as sky,
    ):
        flags = ["--from", "mastodon", "--mastodon-url", toots.url, "--store", store]
        flags += [
            "--from",
            "bluesky",
            "--bluesky-url",
            sky.url,
            "--scorer",
            "vader",
            "--lang",
            "en",
        ]
        with Laptop(log, *flags) as daemon:
            daemon.wait_until_ready()
            wait_for(lambda: daemon.total("biaswatch_posts_total") == 3)
            assert daemon.total("biaswatch_refusals_total", reason="bad_json") == 1
            dies.set()
            wait_for(lambda: daemon.says("/readyz", "the mastodon feed is not connected"))
            assert daemon.get("/healthz").status_code == 200
            returns.set()
            wait_for(lambda: daemon.total("biaswatch_posts_total") == 4)
            assert daemon.terminate() == 0
    statements, windows = contents(store)
    assert sorted((key[0], key[-1]) for key in statements) == [
        ("bluesky", "I hate spiders."),
        ("mastodon", "I love roses."),
        ("mastodon", "I love tulips."),
    ]
    assert max(key[4] for key in windows) >= moment(3).timestamp()
    gaps = json.loads(biaswatch("gaps", "--store", store, "--format", "json").stdout)
    (gap,) = gaps
    assert gap["source"] == "mastodon"
    assert datetime.fromisoformat(gap["started_at"]) <= datetime.fromisoformat(gap["ended_at"])
    assert len(list((tmp_path / "store" / "cursors").glob("*.json"))) == 2
    assert TOKEN not in log.read_text() and "Traceback" not in log.read_text()


def test_a_server_that_sends_only_deletions_reaches_the_metrics_and_kafka(tmp_path, broker):
    def deletions(_):
        return stream(*[sse("delete", "1"), lambda: time.sleep(0.5)] * 240)

    store, log = str(tmp_path / "store"), tmp_path / "log"
    with http_server({"/api/v2/instance": disabled(), PUBLIC: deletions}) as server:
        url = ["--mastodon-url", server.url]
        flags = ["--from", "mastodon", *url, "--store", store, "--scorer", "vader", "--lang", "en"]
        call = [*COMMAND, "feed", "mastodon", *url, *kafka_flags(broker)]
        environment = os.environ | {"BIASWATCH_MASTODON_TOKEN": TOKEN}
        with Laptop(log, *flags) as daemon, subprocess.Popen(call, env=environment) as feed:
            try:
                wait_for(lambda: daemon.says("/readyz", "the mastodon feed brings no posts"))
                metric = "biaswatch_source_no_posts_since_timestamp_seconds"
                wait_for(lambda: daemon.total(metric, source="mastodon"))
                sent = wait_for(lambda: [r for r in published(broker) if r["record"] == "gap"])
            finally:
                feed.terminate()
            assert daemon.terminate() == 0
    (stored,) = json.loads(biaswatch("gaps", "--store", store, "--format", "json").stdout)
    reason = "connected, but no posts came: the server has disabled its live feeds"
    assert stored["reason"] == sent[0]["reason"] == reason
    assert reason in log.read_text()
