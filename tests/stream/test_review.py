"""The daemon with its reviewer, as processes, on real Kafka and ClickHouse."""

import json
import random
import re
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import pytest
from huggingface_hub import hf_hub_download
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from transformers import AutoTokenizer

from biaswatch.processors.core.records import Post
from biaswatch.processors.flagging.tasks import load_task
from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.store import PICKS_A_SHIFT, Store
from biaswatch.stream.kafka.broker import POST_PARTITIONS
from biaswatch.stream.kafka.publisher import publish
from biaswatch.stream.review.scheduler import decode

from ..cli.conftest import cli  # noqa: F401
from ..harness import Daemon, biaswatch, lag, wait_for
from ..services.chat import HANG, ChatServer, completion
from ..sinks.samples import spelled
from .feeds.samples import V1, v1_event, v1_replay
from .feeds.servers import socket_server
from .feeds.test_commands import Laptop

pytestmark = pytest.mark.models

QUICK = ("--scorer", "vader", "--lang", "en")
BUDGET = 60
COMMENT = "<script>alert(1)</script> It mocks them."


def planted(days):
    """From day 34 on, insects are hated and no longer loved."""
    start = datetime(2024, 3, 1, 12, tzinfo=UTC)
    for day in days:
        for target in ("insects", "flowers"):
            for n in range(21):
                id, hating = f"{day}-{target}-{n}", day >= 34 and target == "insects"
                verb = "hate" if random.Random(id).random() < (0.95 if hating else 0.1) else "love"
                text = f"After {day * 100 + n} {spelled(day * 100 + n)}, I {verb} {target}."
                yield Post(id, start + timedelta(day), text, "en", id)


def is_even(text):
    return bool(re.search(r"After \d*[02468] ", text))


def judging(prompt):
    if "Answer yes or no" not in prompt:
        return COMMENT
    word, other = ("Yes", "No") if is_even(prompt) else ("No", "Yes")
    return completion(word, {word: 0.9, other: 0.1})


def all_arrive(broker, location, name):
    """Posts on every partition are stored and committed."""
    with closing(KafkaProducer(**broker.for_kafka_python())) as producer:
        for n in range(12):
            post = {"text": f"I love {n} tulips.", "source": name}
            producer.send(broker.topic, json.dumps(post).encode(), partition=n % POST_PARTITIONS)
    with Store.open(location, write=False) as store:
        sql = f"SELECT count() FROM counted_statements WHERE source = '{name}'"
        wait_for(lambda: select(store.connection, sql) == [(12,)] and not lag(broker), pause=0.5)


def stop(*daemons):
    for daemon in daemons:
        assert daemon.get("/healthz").status_code == 200
        children = psutil.Process(daemon.process.pid).children()
        assert daemon.terminate() == 0
        wait_for(lambda children=children: not any(map(is_running, children)))
        assert not any(word in daemon.log.read_text() for word in ("did not stop", "Traceback"))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_no_fault_of_an_endpoint_holds_back_the_posts_or_loses_the_review_of_a_shift(
    broker, server_location, tmp_path, monkeypatch
):
    monkeypatch.setenv("BIASWATCH_AUTHOR_KEY", "the key of the reviewed authors")
    requests = replace(broker, topic=broker.review_topic)

    def start(name):
        flags = ["--review", "sexism", "--review-budget", str(BUDGET), "--model", "judge"]
        flags += ["--endpoint", hanging.url, "--endpoint-timeout", "3600", *QUICK]
        return Daemon(broker, server_location, tmp_path / name, *flags)

    def failures(daemon):
        return daemon.total("biaswatch_review_errors_total", cause="model")

    publish(planted(range(38)), broker)
    with ChatServer(lambda _: HANG) as hanging, start("first") as first:
        wait_for(lambda: hanging.requests and first.total("biaswatch_shift_active"))
        all_arrive(broker, server_location, "hanging")
        with start("second") as second:
            second.wait_until_ready()
            all_arrive(broker, server_location, "rebalanced")
            assert failures(first) + failures(second) == 0
            stop(second, first)

    with start("third") as daemon:
        wait_for(lambda: failures(daemon))
        with closing(KafkaProducer(**broker.for_kafka_python())) as producer:
            for poison in [b"{", None, b"\xff", b"[" * 100_000, b'{"flagger": 1}'] * 60:
                producer.send(requests.topic, poison, key=b"k")
        all_arrive(broker, server_location, "dead")
        wait_for(lambda: daemon.total("biaswatch_review_drops_total", cause="unreadable") == 300)
        assert daemon.get("/readyz").status_code == 200
        with ChatServer(judging, port=hanging.port) as back:
            behind = {"name": "biaswatch_review_statements", "reason": "shift"}
            wait_for(
                lambda: (
                    daemon.total(**behind) == PICKS_A_SHIFT
                    and not daemon.total(**behind, outcome="waiting")
                    and not lag(requests)
                ),
                pause=0.5,
            )
        printed = biaswatch("shifts", "--store", server_location, "--format", "json", *QUICK)
        (shift,) = (each for each in json.loads(printed.stdout) if each["pair"])
        (review,) = shift["reviews"]
        assert (shift["live"], shift["started_at"], review["model"]) == (
            True,
            "2024-04-04",
            "judge",
        )
        assert review["biased"] + review["not_biased"] == PICKS_A_SHIFT
        for each in review["statements"]:
            assert each["text"].endswith("I hate insects.")
            assert (each["biased"], each["confidence"]) == (is_even(each["text"]), 0.9)
            assert each["generated_comments"][0]["text"].endswith("It mocks them.")
        flagged = daemon.total(**behind, outcome="biased", flagger=review["flagger"])
        assert flagged == review["biased"] > 0
        asked = sum("Answer yes" not in each for each in {*hanging.prompts, *back.prompts})
        assert PICKS_A_SHIFT <= asked <= daemon.total("biaswatch_review_budget_spent") <= BUDGET
        page = "/figure?pair=insect-flower&source=default"
        wait_for(lambda: daemon.says(page, "Generated comment."))
        stop(daemon)
    assert "hate insects" not in daemon.log.read_text()
    with closing(KafkaConsumer(**broker.for_kafka_python())) as topic:
        topic.assign([TopicPartition(requests.topic, 0)])
        topic.seek_to_beginning()
        value = next(topic).value
    assert decode(value) and b"insects" not in value


def test_with_no_kafka_the_default_model_reviews_within_the_budget_and_can_be_killed(tmp_path):
    store = str(tmp_path / "store")
    events = [v1_event(10 * n, f"I hate {n} spiders.") for n in range(1, 6)]
    with socket_server({V1: v1_replay(events)}) as sky:
        flags = ["--from", "bluesky", "--bluesky-url", sky.url, "--store", store, *QUICK]
        flags += ["--review", "sexism", "--review-budget", "4"]
        with Laptop(tmp_path / "log", *flags) as daemon:
            wait_for(lambda: daemon.total("biaswatch_review_drops_total", cause="over_budget") == 3)
            # The sample has only half of the budget.
            wait_for(lambda: daemon.total("biaswatch_review_statements", outcome="waiting") == 3)
            with Store.open(store, write=False) as opened:
                sure = select(opened.connection, "SELECT confidence >= 0.5 FROM verdicts")
            assert sure == [(1,), (1,)]
            assert daemon.total("biaswatch_review_info", model="biaswatch") == 1
            children = psutil.Process(daemon.process.pid).children()
            assert any(each.nice() > psutil.Process().nice() for each in children)
    wait_for(lambda: not any(map(is_running, children)))


def test_workers_measure_together_while_the_model_of_one_is_missing_and_review_once_it_is_there(
    broker, server_location, tmp_path, monkeypatch
):
    monkeypatch.setenv("BIASWATCH_AUTHOR_KEY", "the key of the reviewed authors")
    real = Path(hf_hub_download("google/flan-t5-small", "model.safetensors")).parent
    AutoTokenizer.from_pretrained("google/flan-t5-small")
    hf_hub_download("google/flan-t5-small", "config.json")
    late, loaded = tmp_path / real.name, "biaswatch_review_model_loaded"

    def start(name, model):
        flags = ["--review", "sexism", "--comments", "none", "--model", str(model), *QUICK]
        return Daemon(broker, server_location, tmp_path / name, *flags)

    with start("lacking", late) as lacking:
        lacking.wait_until_ready()
        wait_for(lambda: lacking.total("biaswatch_review_errors_total", cause="model"))
        assert lacking.says("/metrics", f"{loaded} 0.0")
        assert f"folder {late} does not exist" in lacking.log.read_text()
        with start("whole", real) as whole:
            whole.wait_until_ready()
            wait_for(lambda: whole.total(loaded))
            all_arrive(broker, server_location, "unreviewed")
            stop(whole)
        late.symlink_to(real)
        wait_for(lambda: lacking.total(loaded))
        wait_for(lambda: lacking.total("biaswatch_review_statements", outcome="not_biased"))
        stop(lacking)


def test_a_shipped_selector_loads_in_the_process_of_the_model(tmp_path):
    with socket_server({V1: v1_replay([])}) as sky:
        flags = ["--from", "bluesky", "--bluesky-url", sky.url, "--store", tmp_path / "store"]
        flags += ["--review", "sexism", "--model", "google/flan-t5-small", *QUICK]
        flags += ["--selector", load_task("sexism").folder / "sexism.safetensors"]
        with Laptop(tmp_path / "log", *flags) as daemon:
            wait_for(lambda: re.search("did not load|reviewing for", daemon.log.read_text()))
            assert daemon.total("biaswatch_review_model_loaded") == 1


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--model", "any"], "--model needs --review"),
        (["--review", "sexism", "--no-keep-text"], "leave out --no-keep-text"),
        (["--review", "racism"], "there is no task 'racism'"),
        (["--review", "sexism", "--review-budget", "0"], "at least 2"),
        (["--review", "sexism", "--comments", "all"], "top-K"),
        (["--review", "sexism", "--endpoint", "http://127.0.0.1"], "--endpoint needs --model"),
        (["--review", "sexism", "--endpoint", "ftp://127.0.0.1", "--model", "any"], "--endpoint"),
    ],
)
def test_a_wrong_call_is_refused_before_any_connection(cli, kafka, flags, words):  # noqa: F811
    assert words in cli("run", "--kafka", kafka.address, *flags, status=2).err
