"""Runs inside a worker: the real command, with shorter waits and places at which it can be held."""

import ctypes
import os
import sys
import threading
import time
from dataclasses import replace
from functools import partial

from biaswatch.app import daemon
from biaswatch.cli.__main__ import main as command
from biaswatch.sinks.store import Store
from biaswatch.stream.health import POSTS, STALL_SECONDS, Health
from biaswatch.stream.kafka.microbatch import StepWriter
from biaswatch.stream.processes import end_with_parent

NOWHERE, LIVE, HISTORY = 0, 1, 2
# A step can be held before it is measured, before each of its inserts, and before its commit.
START, END = 0, 99


class Switches(ctypes.Structure):
    """Shared with the test. It has no lock, which a killed worker would take with it."""

    _names = "hold point held stepping live_waits hold_windows windows_held stall"
    _fields_ = [(name, ctypes.c_int) for name in _names.split()]


class Clock:
    """The stall timers' clock. With `switches.stall`, that many seconds count as a whole stall."""

    def __init__(self, switches):
        self._switches, self._lock = switches, threading.Lock()
        self._now, self._read_at = 0.0, time.monotonic()

    def __call__(self):
        with self._lock:
            before, self._read_at = self._read_at, time.monotonic()
            speed = STALL_SECONDS / (self._switches.stall or STALL_SECONDS)
            self._now += (self._read_at - before) * speed
            return self._now


def main(arguments, times, environment, folder, log, switches):
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    end_with_parent()

    class Probed(daemon.Daemon):
        def __init__(self, settings, feeds):
            super().__init__(settings, feeds, times.worker)

        def run(self, site, start_logging):
            site.health = Health(Clock(switches))
            super().run(site, start_logging)

    daemon.Daemon = Probed
    _add_holds(switches, times.store)
    sys.argv = ["biaswatch", *arguments]
    sys.exit(command())


def _add_holds(switches, store_timeouts):
    store, turn, open_store = StepWriter._store, StepWriter.turn, Store.open
    step = threading.local()

    def reach(point):
        if step.armed and point >= switches.point:
            step.armed, switches.held = False, True
            while switches.hold == switches.stepping:
                time.sleep(0.002)
            switches.held = False

    def held_store(self, topic, records, live):
        switches.stepping = LIVE if live else HISTORY
        step.armed, step.inserts = switches.hold == switches.stepping, 0
        try:
            reach(START)
            letters = store(self, topic, records, live)
            reach(END)
            return letters
        finally:
            step.armed, switches.stepping = False, NOWHERE

    def noted_turn(self, job):
        switches.live_waits |= job == POSTS
        return turn(self, job)

    def held_insert(insert, table, rows):
        if rows and getattr(step, "armed", False):
            step.inserts += 1
            reach(step.inserts)
        while rows and table == "windows" and switches.hold_windows:
            switches.windows_held = True
            time.sleep(0.01)
        if table == "windows":
            switches.windows_held = False
        insert(table, rows)

    def open_held(location, write, amend, access):
        opened = open_store(location, write, amend, replace(access, timeouts=store_timeouts))
        opened.connection.insert = partial(held_insert, opened.connection.insert)
        return opened

    StepWriter._store, StepWriter.turn, Store.open = held_store, noted_turn, open_held
