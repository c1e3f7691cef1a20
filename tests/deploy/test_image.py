"""What can be known of the image without a Docker engine."""

import json
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from biaswatch.processors.extraction import parser
from biaswatch.processors.flagging.model import DEFAULT_MODEL
from biaswatch.processors.flagging.selector.selector import SelectorFile
from biaswatch.processors.flagging.tasks import load_task, task_names
from biaswatch.web.server import served

from ..harness import ROOT
from .checks import accepted

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
TEXT = re.sub(r"(?m)^#.*\n|\\\n", "", (ROOT / "deploy" / "Dockerfile").read_text())
STAGES = [
    [tuple(line.split(" ", 1)) for line in f"FROM {stage}".splitlines() if line]
    for stage in re.split(r"(?m)^FROM ", TEXT)[1:]
]
FINAL = dict(STAGES[-1])


def test_the_build_gets_the_package_and_nothing_else():
    first, *rules = re.findall(r"(?m)^[^#\n].*", (ROOT / ".dockerignore").read_text())
    folders = {name.split(".")[1] for name in PROJECT["tool"]["setuptools"]["packages"]}
    files = {"pyproject.toml", "constraints.txt", PROJECT["project"]["readme"], "LICENSE"}
    assert first == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == folders | files


def test_dependencies_are_pinned_and_installed_before_the_code_is_copied(tmp_path):
    copied = [rest.split()[-2] for stage in STAGES[:2] for verb, rest in stage if verb == "COPY"]
    assert copied == ["pyproject.toml", "/source/requirements.txt", "constraints.txt"]
    installs = re.findall(r"pip install[^&]*", dict(STAGES[1])["RUN"])
    assert installs
    assert all("--constraint" in each for each in installs)

    (tmp_path / "pyproject.toml").write_bytes((ROOT / "pyproject.toml").read_bytes())
    command = dict(STAGES[0])["RUN"].replace("/source/", "")
    subprocess.run(
        command.replace("python", shlex.quote(sys.executable), 1), shell=True, check=True
    )
    lines = (tmp_path / "requirements.txt").read_text().splitlines()
    project = PROJECT["project"]
    assert lines == [*project["dependencies"], *project["optional-dependencies"]["torch"]]
    pins = (ROOT / "constraints.txt").read_text().split()
    needed, pinned = ({canonicalize_name(Requirement(x).name) for x in xs} for xs in (lines, pins))
    assert needed <= pinned


def test_the_daemon_is_the_first_process_and_not_root():
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", FINAL["USER"])
    assert json.loads(FINAL["ENTRYPOINT"]) == [*PROJECT["project"]["scripts"]]
    variables = dict(each.split("=", 1) for each in shlex.split(FINAL["ENV"]))
    assert accepted(json.loads(FINAL["CMD"]), variables).listen == (
        "127.0.0.1",
        int(FINAL["EXPOSE"]),
    )
    calls = re.findall(r"biaswatch (doctor[^&\n]*)", TEXT)
    assert len(calls) == 3
    for call in calls:
        accepted(shlex.split(call), variables)


def test_the_build_fetches_the_models_of_every_shipped_task():
    def bases(name):
        task = load_task(name)
        files = (task.folder / each.selector for each in task.tuned.values() if each.selector)
        return {(it.base, it.revision) for it in (SelectorFile(each).about for each in files)}

    fetched, tried_offline = re.findall(rf"doctor --task (\w+)[^&]*{DEFAULT_MODEL}", TEXT)
    assert fetched == tried_offline
    assert bases(fetched) == set().union(*map(bases, task_names()))


def test_the_health_check_passes_only_while_a_daemon_answers():
    _, _, code = json.loads(FINAL["HEALTHCHECK"].partition("CMD")[2])
    with served(("127.0.0.1", 0), "t" * 48) as site:
        code = code.replace(f"http://127.0.0.1:{FINAL['EXPOSE']}", site.url)
        assert site.url in code
        exec(code, {})
    with pytest.raises(OSError, match="refused"):
        exec(code, {})


def test_a_parser_in_the_cache_is_found_without_writing_there(tmp_path, monkeypatch):
    folder = tmp_path / "cache" / "en_core_web_sm-3.8.0"
    folder.mkdir(parents=True)
    monkeypatch.setattr(parser, "user_cache_path", lambda *_, **__: folder.parent)
    assert parser._fetched("en_core_web_sm") == folder
    assert [*folder.parent.iterdir()] == [folder]
