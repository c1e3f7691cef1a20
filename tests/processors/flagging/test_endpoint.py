import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from biaswatch.processors.core.errors import BiaswatchError, UsageError
from biaswatch.processors.flagging.endpoint import chat
from biaswatch.processors.flagging.endpoint.address import Address
from biaswatch.processors.flagging.endpoint.client import MOST_TEXT_BYTES, MOST_UNFINISHED, Endpoint
from biaswatch.processors.flagging.model import FAILED_CALL, ModelClosedError

from ...harness import wait_for
from ...services.chat import HANG, ChatServer, completion, refusal
from .endpoints import KEY, YES_NO, choices, prompts, serving  # noqa: F401

FIELDS = {"stream", "temperature", "max_tokens", "logprobs"}
SPENT = FAILED_CALL + "was not asked, since the budget is spent"


def thinker(server, needs, cut=None, limit=10**6):
    """Gives the reply `cut` unless it has room for `needs` tokens, and refuses over `limit`."""

    def answer(prompt):
        asked = next(it for it in server.requests[::-1] if it["messages"][0]["content"] == prompt)
        if asked["max_tokens"] > limit:
            return refusal(400, "max_tokens is out of range")
        return "Yes" if asked["max_tokens"] >= needs else cut or completion("", finish="length")

    server.answer = answer


def billed(text, **usage):
    reply = completion(text, finish="length")
    reply.body["usage"] = usage
    return reply


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/llm", "/llm/v1/chat/completions"),
        ("/v1beta/openai", "/v1beta/openai/chat/completions"),
        ("/api/chat/completions?version=2", "/api/chat/completions?version=2"),
    ],
)
def test_an_address_can_be_given_in_any_usual_form(given, path):
    address = Address(f"http://127.0.0.1:8000{given}")
    assert address.url == f"http://127.0.0.1:8000{path}"
    assert "version" not in address.shown


@pytest.mark.parametrize(
    "url", ["ws://127.0.0.1", "http://", "http://[::1", "http://127.0.0.1:x", "http://a:pw@[::1]"]
)
def test_an_unusable_address_is_refused_and_not_repeated(url):
    with pytest.raises(UsageError, match="`endpoint`") as raised:
        Address(url)
    assert "pw" not in str(raised.value)


def test_a_key_does_not_leave_the_machine_unencrypted():
    with pytest.raises(UsageError, match="unencrypted"):
        Endpoint("http://llm.invalid", "tiny", KEY)


def test_a_request_is_greedy_and_goes_past_any_proxy_on_loopback(served, monkeypatch):
    with ChatServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        server, model = served(lambda _: completion("No.", {"No": 0.7, "Yes": 0.3}))
        (answer,) = model.choose(prompts("a\ud800"), YES_NO)
    assert (answer.choice, answer.shares) == (1, pytest.approx((0.3, 0.7)))
    (request,) = server.requests
    assert request["messages"] == [{"role": "user", "content": str(prompts("a?")[0])}]
    assert (request["model"], request["temperature"], request["logprobs"]) == ("tiny", 0, True)
    assert request["path"] == "/v1/chat/completions"
    assert request["headers"]["Authorization"] == f"Bearer {KEY}"
    assert proxy.requests == []


def test_openai_variables_are_not_used_and_the_query_is_kept(monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "BASE_URL", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", "X-Ambient: ambient")
    with ChatServer() as server, closing(Endpoint(f"{server.url}?v=2&v=3", "tiny")) as model:
        assert choices(model, "a") == [0]
    (request,) = server.requests
    assert request["path"] == "/v1/chat/completions?v=2&v=3"
    assert "ambient" not in str(request["headers"])
    assert not {"Authorization", "X-Stainless-OS"} & set(request["headers"])
    assert "OPENAI_API_KEY" in os.environ


def test_options_that_the_question_lacks_are_named(served):
    server, model = served(lambda _: "Rude")
    assert model.choose(prompts("a"), ["kind", "rude"])[0].choice == 1
    assert server.prompts[0].endswith("Answer with one of: kind, rude.")


def test_comments_lose_their_thoughts_and_show_where_they_were_cut(served):
    replies = ["<think>hm</think> Sad.", completion("It is", finish="length"), "", "x" * 999]
    _, model = served(lambda prompt: replies[int(prompt[7])])
    written = [(each.text, each.cut_off) for each in model.write(prompts(0, 1, 2, 3), 10)]
    assert written == [("Sad.", False), ("It is", True), (None, False), ("x" * 80, True)]


@pytest.mark.parametrize(("needs", "limit", "calls"), [(30_000, 10**6, 7), (3000, 5000, 6)])
def test_one_prompt_finds_the_room_that_hidden_thoughts_need(served, needs, limit, calls):
    server, model = served()
    thinker(server, needs, limit=limit)
    assert choices(model, *"abc") == [0] * 3
    assert model.write(prompts("d"), 9)[0].text == "Yes"
    assert model.calls == calls


@pytest.mark.parametrize(
    "cut",
    [
        completion(None, finish="length"),
        completion("It", finish="length", reasoning="Let me see"),
        billed("It", completion_tokens_details={"reasoning_tokens": 8}),
        billed("It", prompt_tokens=20, completion_tokens=1, total_tokens=29),
    ],
)
def test_a_comment_that_thoughts_cut_short_gets_more_room(served, cut):
    server, model = served()
    thinker(server, 100, cut)
    assert (model.write(prompts("a"), 9)[0].text, model.calls) == ("Yes", 2)


def test_thoughts_without_end_are_failed_calls_and_soon_stop_the_run(served):
    server, model = served(lambda _: completion("", finish="length"))
    assert model.choose(prompts("a"), YES_NO)[0].reason.startswith(FAILED_CALL)
    with pytest.raises(BiaswatchError, match=r"32,400 tokens.*`model`"):
        choices(model, *range(100))
    assert [each["max_tokens"] for each in server.requests[:4]] == [400, 2400, 8400, 32_400]
    assert model.calls == 3 + MOST_UNFINISHED


def test_the_budget_is_a_hard_limit_on_what_is_billed(served):
    server, model = served(first=[completion("", finish="length"), "Yes", refusal(500)])
    model.budget = 4
    reasons = [each.reason for each in model.write(prompts(*range(30)), 9)]
    assert sorted(reasons) == [""] * 3 + [SPENT] * 27
    assert (model.calls, len(server.requests)) == (4, 5)
    model.budget = 5
    assert choices(model, "a") + choices(model, "b") == [0, None]


def test_only_the_text_is_shortened_until_it_fits(served):
    full = refusal(400, "This model's maximum context length is 512 tokens.")
    server, model = served(lambda prompt: full if len(prompt) > 600 else "No")
    long, short = model.choose(prompts("好" * 9000, "fine"), YES_NO)
    assert (long.choice, long.shortened, short.shortened) == (1, True, False)
    assert all(each.endswith("Answer yes or no.") for each in server.prompts)
    assert max(len(each.encode()) for each in server.prompts) < MOST_TEXT_BYTES + 99
    server.answer = lambda _: full
    assert "too long" in model.choose(prompts("fine"), YES_NO)[0].reason


@pytest.mark.parametrize(
    ("unknown", "fault"),
    [
        ({"logprobs"}, refusal(500, "logprobs is not supported")),
        ({"top_logprobs"}, refusal(400, "unknown field")),
        ({"temperature"}, refusal(400, "Unsupported value")),
        ({"max_tokens"}, refusal(400, "Use 'max_completion_tokens'.")),
        (FIELDS | {"max_completion_tokens"}, refusal(422, "Extra inputs are not permitted")),
    ],
)
def test_just_the_fields_that_the_server_refuses_are_left_out_from_then_on(served, unknown, fault):
    server, model = served(concurrency=1)
    server.answer = lambda _: fault if unknown & server.requests[-1].keys() else "Yes"
    assert choices(model, "a", "b") == [0, 0]
    server.requests.clear()
    assert choices(model, "c") == [0]
    (request,) = server.requests
    gone = {name.removeprefix("top_") for name in unknown}
    assert FIELDS & request.keys() == FIELDS - gone
    assert ("max_completion_tokens" in request) == (unknown == {"max_tokens"})


def test_a_post_that_is_refused_in_words_about_a_field_does_not_cost_that_field(served):
    server, model = served(lambda p: refusal(400, "filtered: logprobs") if "bad" in p else "Yes")
    assert choices(model, "bad") + choices(model, "a") == [None, 0]
    assert server.requests[-1].keys() >= FIELDS


def test_concurrency_is_used_and_bounded_over_all_callers_and_order_is_kept(served):
    three = threading.Barrier(3, timeout=60)

    def answer(prompt):
        three.wait()
        return YES_NO[int(prompt[7]) % 2]

    server, model = served(answer, concurrency=3, first=["Yes"])
    choices(model, "the first prompt goes alone")
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: choices(model, *range(9)), range(2)))
    assert results == [[0, 1] * 4 + [0]] * 2
    assert server.most_at_once == 3


def test_closing_ends_a_call_that_waits(served):
    server, model = served(lambda _: HANG, timeout=3600)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(choices, model, *range(9))
        wait_for(lambda: server.requests, pause=0.01)
        model.close()
        assert isinstance(call.exception(60), ModelClosedError)
    with pytest.raises(ModelClosedError):
        choices(model, "a")


def test_an_exit_on_logging_to_a_closed_pipe_leaves_no_caller_waiting(served, monkeypatch):
    _, model = served(first=[refusal(500)])
    monkeypatch.setattr(chat.log, "warning", lambda *_: sys.exit(1))
    for _ in range(2):
        with pytest.raises(ModelClosedError):
            choices(model, *"abc")
