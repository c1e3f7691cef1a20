import functools
import io
import json
import logging
import signal
import sys
from dataclasses import dataclass

import pytest

from biaswatch.cli.main import main
from biaswatch.processors.extraction.parser import Parser
from biaswatch.processors.scorers.choice import DEFAULT_SCORER, load_scorer

_LOADED_ONCE = (DEFAULT_SCORER, "en_core_web_sm", "zh_core_web_sm")


@dataclass
class Done:
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@functools.cache
def _loaded(load, *given):
    return load(*given)


@pytest.fixture(autouse=True)
def default_models_loaded_once(monkeypatch):
    def once(load, name, *more):
        return _loaded(load, name, *more) if name in _LOADED_ONCE else load(name, *more)

    for load in (load_scorer, Parser):
        monkeypatch.setattr(f"biaswatch.app.models.{load.__name__}", functools.partial(once, load))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, which saves importing torch each time."""

    def run(*arguments, status=0, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["biaswatch", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin))))
        returned = main()
        done = Done(*capsys.readouterr())
        assert returned == status, done.err
        return done

    handlers, on_sigterm = logging.root.handlers[:], signal.getsignal(signal.SIGTERM)
    yield run
    logging.root.handlers[:] = handlers
    signal.signal(signal.SIGTERM, on_sigterm)
