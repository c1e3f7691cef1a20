"""Measures the plain way, the backfill and the stream side by side, on a quiet Linux machine.

make bench [ARGS="[PART...] [--device cuda] [--en PATH] [--zh PATH]"]
"""

import argparse
import functools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from biaswatch.app import models
from biaswatch.app.settings import load_settings
from biaswatch.processors.scorers.devices import choose_device

from ..scaling import generated, json_lines
from . import backfills, concepts, delays, explorer, lists, scoring, streams
from .corpora import Corpus
from .plain import pipeline_on_base
from .refreshing import refresh_cost

QUICK = ("backfill", "scorer", "delay")
PARTS = (*QUICK, "stream", "lists", "fidelity", "windows", "concepts", "explorer", "memory")
Rows = Iterator[tuple[str, str]]


def chosen_corpora(given: argparse.Namespace, folder: Path) -> list[Corpus]:
    if named := [Corpus(lang, path) for lang in ("en", "zh") if (path := getattr(given, lang))]:
        return named
    if data := os.environ.get("RESEARCH_DATA_DIR"):
        return [
            Corpus("en", Path(data, "corpora/congress")),
            Corpus("zh", Path(data, "corpora/weibo")),
        ]
    print("With no RESEARCH_DATA_DIR, --en or --zh, the posts are GENERATED, in English only.\n")
    json_lines(folder / "posts", generated(100_000))
    return [Corpus("en", folder / "posts")]


def stream_rows(services: streams.Stack, corpus: Corpus, device: str) -> Rows:
    for method in ("paper", "guarded"):
        flags = "--method", method, "--device", device
        # Into the same server, so that neither has ClickHouse on its own core.
        store = services.clickhouse.url(f"{corpus.lang}_{method}")
        seconds = backfills.backfill(corpus, store, 1, *flags).seconds
        said = streams.drained(services, corpus, True, seconds, *flags)
        yield f"{method}: stream, packed records", said
    yield "guarded: one post a record", streams.drained(services, corpus, False, seconds, *flags)


def window_rows(services: streams.Stack) -> Rows:
    pipeline = models.pipeline(load_settings({"scorer": "vader", "lang": "en"}, {}))
    places = {
        "embedded": lambda name: str(services.folder / name),
        "server": services.clickhouse.url,
    }
    for kind, place in places.items():
        small, large = (refresh_cost(place(f"of{n}"), pipeline, n) for n in (10**6, 10**7))
        yield (
            f"refreshing the windows, {kind}",
            f"{small.seconds:.2f} s with 1 million statements, and "
            f"{large.seconds / small.seconds:.2f} times that with 10; "
            f"{small.rows:,.0f} rows read, and {large.rows / small.rows:.2f} times that; "
            f"the first refresh {small.first_seconds:.2f} s and {large.first_seconds:.2f} s",
        )


def concept_rows(folder: Path) -> Rows:
    stores = [str(folder / f"concepts{count}") for count in (1, 10)]
    for store, count in zip(stores, (10**6, 10**7), strict=True):
        concepts.fill(store, count)
    for what, unit, measure in (
        ("one concept's attitude", "s", concepts.query_seconds),
        ("the daemon's peak memory", "MB", concepts.daemon_megabytes),
    ):
        small, large = map(measure, stores)
        said = f"{small:.2f} {unit} with 1 million statements, and {large / small:.2f} times that"
        yield f"{concepts.CONCEPTS} concepts: {what}", f"{said} with 10"


def show(lang: str, rows: Rows) -> None:
    for what, figures in rows:
        print(f"| {lang} | {what} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}, or all")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--en", type=Path, help="your own posts in English")
    parser.add_argument("--zh", type=Path, help="and in Chinese")
    parser.add_argument("--sample", type=int, default=4000, help="posts that plain spaCy parses")
    parser.add_argument("--posts", type=int, default=2_000_000, help="for the part `memory`")
    given = parser.parse_args()
    parts = PARTS if "all" in given.parts else given.parts or QUICK
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    device = choose_device(given.device)
    plain = functools.cache(lambda: pipeline_on_base(device))
    os.environ["BIASWATCH_AUTHOR_KEY"] = "a key for this benchmark"
    with tempfile.TemporaryDirectory() as name:
        corpora = chosen_corpora(given, folder := Path(name))
        # Fetching and converting the models is no part of any time.
        for method in ("mentions", "guarded"):
            models.pipeline(load_settings({"device": device, "method": method}, {}))
        print("| | what | measured |\n|---|---|---|")
        for corpus in corpora:
            if "lists" in parts:
                show(corpus.lang, lists.with_more_pairs(corpus, folder, device))
            if "backfill" in parts:
                show(corpus.lang, backfills.compared(corpus, folder, device, plain(), given.sample))
            if "scorer" in parts:
                show(corpus.lang, scoring.speed(corpus, folder, device))
            if "fidelity" in parts:
                show(corpus.lang, scoring.fidelity(corpus, folder, device))
        if "concepts" in parts:
            show("", concept_rows(folder))
        if "explorer" in parts:
            show("", explorer.compared(str(folder / "explored")))
        if not {"stream", "delay", "windows", "memory"} & set(parts):
            return
        with streams.stack(folder) as services:
            for corpus in corpora:
                if "stream" in parts:
                    show(corpus.lang, stream_rows(services, corpus, device))
                if "delay" in parts:
                    show(corpus.lang, delays.compared(services, corpus, "--device", device))
            if "windows" in parts:
                show("", window_rows(services))
            if "memory" in parts:
                flags = "--method", "guarded", "--device", device
                said = streams.memory(services, corpora[0], given.posts, *flags)
                show(corpora[0].lang, iter([("a worker's memory", said)]))


if __name__ == "__main__":
    main()
