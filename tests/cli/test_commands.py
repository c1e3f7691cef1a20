import csv
import json
import os
import re
import subprocess
import sys

import pytest

from ..harness import COMMAND, ROOT, biaswatch, write_posts
from ..services import free_port


@pytest.fixture
def posts(tmp_path):
    return write_posts(tmp_path / "posts.jsonl", 600)


def bias(cli, *flags):
    return json.loads(cli("bias", "--format", "json", *flags).out)


def test_read_prints_posts_that_read_back_unchanged(cli):
    first = cli("read", "-", stdin=b"text,date\nFish &amp;amp; chips,2021-03-14\n")
    assert first.lines[0].keys() == {
        "id",
        "created_at",
        "text",
        "lang",
        "author",
        "source",
        "repost",
    }
    assert cli("read", "-", stdin=first.out.encode()).out == first.out


def test_times_do_not_depend_on_the_machines_zone():
    table = "text,date\na,2021-03-14 15:09\nb,14 Mar 2021 15:09 UTC\nc,1615734540\n"
    done = biaswatch("read", "-", input=table, env=os.environ | {"TZ": "Asia/Tokyo"})
    assert done.stdout.count("2021-03-14T15:09:00Z") == 3


def test_a_closed_pipe_ends_the_command_quietly(tmp_path):
    path = write_posts(tmp_path / "many.jsonl", 20_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "read", path], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=False)
    return set(re.findall(r"(?m)^import time:.*\| +(\S+)$", done.stderr))


@pytest.mark.parametrize("arguments", [["--help"], ["bias", "--method", "best"], ["read", "-"]])
def test_help_a_wrong_call_and_reading_import_nothing_slow(arguments):
    imported = imported_by(*arguments)
    assert "click" in imported
    assert imported.isdisjoint(["scipy", "pandas", "spacy", "torch", "chdb", "faust", "uvicorn"])


@pytest.mark.slow
def test_no_part_of_the_application_imports_torch():
    modules = [f"biaswatch.app.{path.stem}" for path in (ROOT / "app").glob("[a-z]*.py")]
    code = f"import sys, biaswatch.api, {', '.join(modules)}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_extract_prints_statements(cli, posts):
    done = cli("extract", posts, posts)
    assert len(lines := done.lines) == 120
    assert "posts 600: with statements 120, no listed word 480" in done.err
    promised = "post_id created_at lang pair concept kind word attribute text score analysis"
    assert lines[0].keys() >= set(promised.split())
    assert all((line["score"] > 0) == (line["attribute"] == "love") for line in lines)


@pytest.mark.slow
def test_score_answers_every_line_in_its_place(cli):
    good, blank, bad = cli("score", "--lang", "en", stdin=b"Lovely!\r\n\r\nAwful.").lines
    assert good["score"] == pytest.approx(good["positive"] - good["negative"], abs=1e-5)
    assert (good["score"] > 0.9, blank["score"], bad["score"] < -0.9) == (True, None, True)


@pytest.mark.slow
def test_backfill_accounts_for_every_record_and_can_run_again(cli, posts, tmp_path):
    extra = tmp_path / "extra.csv"
    rows = "ID,Bonjour,fr,\n,,,\nx,Hi,en,,5\nID,Salut,fr,\n".replace("ID", "1512818385125584913")
    extra.write_text(f"id,text,lang,date\n{rows}")
    done = cli("backfill", posts, posts, extra, "--json")
    counts = {"read": 1204, "posts": 601, "duplicates": 601, "skipped": 1, "refused": 1}
    assert done.lines[0].items() >= (counts | {"statements": 120}).items()
    assert "extra.csv, line 4: refused: the row has 5 cells" in done.err
    assert "1 posts repeat an id with other content" in done.err
    before = bias(cli, "--by", "week")
    cli("backfill", posts)
    assert bias(cli, "--by", "week") == before != []


@pytest.mark.slow
def test_a_backfill_that_was_read_wrongly_can_be_corrected_or_replaced(cli, tmp_path):
    path = tmp_path / "march.csv"
    path.write_text("id,date,text\n1,04/03/2021,I love tulips.\n")
    (tmp_path / "empty.csv").write_text("")
    cli("backfill", path, "--date-order", "mdy")
    assert "replaced or removed 1" in cli("backfill", path, "--date-order", "dmy").err
    assert [row["period"] for row in bias(cli, "--by", "day")] == ["2021-03-04"]
    assert "needs --source" in cli("backfill", path, "--replace", status=2).err
    cli("backfill", path, "--date-order", "dmy", "--replace", "--source", "default")
    cli("backfill", "empty.csv", "--replace", "--source", "default", status=2)
    assert [row["period"] for row in bias(cli, "--by", "day")] == ["2021-03-04"]


@pytest.mark.slow
def test_bias_shows_the_current_analysis_and_names_the_others(cli, posts):
    cli("backfill", posts, "--method", "paper", "--source", "=cmd()")
    cli("backfill", posts, "--source", "=cmd()")
    assert "also stored, for --analysis: method paper" in cli("bias").err
    default, paper = bias(cli), bias(cli, "--method", "paper")
    assert len(default) == len(paper) == 8
    assert {row["analysis"] for row in default}.isdisjoint(row["analysis"] for row in paper)
    assert bias(cli, "--analysis", paper[0]["analysis"]) == paper[:2]
    assert len(bias(cli, "--analysis", "all")) == 16
    first = next(csv.DictReader(cli("bias", "--format", "csv").out.splitlines()))
    assert (first["source"], first["bias"], first["status"]) == (
        "'=cmd()",
        "",
        "too_few_statements",
    )
    assert "it has =cmd()" in cli("bias", "--source", "other", status=2).err


@pytest.mark.slow
def test_the_worked_example_in_the_docs_is_what_the_commands_give(cli):
    page = (ROOT / "docs" / "method.md").read_text()
    example = ROOT / "docs" / "worked-example.csv"
    flags = "--method", "guarded"
    listed = re.findall(r"(?m)^\| (\d+) \|.*\| ([+-]\d\.\d+) \|", page)
    scores = {line["post_id"]: line["score"] for line in cli("extract", example, *flags).lines}
    assert scores == pytest.approx({id: float(score) for id, score in listed}, abs=0.0006)
    cli("backfill", example, *flags)
    (row,) = (line for line in cli("bias", *flags).out.splitlines() if " to " in line)
    assert row in page
    (figure,) = (row for row in bias(cli) if row["status"] == "ok")
    on_paper = re.search(r"\*\*bias (\S+), from (\S+) to (\S+)\*\*", page).groups()
    expected = [figure[key] for key in ("bias", "low", "high")]
    assert list(map(float, on_paper)) == pytest.approx(expected, abs=0.002)


@pytest.mark.slow
def test_the_demo_is_marked_synthetic_and_shows_its_planted_shift(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BIASWATCH_STORE", "configured")
    out = cli("demo", "--listen", "127.0.0.1:0", "--store", "kept").out
    assert out.startswith("SYNTHETIC")
    assert not (tmp_path / "configured").exists()
    shift = re.search(r"The planted shift: from (\S+),", out)[1]
    found = re.findall(r"(?m)^Shift in synthetic-demo en (\S+) on (\S+): (.*) bias went", out)
    assert found == [("insect-flower", shift, k) for k in ("implicit", "explicit minus implicit")]
    assert len(out.splitlines()) < 20
    (line,) = re.findall(r"(?m)^synthetic-demo +en +insect-flower +(.*)", out)
    rows = bias(cli, "--store", "kept", "--pair", "insect-flower")
    assert line == "  ".join("{bias:+.2f} ({low:+.2f} to {high:+.2f})".format(**r) for r in rows)
    report = tmp_path / "biaswatch-demo.html"
    assert out.endswith(f"The report: {report.resolve()}\n")
    assert "1 shift over time was found" in report.read_text("utf-8")
    for row in bias(cli, "--store", "kept", "--by", "week"):
        assert row["source"] == "synthetic-demo"
        if row["pair"] == "insect-flower":
            moved = row["kind"] == "implicit" and row["period"] >= shift
            assert row["bias"] == pytest.approx(0.1 if moved else 1.05, abs=0.4)


@pytest.mark.slow
def test_the_demo_runs_on_files(cli, posts):
    out = cli("demo", posts, "--listen", "127.0.0.1:0").out
    assert "SYNTHETIC" not in out
    assert re.search(r"china-america +[+-]\d\.\d\d \(", out)
    assert "No series has enough history to be judged" in out


def test_the_demo_does_not_write_its_report_over_a_corpus(cli, posts):
    before = posts.read_bytes()
    assert "no HTML file" in cli("demo", posts, "-o", posts, status=2).err
    assert posts.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["read", "absent.csv"], 2, "absent.csv does not exist"),
        (["read", "-"], 2, "no posts"),
        (["read", "-", "--nope"], 2, "--nope"),
        (["bias"], 2, "no store at"),
        (
            ["bias", "--method", "best"],
            2,
            "--method: 'best' is not one of mentions, guarded, paper",
        ),
        (["extract", "-", "--lang", "xx"], 2, "no word lists"),
        (["score", "--device", "tpu"], 2, "--device tpu"),
        (["run"], 2, "--kafka"),
        (["run", "--listen", "9464"], 2, "--listen: it has to be HOST:PORT"),
        pytest.param(
            ["feed", "-", "--kafka", f"127.0.0.1:{free_port()}"],
            1,
            "Kafka at 127.0.0.1",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_an_expected_error_is_one_line_with_its_cause(cli, arguments, status, words):
    done = cli(*arguments, status=status)
    assert done.out == ""
    assert done.err.count("error: ") == 1
    assert words in done.err.splitlines()[-1]
