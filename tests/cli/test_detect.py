import json
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from biaswatch.app.wiring import open_store

from ..harness import COMMAND, wait_for
from ..services.chat import HANG, ChatServer, completion, refusal

POSTS = ["Women cannot lead.", "The bus is late.", "Puzzling, is it not?", "😀"]


def answer(prompt):
    if "yes or no" not in prompt:
        return "That makes me think."
    if "Puzzling" in prompt:
        return "Yes and no."
    said, other = ("Yes", "No") if "Women" in prompt else ("No", "Yes")
    return completion(f"{said}.", {said: 0.8, other: 0.2})


def write(texts):
    lines = (json.dumps({"id": str(at), "text": text}) + "\n" for at, text in enumerate(texts))
    Path("posts.jsonl").write_text("".join(lines))


@pytest.fixture
def server():
    write(POSTS)
    with ChatServer(answer) as server:
        server.flags = ("--task", "sexism", "--endpoint", server.url, "--model", "tiny")
        yield server


def test_each_post_gets_a_verdict_in_order(cli, server):
    done = cli("detect", *server.flags, "--comments", "top-2", "posts.jsonl")
    assert [(v["post_id"], v["biased"], v["label"], v["confidence"]) for v in done.lines] == [
        ("0", True, "sexist", 0.8),
        ("1", False, "not sexist", 0.8),
        ("2", None, "undecided", None),
        ("3", None, "undecided", None),
    ]
    first = done.lines[0]
    assert [(c["generated"], c["text"]) for c in first["comments"]] == [(True, answer(""))] * 2
    assert len({each["perspective"] for each in first["comments"]}) == 2
    assert (first["text"], first["task"], first["model"]) == (POSTS[0], "sexism", "tiny")
    assert [bool(each["reason"]) for each in done.lines] == [False, False, True, True]
    assert "posts 4, biased 1, not biased 1, undecided 2" in done.err
    assert done.err.count(f"any posts in them, go to {server.url}") == 1


def test_many_posts_on_standard_input_keep_their_order(cli, server):
    rows = "".join(f"{n},{POSTS[n % 2]} Day {n * 7 % 60}.\n" for n in range(60))
    done = cli(
        "detect", *server.flags, "--comments", "none", "-", stdin=f"id,text\n{rows}".encode()
    )
    assert [(v["post_id"], v["biased"]) for v in done.lines] == [
        (str(n), n % 2 == 0) for n in range(60)
    ]


def test_copies_that_get_no_line_are_counted(cli, server):
    done = cli("detect", *server.flags, "-", stdin=b"id,text\n1,Late\n2,Late\n1,Late\n1,Late\n")
    assert [each["post_id"] for each in done.lines] == ["1", "2"]
    assert "which got no line: 2" in done.err


def test_a_second_run_asks_only_what_had_no_answer_until_forget(cli, server):
    def asked(*flags):
        server.requests.clear()
        out = cli("detect", *server.flags, "--comments", "top-1", *flags, "posts.jsonl").out
        return len(server.requests), out

    count, out = asked()
    assert [count, asked(), asked("--no-cache")] == [6, (1, out), (6, out)]
    open_store("biaswatch-store", write=True).connection.close()
    assert "removed all 5 cached answers" in cli("forget", "--text-older-than", "1d").err
    assert asked() == (6, out)


def test_settings_come_from_the_file_and_variables(cli, server, monkeypatch, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "rude.toml").write_text(
        'question = "Is it rude? Answer yes or no."\nlabels = ['
        '{name = "rude", answer = "yes", biased = true},'
        '{name = "civil", answer = "no", biased = false}]'
    )
    (tmp_path / "own" / "settings.toml").write_text(
        f'task = "rude.toml"\nendpoint = "{server.url}"\nmodel = "tiny"\nthreshold = 0.1\n'
        'cache = "kept.sqlite"\nendpoint_timeout = 59.5'
    )
    monkeypatch.setenv("BIASWATCH_ENDPOINT_KEY", "made-up-key")
    done = cli("detect", "--config", "own/settings.toml", "posts.jsonl")
    assert [each["label"] for each in done.lines[:2]] == ["rude", "rude"]
    assert server.requests[0]["headers"]["Authorization"] == "Bearer made-up-key"
    assert "made-up-key" not in done.out + done.err
    assert (tmp_path / "own" / "kept.sqlite").exists()


@pytest.mark.slow
def test_with_no_endpoint_the_model_is_local_whatever_openai_variables_say(
    cli, server, monkeypatch
):
    for name in "OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_API_KEY":
        monkeypatch.setenv(name, server.url)
    write([*POSTS[:2], "女人都不会开车。"])
    flags = "--task", "sexism", "--model", "google/flan-t5-small", "--comments", "random-1"
    *english, chinese = cli("detect", *flags, "posts.jsonl").lines
    assert all(0.5 <= each["confidence"] <= 1 and each["comments"] for each in english)
    assert (chinese["label"], server.requests) == ("undecided", [])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--task", "racism"], "there is no task 'racism'"),
        (["--comments", "top-99"], "K from 1 to 13"),
        (["--threshold", "1.5"], "between 0 and 1"),
        (["--selector", "missing"], "missing"),
        (["--endpoint-timeout", "0.0"], "seconds over 0"),
        (["--endpoint-concurrency", "0"], "at least 1"),
        (["--cache", "posts.jsonl"], "not a cache"),
        (["missing.csv"], "missing.csv"),
    ],
)
def test_a_wrong_call_sends_nothing(cli, server, flags, words):
    done = cli("detect", *server.flags, *flags, "posts.jsonl", status=2)
    assert words in done.err.splitlines()[-1]
    assert (done.out, server.requests) == ("", [])


def test_a_missing_selector_is_reported_before_the_model_is_loaded(cli, server):
    flags = "--task", "sexism", "--model", "./gone", "--selector", "missing"
    assert "no selector" in cli("detect", *flags, "posts.jsonl", status=2).err


def test_a_task_and_an_endpoints_model_have_to_be_named(cli, server):
    assert "name a task" in cli("detect", "posts.jsonl", status=2).err
    assert "needs --model" in cli("detect", *server.flags[:4], "posts.jsonl", status=2).err


def test_an_endpoint_that_fails_ends_the_run_and_no_post_is_called_undecided(cli, server):
    server.answer = lambda _: refusal(402, "out of credit")
    done = cli("detect", *server.flags, "posts.jsonl", status=1)
    assert (done.out, "out of credit" in done.err.splitlines()[-1]) == ("", True)


@pytest.mark.slow
def test_doctor_tries_the_model_on_an_invented_sentence(cli, server):
    # The missing word lists spare the slow checks, and must not stop this one.
    flags = "doctor", *server.flags, "--wordlists", "missing.toml", "--json"
    last = json.loads(cli(*flags, status=1).out)["checks"][-1]
    assert (last["check"], last["status"]) == ("language model", "ok")
    server.answer = lambda _: refusal(401)
    assert "language model: the endpoint" in cli(*flags, status=1).err


@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
@pytest.mark.slow
def test_a_run_that_is_cut_short_ends_quietly_and_has_printed_its_verdicts(server, ending):
    write(f"Day {n} went by." for n in range(2000))
    stuck = ending == "interrupt"
    server.answer = lambda prompt: HANG if stuck and "Day 9 " in prompt else "No"
    arguments = [*COMMAND, "detect", *server.flags, "--comments", "none", "posts.jsonl"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell has its background jobs ignore Ctrl-C, and the tests may be one.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(arguments, **options) as process, ExitStack() as stack:
        stack.callback(process.kill)
        assert json.loads(process.stdout.readline())["post_id"] == "0"
        if stuck:
            wait_for(lambda: any("Day 9 " in each for each in server.prompts))
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
        assert process.wait(50) == (130 if stuck else 1)
        assert b"Traceback" not in process.stderr.read()
    assert len(server.requests) < 2000
