"""What more word lists cost."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.harness import biaswatch

from .corpora import Corpus, seconds_of

_PAIRS, _POSTS = 300, 20_000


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
