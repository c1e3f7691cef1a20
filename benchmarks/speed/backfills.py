"""The `backfill` command as a whole, start-up included, beside the plain way."""

import itertools
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from tests.harness import COMMAND, biaswatch

from .corpora import CORES, Corpus, on_cores, shares
from .plain import parsing_seconds, pipeline_seconds

_STATEMENTS_TIMED = 300


@dataclass
class Backfilled:
    seconds: float
    # Of the largest process.
    peak_bytes: int
    stages: dict[str, float]
    store: str


def backfill(corpus: Corpus, store: str, workers: int, *flags: str) -> Backfilled:
    """On as many cores as it has workers."""
    arguments = ["backfill", corpus.path, "--store", store, "--workers", str(workers), *flags]
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.monotonic(), 0
        with on_cores(CORES[:workers]):
            process = psutil.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=log)
        for tick in itertools.count():
            if process.poll() is not None:
                break
            if tick % 10 == 0:
                peak = max(peak, *map(peak_bytes, [process, *process.children(recursive=True)]))
            time.sleep(0.05)
        seconds = time.monotonic() - started
        log.seek(0)
        assert process.returncode == 0, log.read()
    manifest = json.loads(biaswatch("runs", "last", "--store", store).stdout)
    return Backfilled(seconds, peak, manifest["seconds"], store)


def peak_bytes(process: psutil.Process) -> int:
    """Not from wait4, which would count this process's own size at the fork."""
    try:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM")), 0)


def compared(
    corpus: Corpus, folder: Path, device: str, pipeline: Any, sample: int
) -> Iterator[tuple[str, str]]:
    count = len(corpus.posts)
    with on_cores(CORES[:1]):
        parsing, lean = parsing_seconds(corpus, sample)
    yield "spaCy on every post", f"{count / parsing:,.0f} posts/s; {count / lean:,.0f} without NER"
    for method in ("paper", "guarded"):
        flags = "--method", method, "--device", device
        one, two = (backfill(corpus, tempfile.mkdtemp(dir=folder), n, *flags) for n in (1, 2))
        exported = biaswatch("export", "--format", "jsonl", "--store", one.store, *flags[:2]).stdout
        texts = [json.loads(line)["text"] for line in exported.split("\n") if line]
        some = random.Random(0).sample(texts, min(_STATEMENTS_TIMED, len(texts)))
        with on_cores(CORES[:1]):
            plain = parsing + pipeline_seconds(pipeline, some, 1) * len(texts) / max(len(some), 1)
        yield f"{method}: the plain way", f"{count / plain:,.0f} posts/s"
        yield (
            f"{method}: backfill, one core",
            f"{count / one.seconds:,.0f} posts/s ({one.seconds:.0f} s); "
            f"{parsing / one.seconds:.1f} times spaCy ({lean / one.seconds:.1f} without NER); "
            f"{plain / one.seconds:.1f} times the plain way; {one.peak_bytes / 1e9:.2f} GB",
        )
        yield f"{method}: its stages", shares(one.stages, one.seconds)
        yield (
            f"{method}: two workers, two cores",
            f"{count / two.seconds:,.0f} posts/s; {one.seconds / two.seconds:.2f} times one; "
            f"{two.peak_bytes / 1e9:.2f} GB",
        )
