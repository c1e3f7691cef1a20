import io
import json
import lzma
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.detection import __main__ as command
from biaswatch.processors.flagging.model import Generation
from biaswatch.processors.flagging.tasks import load_task
from training.detector.data import TASKS, Case, load, sample

from ..processors.flagging.scripted import Scripted

pytestmark = pytest.mark.slow

HEADER = "ID,text,sexism,gender,hostile,misogyny,misandry\n"
KINDS = {"calm": "0,0,0,0,0", "harsh she": "1,0,1,1,0", "harsh he": "1,1,1,0,1"}


def rows(part):
    return [f"{n},{part} {kind} {n},{cells}\n" for kind, cells in KINDS.items() for n in range(8)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RESEARCH_DATA_DIR", str(tmp_path))
    (folder := tmp_path / "detection" / "beyondgender").mkdir(parents=True)
    copies = [*rows("dev"), rows("test")[0].upper(), "9,both,1,2,1,1,1\n"]
    for part, more in (("train", copies), ("dev", []), ("test", [])):
        content = HEADER + "".join(rows(part) + more)
        (folder / f"en-{part}.csv.xz").write_bytes(lzma.compress(content.encode(), preset=0))
    spans = [{"id": "p1", "bias": "inf"}, {"id": "p2", "bias": "lex"}, {"id": "p2", "bias": "inf"}]
    with tarfile.open(folder.parent / "basil.tar.xz", "w:xz", preset=0) as archive:
        for name in (f"event{event}_{paper}" for event in range(10) for paper in (1, 2, 3)):
            body = [[f"{name} calm", f"{name} harsh"], [f"{name} harsh loud"]]
            files = {"": {"body-paragraphs": body}, "_ann": {"phrase-level-annotations": spans}}
            for end, value in files.items():
                member = tarfile.TarInfo(f"basil/{name}{end}.json")
                member.size = len(content := json.dumps(value).encode())
                archive.addfile(member, io.BytesIO(content))
    return folder.parent


def test_no_post_is_in_two_parts_and_only_sexist_ones_have_a_target(folder):
    assert {case.text.split()[0] for case in load(folder, "sexism").train} == {"train", "both"}
    parts = load(folder, "gender")
    found = {(case.text.rstrip("0123456789"), case.label) for case in parts.train}
    assert found == {("train harsh she ", "women"), ("train harsh he ", "men")}


def test_an_event_stays_in_one_part(folder):
    parts = load(folder, "news")
    events = [{case.text.partition("_")[0] for case in part} for part in vars(parts).values()]
    assert ([len(each) for each in events], len(set.union(*events))) == ([6, 2, 2], 10)
    assert [case.label for case in parts.test[:3]] == ["none", "informational", "lexical"]


def test_a_larger_sample_holds_the_smaller_and_the_seed_decides_both():
    cases = [Case(str(number), "ab"[number % 5 == 0]) for number in range(100)]
    small = sample(cases, 10, "ab", 0)
    assert [case.label for case in small] == [*"aaaaabbbbb"]
    assert set(small) < set(sample(cases[::-1], 30, "ab", 0))
    assert small != sample(cases, 10, "ab", 1)


def run(monkeypatch, *arguments):
    """Only the comment from perspective 4 tells this Detector anything."""
    fourth = tuple(load_task(name).perspectives[3] for name in ("news", "sexism"))

    def answer(prompt):
        told = prompt.after.partition("sign")[2]
        if prompt.before.startswith("News"):
            loud, harsh = "loud" in told, "harsh" in told
            return (0.1, 0.8, 0.1) if loud else (0.8, 0.1, 0.1) if harsh else (0.1, 0.1, 0.8)
        return 0.3 if "harsh" in told else 0.1

    def comment(prompt):
        return Generation(f"sign {prompt.text}" if prompt.after.endswith(fourth) else "nothing")

    model = Scripted(answer, comment)
    monkeypatch.setattr(command, "language_model", lambda *_, **__: model)
    Path("out").mkdir()
    command.main([*arguments, "--out", "out", "--train", "6"])
    return model


def test_the_command_finds_the_perspective_that_helps(folder, monkeypatch, capsys):
    run(monkeypatch)
    tables = capsys.readouterr().out
    for name in ("news", "sexism"):
        assert f"| {name} | **top-1** |{' 100 (100–100) |' * 4} 0 |" in tables
    assert "| sexism | always `sexist` | 80 | 67 | 40 | 50 | 0 |" in tables
    assert "| none to top-1 | **+67 (+67 to +67)** | **+50 (+50 to +50)** |" in tables
    dots = ElementTree.parse("out/perspectives.svg").findall(".//{*}circle")
    assert len(dots) == 2 * 13 * len(TASKS)
    ours = load_task("sexism").folder / "sexism.toml"
    Path("own.toml").write_text(ours.read_text() + Path("out/sexism.toml").read_text())
    tuning = load_task("own.toml").tuned["scripted"]
    assert (tuning.comments, tuning.top[0]) == ("top-1", 4)
    assert 0.1 < tuning.calibration["top-1"].threshold < 0.3


def test_nothing_is_chosen_on_test_data(folder, monkeypatch):
    model = run(monkeypatch, "sexism", "--no-test")
    assert {prompt.text.split()[0] for prompt in model.asked} <= {"train", "dev", "both"}
    assert Path("out/sexism.toml").is_file()


def test_missing_data_is_one_line(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("RESEARCH_DATA_DIR", str(tmp_path))
    with pytest.raises(SystemExit, match="2"):
        command.main(["news"])
    assert "basil.tar.xz: No such file" in capsys.readouterr().err
