import hashlib
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from biaswatch.processors.core.errors import BiaswatchError, UsageError
from biaswatch.processors.flagging.cache import Cached, CacheFile
from biaswatch.processors.flagging.model import (
    FAILED_CALL,
    TOO_LONG,
    Answer,
    Generation,
    LanguageModel,
    Prompt,
)

from ...harness import wait_for
from .scripted import Scripted

PATH = Path("new", "answers.sqlite")


class Echo(LanguageModel):
    name, batch = "echo", 2

    def __init__(self, identity="echo", calls=999):
        self.identity, self.calls, self.asked = identity, calls, []

    def write(self, prompts, most_tokens):
        if (calls := self.calls) == 0:
            raise KeyboardInterrupt
        self.calls, self.asked = calls - 1, self.asked + [each.text for each in prompts]
        return [
            Generation(None, FAILED_CALL + "broke")
            if p.text == "fail"
            else Generation(p.text.upper())
            for p in prompts
        ]

    def choose(self, prompts, options):
        said = self.write(prompts, 1)
        good = Answer((1 / 3, 2 / 3), 1, "", True)
        return [good if each.text else Answer(None, None, each.reason) for each in said]


def prompts(*texts):
    return [Prompt("a", text, "b") for text in texts]


def test_a_prompt_is_asked_once_and_a_failure_again():
    asked, model = prompts("longer", "x", "fail", "x"), Echo()
    for _ in range(2):
        assert Cached(model, PATH).write(asked, 5) == Echo().write(asked, 5)
        assert Cached(model, PATH).choose(asked, "yn") == Echo().choose(asked, "yn")
    assert sorted(model.asked) == ["fail"] * 4 + ["longer"] * 2 + ["x"] * 2


def test_all_that_decides_an_answer_is_in_its_key():
    model, other = Echo(), Echo("other")
    cached = Cached(model, PATH)
    cached.write([Prompt("a", "x", "b"), Prompt("", "ax", "b"), Prompt("a", "x", "\ud800")], 5)
    cached.write(prompts("x"), 6)
    cached.choose(prompts("x"), ["yes", "no"])
    cached.choose(prompts("x"), ["no", "yes"])
    Cached(other, PATH).write(prompts("x"), 5)
    assert (len(model.asked), len(other.asked)) == (6, 1)


def test_what_would_come_out_the_same_is_kept_within_its_scope():
    results = {
        "refused": Generation(None, "the model refused to answer", refused=True),
        "empty": Generation(None, "the reply was empty"),
        "cut": Generation("It is", cut_off=True),
        "failed": Generation(None, FAILED_CALL + "answered 500"),
        "long": Generation(None, TOO_LONG),
    }
    model, asked = Scripted(comment=lambda p: results[p.text], remote=True), prompts(*results)
    cached = Cached(model, PATH, "monday")
    assert cached.write(asked, 5) == cached.write(asked, 5) == list(results.values())
    assert cached.missing(asked, 5) == [False, False, False, True, True]
    assert all(cached.missing(asked, 6) + Cached(model, PATH, "tuesday").missing(asked, 5))


def test_an_entry_with_only_a_text_and_a_reason_is_read():
    key = hashlib.sha256(b'["echo", 5, "a", "x", "b"]').digest()
    CacheFile(PATH).put({key: b'{"text":"old","reason":""}'})
    assert Cached(Echo(), PATH).write(prompts("x"), 5) == [Generation("old")]


def test_a_reply_that_comes_after_an_interrupt_is_kept():
    begun, interrupted = threading.Event(), threading.Event()

    def comment(prompt):
        if prompt.text == "stop":
            begun.wait(60)
            raise KeyboardInterrupt
        begun.set()
        interrupted.wait(60)
        return Generation("late")

    cached, asked = Cached(Scripted(comment=comment, remote=True), PATH), prompts("stop", "slow")
    with pytest.raises(KeyboardInterrupt):
        cached.write(asked, 5)
    interrupted.set()
    wait_for(lambda: cached.missing(asked, 5) == [True, False], pause=0.01)


def test_a_stopped_run_resumes_after_its_last_batch():
    first, second = Echo(calls=2), Echo()
    with pytest.raises(KeyboardInterrupt):
        Cached(first, PATH).write(prompts(*"abcdefg"), 5)
    assert [w.text for w in Cached(second, PATH).write(prompts(*"abcdefg"), 5)] == [*"ABCDEFG"]
    assert (len(first.asked), len(second.asked)) == (4, 3)


def test_a_servers_answers_are_kept_while_another_prompt_hangs_and_when_it_fails():
    class Stuck(Echo):
        remote, batch = True, 8

        def write(self, prompts, most_tokens):
            if any(each.text == "stuck" for each in prompts):
                wait_for(lambda: all(b"KEPT %d" % n in PATH.read_bytes() for n in (1, 2)))
                raise BiaswatchError("out of credit")
            return super().write(prompts, most_tokens)

    asked, second = prompts("stuck", "kept 1", "kept 2"), Echo()
    with pytest.raises(BiaswatchError, match="out of credit"):
        Cached(Stuck(), PATH).write(asked, 5)
    assert Cached(second, PATH).write(asked, 5) == Echo().write(asked, 5)
    assert second.asked == ["stuck"]


def test_the_file_is_private_holds_no_prompt_and_keeps_nothing_once_cleared():
    Cached(Echo(), PATH).write(prompts("secret words"), 5)
    assert PATH.stat().st_mode & 0o777 == 0o600
    assert b"secret words" not in PATH.read_bytes()
    assert b"SECRET WORDS" in PATH.read_bytes()
    assert CacheFile(PATH).clear() == 1
    assert not any(b"SECRET" in each.read_bytes() for each in PATH.parent.iterdir())


def test_a_run_goes_on_when_the_file_is_deleted():
    cached = Cached(Echo(), PATH)
    PATH.unlink()
    assert cached.write(prompts("x"), 5) == [Generation("X")]
    assert PATH.stat().st_mode & 0o777 == 0o600


def test_processes_and_threads_share_a_file():
    script = f"""
import sys, pathlib
from biaswatch.processors.flagging.cache import CacheFile
for n in range(20):
    CacheFile(pathlib.Path({str(PATH)!r})).put({{f"{{sys.argv[1]}}{{n}}".encode(): b"1"}})
"""
    others = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "pq"]
    cached = Cached(Echo(), PATH)
    with ThreadPoolExecutor(4) as pool:
        written = list(pool.map(lambda n: cached.write(prompts(f"t{n}"), 5), range(40)))
    assert [each.wait(120) for each in others] == [0, 0]
    assert written == [[Generation(f"T{n}")] for n in range(40)]
    assert CacheFile(PATH).clear() == 80


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("UPDATE answers SET value = x'7b'", "damaged.*delete it"),
        ("PRAGMA user_version = 99", "not a cache of this version"),
        ("PRAGMA application_id = 0", "not a cache"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_a_way_on(change, words):
    Cached(Echo(), PATH).write(prompts("x"), 5)
    with closing(sqlite3.connect(PATH)) as database, database:
        database.execute(change)
    with pytest.raises(UsageError, match=words):
        Cached(Echo(), PATH).write(prompts("x"), 5)


def test_a_cut_file_another_file_and_a_folder_are_left_as_they_are():
    Cached(Echo(), PATH).write(prompts("x"), 5)
    PATH.write_bytes(PATH.read_bytes()[:5000])
    with pytest.raises(UsageError, match=r"damaged.*delete it"):
        Cached(Echo(), PATH).write(prompts("x"), 5)
    for content in "x", "id,text\n" * 99:
        Path("posts.csv").write_text(content)
        with pytest.raises(UsageError, match="not a cache"):
            CacheFile(Path("posts.csv"))
        assert Path("posts.csv").read_text() == content
    with pytest.raises(BiaswatchError, match="cannot use the cache"):
        CacheFile(PATH.parent)
