"""The command in a process of its own, forked from one that has done the slow imports.

Python's own start and exit are passed over, so a test of those needs `subprocess`.
"""

import multiprocessing
import os
import signal
import sys
from contextlib import chdir, suppress
from multiprocessing import forkserver
from pathlib import Path

from biaswatch.cli.__main__ import main as command
from biaswatch.stream.processes import end_with_parent

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.preloaded"])


def start(process):
    # The server finds what it preloads by its working folder.
    with chdir(Path(__file__).parent.parent):
        forkserver.ensure_running()
    process.start()
    return process


class Forked:
    """Stands in for a `Popen`. Its output is added to files."""

    def __init__(self, arguments, stderr, stdout=os.devnull, env=None):
        given = [*map(str, arguments)], stdout, stderr, dict(env or os.environ)
        self._process = start(FORKS.Process(target=_main, args=given))
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds=None):
        self._process.join(seconds)
        assert self.poll() is not None, "the command has not ended"
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _main(arguments, stdout, stderr, environment):
    for number, path in enumerate((stdout, stderr), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), number)
    os.environ.clear()
    os.environ.update(environment)
    end_with_parent()
    sys.argv = ["biaswatch", *arguments]
    sys.exit(command())
