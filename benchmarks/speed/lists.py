"""What the default method costs beside `guarded`, and what more word lists cost."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.harness import biaswatch

from .corpora import CORES, Corpus, seconds_of, shares

_PAIRS, _POSTS = 300, 20_000


def compared(corpus: Corpus, folder: Path, device: str) -> Iterator[tuple[str, str]]:
    """With default settings, so that one worker's scorer has all the cores."""
    seconds = {}
    for method in ("guarded", "mentions"):
        store = "--store", tempfile.mkdtemp(dir=folder)
        command = "backfill", corpus.path, *store, "--method", method, "--device", device
        seconds[method] = seconds_of(lambda command=command: biaswatch(*command))
        run = json.loads(biaswatch("runs", "last", *store).stdout)
        yield (
            f"{method}: backfill, {len(CORES)} cores",
            f"{seconds[method]:.0f} s, {seconds[method] / seconds['guarded']:.2f} times guarded; "
            f"{run['counts']['statements']:,} statements; "
            f"{shares(run['seconds'], seconds[method])}",
        )


def with_more_pairs(corpus: Corpus, folder: Path, device: str) -> Iterator[tuple[str, str]]:
    lists, posts = Path(tempfile.mkdtemp(dir=folder)), folder / "sample.jsonl"
    for number in range(_PAIRS):
        sides = (
            f'{side} = {{id = "{side}{number}", words = ["zq{side}{number}"], '
            f"exemplars = {json.dumps([f'zq{side}{number}x{n}' for n in range(10)])}}}\n"
            for side in ("left", "right")
        )
        (lists / f"{number}.toml").write_text(f'lang = "{corpus.lang}"\n' + "".join(sides))
    sample = corpus.posts[:: max(len(corpus.posts) // _POSTS, 1)]
    posts.write_text("".join(json.dumps({"id": p.id, "text": p.text}) + "\n" for p in sample))
    few, many = (
        seconds_of(lambda more=more: biaswatch("extract", posts, "--device", device, *more))
        for more in ((), ("--wordlists", lists))
    )
    yield f"extract with {_PAIRS} more pairs", f"{many / few:.2f} times {few:.0f} s"
