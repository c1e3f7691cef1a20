"""The `backfill` command as a whole, start-up included, beside the plain ways."""

import itertools
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil

from tests.harness import COMMAND, biaswatch

from .corpora import CORES, Corpus, line, on_cores, shares
from .plain import decoding_seconds, parsing_seconds, pipeline_seconds, search_seconds

_TIMED = 300


@dataclass
class Backfilled:
    seconds: float
    # Of the largest process.
    peak_bytes: int
    stages: dict[str, float]
    statements: int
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
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, *map(peak_bytes, [process, *process.children(True)]))
            time.sleep(0.05)
        seconds = time.monotonic() - started
        log.seek(0)
        assert process.returncode == 0, log.read()
    manifest = json.loads(biaswatch("runs", "last", "--store", store).stdout)
    return Backfilled(seconds, peak, manifest["seconds"], manifest["counts"]["statements"], store)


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
    """Shared machines drift, so spaCy is timed before and after what is set against it."""
    count = len(corpus.posts)

    def run(given: Corpus, workers: int, *flags: str) -> Backfilled:
        return backfill(given, tempfile.mkdtemp(dir=folder), workers, "--device", device, *flags)

    def rate(seconds: float) -> str:
        return f"{count / seconds:,.0f} posts/s ({seconds:.1f} s)"

    with on_cores(CORES[:1]):
        yield "the limit: decoding alone", rate(decoding_seconds(corpus))
        before = parsing_seconds(corpus, sample // 2)
        paper, one = run(corpus, 1, "--method", "paper"), run(corpus, 1)
        stock, tuned = map(fmean, zip(before, parsing_seconds(corpus, sample // 2), strict=True))
        exported = biaswatch("export", "--format", "jsonl", "--store", one.store).stdout
        rows = [json.loads(each) for each in exported.split("\n") if each]
        some = [it["text"] for it in random.Random(0).sample(rows, min(_TIMED, len(rows)))]
        plain = pipeline_seconds(pipeline, some) * one.statements / max(len(some), 1)
        plain += search_seconds(corpus, {each["word"] for each in rows})
    yield "spaCy on every post, no NER", f"{rate(stock)}; with NumPy's products {rate(tuned)}"
    for name, done in (("paper", paper), ("mentions", one)):
        yield (
            f"{name}, one core",
            f"{rate(done.seconds)}; {stock / done.seconds:.1f} times spaCy "
            f"({tuned / done.seconds:.1f}); {done.statements:,} statements; "
            f"{done.peak_bytes / 1e9:.2f} GB; {shares(done.stages, done.seconds)}",
        )
    yield "against a word search and transformers", f"{plain / one.seconds:.1f} times"
    yield "two workers", _spread(one, run(corpus, 2))
    whole, tenth = (Corpus(corpus.lang, folder / f"{name}.jsonl") for name in ("whole", "tenth"))
    whole.path.write_bytes(b"".join(line(post) + b"\n" for post in corpus.posts))
    tenth.path.write_bytes(b"".join(line(post) + b"\n" for post in corpus.posts[::10]))
    one, two = run(whole, 1), run(whole, 2)
    yield "two workers on one large file", _spread(one, two)
    small, shared = run(tenth, 1), run(tenth, 2)
    # Loading the models takes as long for a tenth of the posts as for all.
    gain = (one.seconds - small.seconds) / (two.seconds - shared.seconds)
    yield "the same on the posts beyond the first tenth", f"{gain:.2f} times one"
    growth = two.peak_bytes / shared.peak_bytes
    yield "their memory against that for a tenth of it", f"{growth:.2f} times"


def _spread(one: Backfilled, two: Backfilled) -> str:
    """The share that does not spread follows from Amdahl's law."""
    gain = one.seconds / two.seconds
    return (
        f"{gain:.2f} times one ({one.seconds:.0f} s and {two.seconds:.0f} s), so "
        f"{2 / gain - 1:.0%} does not spread; storing is {one.stages['store'] / one.seconds:.1%}; "
        f"the largest process has {two.peak_bytes / 1e9:.2f} GB"
    )
