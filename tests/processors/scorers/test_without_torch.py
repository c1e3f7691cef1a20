"""The real commands, in an environment that has every package of this one but the torch extra."""

import json
import shlex
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from biaswatch.processors.flagging.tasks import load_task

from ...harness import ROOT, kafka_flags
from ...services import free_port
from ...services.chat import ChatServer

pytestmark = pytest.mark.models

POSTS = ROOT / "docs/worked-example.csv"
SELECTOR = load_task("sexism").folder / "sexism.safetensors"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("no torch")
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if path.name.partition("-")[0] not in ("torch", "transformers"):
            (packages / path.name).symlink_to(path)
    return str(folder / "bin/python")


@pytest.fixture
def run(python):
    def run(*arguments, status=0, module=("-m", "biaswatch.cli")):
        command = [python, *module, *map(str, arguments)]
        done = subprocess.run(
            command, input="I love roses.", capture_output=True, text=True, check=False, timeout=600
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def endpoint():
    with ChatServer() as server:
        yield ["--task", "sexism", "--endpoint", server.url, "--model", "tiny"]


def assert_install_line(message, python):
    command = shlex.split(message.partition("install them with: ")[2])
    assert command[:4] == [python, "-m", "pip", "install"]
    assert [each.partition(">=")[:2] for each in command[4:]] == [
        ("torch", ">="),
        ("transformers", ">="),
    ]


def test_posts_are_scored_stored_and_studied(run):
    assert json.loads(run("score").stdout)["score"] > 0.5
    run("backfill", POSTS, "--store", "store", "--workers", 2)
    assert "insect-flower" in run("study", "--store", "store").stdout
    run("report", "--store", "store", "-o", "report.html")
    assert "insect-flower" in Path("report.html").read_text()


def test_word_vectors_are_tested(run):
    vectors = "love 1 0\npeace 2 0\nugly 0 1\ndeath 0 3\nant 0 1\nflea 3 4\nrose 4 3\ntulip 1 0"
    Path("v.txt").write_text(vectors)
    assert "1.441" in run("weat", "--vectors", "v.txt").stdout


def test_the_default_detector_and_an_endpoint_flag_posts(run, endpoint):
    Path("posts.jsonl").write_text(json.dumps({"id": "1", "text": "The bus was late."}))
    assert json.loads(run("detect", *endpoint, "posts.jsonl").stdout)["biased"] is True
    assert json.loads(run("detect", *endpoint[:2], "posts.jsonl").stdout)["biased"] is False


@pytest.mark.parametrize(
    ("command", "what"),
    [
        ("score --scorer some/model", "the Hugging Face classifier some/model"),
        ("score --precision float32", "the scorer in float32"),
        ("score --device cuda", "--device cuda"),
        ("backfill {posts} --store store --workers 2 --precision float32", "in float32"),
        ("weat --encoder some/model", "SEAT"),
        ("detect {posts} --task sexism --comments top-1", "a local language model"),
        ("detect {posts} {endpoint} --selector {selector}", "a Selector"),
        ("train-selector {posts} -o new.safetensors {endpoint}", "Selector"),
    ],
)
def test_what_needs_torch_ends_with_the_line_that_installs_it(run, python, endpoint, command, what):
    posts, selector = shlex.quote(str(POSTS)), shlex.quote(str(SELECTOR))
    command = command.format(posts=posts, selector=selector, endpoint=shlex.join(endpoint))
    message = run(*shlex.split(command), status=2).stderr.splitlines()[-1]
    assert f"{what} needs torch" in message
    assert_install_line(message, python)


def test_the_daemon_says_that_its_reviewer_needs_torch(run, python, broker):
    flags = [*kafka_flags(broker), "--store", "store", "--listen", f"127.0.0.1:{free_port()}"]
    flags += "--model", "google/flan-t5-base"
    message = run("run", "--review", "sexism", *flags, status=2).stderr.splitlines()[-1]
    assert "a local language model needs torch" in message
    assert_install_line(message, python)


@pytest.mark.parametrize("driver", [True, False])
def test_a_gpu_that_is_unused_is_named_once_and_by_doctor(run, python, driver):
    script = f"""
import json
from biaswatch.processors.scorers import devices
devices._has_nvidia_driver = lambda: {driver}
chosen = [devices.choose_device("auto") for _ in range(2)]
print(json.dumps([chosen, devices.describe_device("auto")]))
"""
    done = run(module=("-c", script))
    chosen, (status, detail) = json.loads(done.stdout)
    assert chosen == ["cpu", "cpu"]
    assert done.stderr.count("the GPU is unused") == driver
    assert status == ("warning" if driver else "ok")
    if driver:
        assert_install_line(detail, python)
        assert_install_line(done.stderr, python)
