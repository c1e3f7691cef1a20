import io
import json
import logging
import signal
import sys
from dataclasses import dataclass

import pytest

from biaswatch.cli.main import main


@dataclass
class Done:
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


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
