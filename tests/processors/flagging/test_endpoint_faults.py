import itertools
import threading
import time
from contextlib import closing

import pytest

from biaswatch.processors.core.errors import UsageError
from biaswatch.processors.flagging.endpoint.chat import ATTEMPTS, EndpointError
from biaswatch.processors.flagging.endpoint.client import Endpoint
from biaswatch.processors.flagging.model import Prompt

from ...harness import wait_for
from ...services import free_port
from ...services.chat import DRIP, DROP, HANG, ChatServer, Raw, refusal
from .endpoints import KEY, YES_NO, choices, prompts, serving  # noqa: F401

MALFORMED = [
    Raw(body=b"<html>Welcome</html>"),
    Raw(body=b'{"choices": [{"message": {"content": "Ye'),
    Raw(body=b'{"choices": [{"message": {"content": "\xff"}}]}'),
    Raw(body=b'{"x":' + b"[" * 100_000),
    Raw(body={"choices": []}),
    Raw(body={"choices": [{"message": {"content": 1}}]}),
    Raw(body={"error": "overloaded"}),
]


@pytest.mark.parametrize("fault", [refusal(500), refusal(429), DROP])
def test_a_passing_fault_is_retried(served, fault):
    server, model = served(first=[fault] * (ATTEMPTS - 1))
    assert choices(model, "a") == [0]
    assert len(server.requests) == ATTEMPTS


def test_a_rate_limit_leaves_no_prompt_unanswered_while_others_get_through(served):
    turns, tries = threading.Semaphore(0), itertools.count()

    def answer(prompt):
        if "unlucky" not in prompt:
            turns.acquire(timeout=60)
        elif next(tries) < 2 * ATTEMPTS:
            # The other slot has taken in a reply once it sends its next prompt.
            sent = len(server.requests)
            turns.release()
            wait_for(lambda: len(server.requests) > sent, pause=0.001)
            return refusal(429)
        else:
            turns.release(99)
        return "Yes"

    server, model = served(answer, concurrency=2, first=["Yes"])
    choices(model, "the first prompt goes alone")
    assert choices(model, "unlucky", *range(12)) == [0] * 13


def test_retry_after_is_waited_out(served):
    _, model = served(first=[refusal(429, Retry_After="0.1")])
    began = time.monotonic()
    assert choices(model, "a") == [0]
    assert time.monotonic() - began >= 0.1


def test_a_pause_of_hours_is_reported_and_not_waited_out(served):
    _, model = served(first=[refusal(429, Retry_After="7200")])
    with pytest.raises(EndpointError, match="7,200 s"):
        choices(model, "a")


@pytest.mark.parametrize("fault", [*MALFORMED, refusal(500, "bad"), refusal(400), refusal(403)])
def test_a_fault_of_one_prompt_leaves_only_that_one_undecided(served, fault):
    _, model = served(lambda prompt: fault if "bad" in prompt else "No")
    assert choices(model, "a", "bad", "b") == [1, None, 1]
    (alone,) = model.choose(prompts("bad"), YES_NO)
    assert alone.reason.startswith("the endpoint ")
    assert "bad" not in alone.reason
    assert model.write(prompts("bad"), 9)[0].text is None


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (refusal(401, f"Incorrect key: {KEY[:12]}***"), UsageError, "401; set BIASWATCH_ENDP"),
        (refusal(403), UsageError, "403; set BIASWATCH_ENDPOINT_KEY"),
        (refusal(404, "model 'tiny' not found"), UsageError, "not found.*`model` 'tiny'"),
        (Raw(404, b"<html>"), UsageError, "404; check `endpoint`"),
        (Raw(400, {"message": "Invalid model"}), UsageError, "Invalid model.*`model`"),
        (refusal(500, f"Bearer {KEY}\x1b[2J\nmore"), EndpointError, r"500 \('Bearer \[key\]"),
        (refusal(429), EndpointError, "quota"),
        (DROP, EndpointError, "broke off"),
    ],
)
def test_a_fault_of_the_endpoint_stops_the_call_soon(served, caplog, fault, kind, words):
    caplog.set_level("DEBUG", "biaswatch")
    server, model = served(lambda _: fault)
    with pytest.raises(kind, match=words) as raised:
        choices(model, *range(1000))
    assert len(server.requests) < 50
    assert str(raised.value).isprintable()
    assert KEY[:12] not in str(raised.value) + caplog.text
    server.answer = lambda _: "Yes"
    assert choices(model, "a") == [0]


def test_only_rubbish_is_not_retried_and_in_the_end_stops_the_call(served):
    server, model = served(lambda _: MALFORMED[0], most_malformed=15)
    assert choices(model, *range(10)) == [None] * 10
    assert len(server.requests) == 10
    with pytest.raises(EndpointError, match="other than a chat completion"):
        choices(model, *range(1000))
    assert len(server.requests) < 30


@pytest.mark.parametrize("fault", [HANG, DRIP], ids=["silent", "dripping"])
def test_a_request_has_a_deadline(served, fault):
    server, model = served(lambda _: fault, timeout=0.1)
    with pytest.raises(EndpointError, match=r"no reply within 0\.1 s.*`endpoint_timeout`"):
        choices(model, *range(1000))
    assert len(server.requests) < 20


def test_a_redirect_is_not_followed(served):
    with ChatServer() as other:
        _, model = served(lambda _: refusal(307, Location=f"{other.url}/chat/completions"))
        with pytest.raises(UsageError, match="redirect"):
            choices(model, "a")
    assert other.requests == []


def test_a_dead_endpoint_is_an_error_and_can_come_back():
    port = free_port()
    with closing(Endpoint(f"http://127.0.0.1:{port}", "tiny", backoff=0.001)) as model:
        with pytest.raises(EndpointError, match="cannot be reached"):
            choices(model, *range(1000))
        with ChatServer(port=port) as server:
            assert choices(model, "a") == [0]
    assert "Authorization" not in server.requests[-1]["headers"]


def test_many_posts_that_are_turned_away_do_not_stop_an_endpoint_that_works(served):
    """A resumed run asks about just those."""
    _, model = served(lambda prompt: MALFORMED[0] if "Post" in prompt else "Yes", most_malformed=5)
    assert choices(model, *range(20)) == [None] * 20


def test_a_server_that_is_in_time_only_for_the_short_question_stops_the_call(served):
    server, model = served(lambda p: HANG if "Post" in p else "Yes", timeout=0.2, concurrency=20)
    model.write([Prompt("", "The first prompt goes alone.", "")], 9)
    with pytest.raises(EndpointError, match="`endpoint_timeout`"):
        choices(model, *range(1000))
    assert len(server.requests) < 200
