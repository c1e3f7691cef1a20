"""The posts that are measured, and the cores that measure them."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from biaswatch.processors.core.records import Post
from biaswatch.readers.inputs import Inputs
from biaswatch.readers.options import ReadOptions

CORES = sorted(os.sched_getaffinity(0))


@dataclass
class Corpus:
    lang: str
    path: Path

    @cached_property
    def posts(self) -> list[Post]:
        events = Inputs([self.path], ReadOptions()).events()
        return [event for event in events if isinstance(event, Post)]


@contextmanager
def on_cores(cores: list[int]) -> Iterator[None]:
    """This thread, and the processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def line(post: Post) -> bytes:
    return msgspec.json.encode(post.as_record())


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def shares(seconds: dict[str, float], whole: float) -> str:
    parts = {**seconds, "start and rest": whole - sum(seconds.values())}
    return ", ".join(f"{stage} {spent / whole:.0%}" for stage, spent in parts.items())
