"""What `feed` sends as history, and what as live posts. tests/alerts shows which raise alerts."""

from pathlib import Path

import pytest

from biaswatch.stream.kafka.daemon import prepare_topics

from ..harness import biaswatch, kafka_flags, lag


def test_a_file_is_history_unless_it_is_fed_as_live(broker):
    prepare_topics(broker)
    Path("posts.jsonl").write_text('{"text": "I love tulips.", "created_at": "2024-03-01"}\n')
    feed = ("feed", "posts.jsonl", *kafka_flags(broker))
    assert "sent as history" in biaswatch(*feed).stderr
    assert (lag(broker), lag(broker.history)) == (0, 1)
    assert "count as live" in biaswatch(*feed, "--live").stderr
    assert (lag(broker), lag(broker.history)) == (1, 1)


def test_standard_input_is_history_too(broker):
    prepare_topics(broker)
    biaswatch("feed", "-", *kafka_flags(broker), input='{"text": "I love tulips."}\n')
    assert (lag(broker), lag(broker.history)) == (0, 1)


@pytest.mark.slow
def test_a_live_feed_cannot_be_sent_as_history():
    assert "are for files" in biaswatch("feed", "--from", "demo", "--backfill", status=2).stderr
