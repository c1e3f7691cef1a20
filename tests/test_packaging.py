"""Installs the package outside the checkout. It borrows this environment's dependencies."""

import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from .harness import ROOT
from .test_layout import MAY_IMPORT

pytestmark = pytest.mark.models


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in MAY_IMPORT:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, so that both are shown to be whole."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_has_every_package_and_data_file_and_no_more(repository, wheel):
    tracked = run("git", "ls-files", *MAY_IMPORT, cwd=repository).split()
    packed = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert sorted(packed) == sorted(f"biaswatch/{name}" for name in tracked)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_copy(way, repository, wheel, tmp_path):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    python = environment / "bin" / "python"
    packages = Path(run(python, "-c", "import site; print(site.getsitepackages()[0])").strip())
    # A folder that is named in a .pth file has no .pth files run, so the checkout stays unseen.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    source = wheel if way == "wheel" else f"git+{repository.as_uri()}"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", "--no-compile", *offline, source)
    where = run(python, "-c", "import biaswatch.cli as cli; print(cli.__file__)")
    assert where.startswith(str(packages))
    command, example = environment / "bin" / "biaswatch", ROOT / "docs" / "worked-example.csv"
    if way == "git":
        # With the wheel's files, it does what the wheel does.
        packed = [it for it in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in it]
        assert all((packages / name).is_file() for name in packed)
        assert "demo" in run(command, "--help")
    else:
        shown = run(command, "demo", "--listen", "127.0.0.1:0", example)
        assert "insect-flower" in shown and "The report" in shown
