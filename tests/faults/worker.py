"""A worker process, forked from one that has done the slow imports."""

import os
import re
import signal
from contextlib import suppress

import httpx
import psutil
from platformdirs import user_cache_path

from ..forked import FORKS, start
from ..harness import Daemon, kafka_flags, wait_for
from . import probe

AUTHOR_KEY = "the key of the fault suite's authors"
QUICK = ("--scorer", "vader", "--lang", "en")


class Worker(Daemon):
    def __init__(self, broker, location, folder, times, *flags):
        self.url = None
        self.log, self.folder = folder / "log", folder / "work"
        self.folder.mkdir(parents=True)
        self.folder.chmod(0o555)
        self.log.touch()
        self.switches = FORKS.RawValue(probe.Switches)
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("BIASW", "XDG_"))}
        # Nothing can be made below a file, even by root. The models are where they were.
        environment["HOME"] = str(self.log / "home")
        environment["XDG_CACHE_HOME"] = str(user_cache_path())
        environment["BIASWATCH_AUTHOR_KEY"] = AUTHOR_KEY
        arguments = ["run", *kafka_flags(broker), "--group", broker.group, "--store", location]
        arguments += ["--listen", "127.0.0.1:0", *QUICK, *flags]
        given = arguments, times, environment, self.folder, self.log, self.switches
        self.process = start(FORKS.Process(target=probe.main, args=given, daemon=True))

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(self.log.read_text())

    def get(self, route):
        # A port chosen beforehand could be taken by the time that the worker wants it.
        self.url = self.url or re.search(r"serving (http://[\d.:]+)/metrics", self.log.read_text())
        with suppress(httpx.TransportError):
            return self.url and self.client.get(self.url[1] + route)

    def is_ready(self):
        return getattr(self.get("/readyz"), "status_code", None) == 200

    def is_leader(self):
        return bool(self.total("biaswatch_worker_owner"))

    def signal(self, number):
        os.kill(self.process.pid, number)

    def freeze(self):
        self.signal(signal.SIGSTOP)
        process = psutil.Process(self.process.pid)
        wait_for(lambda: process.status() == psutil.STATUS_STOPPED, pause=0.001)

    def kill(self):
        self.process.kill()
        self.process.join()

    def status(self, seconds=120):
        self.process.join(seconds)
        return self.process.exitcode

    def terminate(self):
        self.signal(signal.SIGTERM)
        return self.status()

    def peak_megabytes(self):
        """Linux keeps the peak for us."""
        with open(f"/proc/{self.process.pid}/status") as lines:  # noqa: PTH123
            return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1000
