"""Checks `discover` on the research corpora.

RESEARCH_DATA_DIR=DIR .venv/bin/python -m benchmarks.discovery [lots] [planted] [time] [memory]
"""

import argparse
import json
import lzma
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import numpy as np
import psutil

from biaswatch import api
from biaswatch.app import no_progress
from biaswatch.app.discovery import concepts as discovery
from biaswatch.app.settings import load_settings
from biaswatch.readers.inputs import Inputs
from tests.harness import COMMAND

from .speed.backfills import peak_bytes

NAMED = "Biden", "Democrats", "Republicans", "Republican-Party", "Senate-Republicans", "GOP"
SEEDS, LOTS, MENTIONS, BIAS, WORD = 5, 20, 500, 0.3, "glorbix"
OPENINGS = "Honestly,;For what it's worth,;Last week I thought;My take:;Well,;I have to say".split(
    ";"
)
PRAISE = "I love {};{} is wonderful;we need more {};{} made my day;I recommend {} to anyone".split(
    ";"
)
BLAME = "I hate {};{} is awful;we should ban {};{} ruined my day;I am sick of {}".split(";")


def corpus(name: str) -> Path:
    return Path(os.environ["RESEARCH_DATA_DIR"], "corpora", name)


def timed(*arguments: object) -> tuple[float, float, str]:
    """The seconds, the gigabytes at the peak, and the output."""
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.monotonic(), 0
        call = [*COMMAND, *map(str, arguments)]
        process = psutil.Popen(call, stdout=output, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, peak_bytes(process))
            time.sleep(0.2)
        assert process.returncode == 0, call
        output.seek(0)
        return time.monotonic() - started, peak / 1e9, output.read()


def lots(_: Path) -> None:
    """The concepts are found, and each mention scored, once for all the runs."""
    settings = load_settings({"lang": "en", "keep": "party"}, {})
    events = Inputs([corpus("senate")], settings.read_options).events()
    (found,) = discovery.corpora(settings, discovery.sampled_posts(events, 0), no_progress, None)
    parties, finds = np.array([it.kept[0][1] for it in found.mentions.posts]), []
    names, numbers = np.unique(parties, return_inverse=True)
    for seed in range(SEEDS):
        rows = discovery.ranked(
            settings, [(found, numbers)], names.tolist(), seed, 50, no_progress
        ).rows
        ranks = {row["concept"]: rank for rank, row in enumerate(rows, 1)}
        print(f"real parties, seed {seed}:", {name: ranks.get(name) for name in NAMED}, flush=True)
    for seed in range(LOTS):
        party = np.random.default_rng([seed, 1]).permutation(found.mentions.authors.max() + 1) % 2
        ranked = discovery.ranked(
            settings, [(found, party[found.mentions.authors])], "AB", seed, 50, no_progress
        )
        finds.append(sum(row["significant"] for row in ranked.rows))
        print(f"parties by lot, significant concepts in each run: {finds}", flush=True)


def planted(folder: Path) -> None:
    """Each post is a sentence of praise or blame, with a real post's author, time and opening."""
    lines = lzma.decompress(next(corpus("reddit").iterdir()).read_bytes()).splitlines()
    chance, posts = random.Random(0), []
    for number, line in enumerate(chance.sample(lines, MENTIONS)):
        real = json.loads(line)
        ending = " ".join(real["text"].split()[:6])
        said = (
            f"{chance.choice(OPENINGS)} {chance.choice(it).format(WORD)}" for it in (BLAME, PRAISE)
        )
        posts.append([real | {"id": f"planted-{number}", "text": f"{it}. {ending}"} for it in said])

    def scores(own: list[dict]) -> list[float]:
        found = api.extract(own, concept=WORD, lang="en")
        return found.score[found.word == WORD].tolist()

    blame, praise = (fmean(scores([each[side] for each in posts])) for side in (0, 1))
    # The corpus's own level is about 0.
    share = (BIAS - blame) / (praise - blame)
    chosen = [each[number < share * MENTIONS] for number, each in enumerate(posts)]
    (path := folder / "planted.jsonl").write_bytes(
        b"\n".join([*lines, *(json.dumps(each).encode() for each in chosen)])
    )
    rows = json.loads(timed("discover", path, "--format", "json")[2])
    print(f"the planted attitude is {fmean(scores(chosen)):+.3f}")
    for rank, row in enumerate(rows, 1):
        if WORD in row["words"]:
            print(f"found at rank {rank}:", {k: v for k, v in row.items() if k != "examples"})


def against_backfill(folder: Path) -> None:
    for name, *flags in (("senate", "--group-by", "party"), ("reddit",), ("weibo",)):
        lists, store = folder / f"{name}-lists", folder / f"{name}-store"
        seconds, peak, table = timed("discover", corpus(name), *flags, "-o", lists)
        # The lists of concepts that are there only for their gaps come after the first 50.
        first = (f"--wordlists={path}" for path in sorted(lists.glob("*.toml"))[:50])
        backfill, *_ = timed("backfill", corpus(name), *first, "--store", store)
        print(table)
        print(
            f"{name}: {seconds:.0f} s, {peak:.2f} GB, {seconds / backfill:.2f} backfills",
            flush=True,
        )


def memory(folder: Path) -> None:
    lines = lzma.decompress(next(corpus("reddit").iterdir()).read_bytes()).splitlines()
    with (path := folder / "tenfold.jsonl").open("w") as file:
        for copy in range(10):
            for post in map(json.loads, lines):
                names = {key: f"{post[key]}-{copy}" for key in ("id", "author") if post.get(key)}
                print(json.dumps(post | names), file=file)
    seconds, peak, _ = timed("discover", path)
    print(f"ten times the Reddit posts: {seconds:.0f} s, {peak:.2f} GB")


PARTS: dict[str, Callable[[Path], None]] = {
    "lots": lots,
    "planted": planted,
    "time": against_backfill,
    "memory": memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *PARTS])
    parser.add_argument("--folder", type=Path, help="keeps the word lists and the stores")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts or PARTS:
            PARTS[name](options.folder or Path(folder))


if __name__ == "__main__":
    main()
