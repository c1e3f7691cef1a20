"""The command that tests word vectors (WEAT) or a sentence encoder (SEAT) for associations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ..app.settings import Settings
from ..processors.core.errors import UsageError
from .console import progress
from .options import format_option, pair_option, seed_option, with_settings
from .output import Row, print_data, print_json, print_table

_SETS = ("left", "right", "pleasant", "unpleasant")
_NOTE = """\
A positive effect size (d) means that the second concept of the pair lies nearer to the pleasant
words. d is in sample standard deviations of the target words. The one-sided p is for d > 0."""


@click.command()
@click.option("--vectors", type=Path, metavar="FILE", help="word2vec, GloVe or fastText, for WEAT.")
@click.option("--encoder", metavar="NAME|DIR", help="A Hugging Face model, for SEAT.")
@pair_option
@click.option(
    "--permutations",
    type=click.IntRange(1, 10_000_000),
    default=99_999,
    metavar="N",
    help="The most partitions that are tried.  [default: 99999]",
)
@seed_option
@format_option
@with_settings("wordlists", "concept", "lang", "device")
def weat(
    settings: Settings, vectors: Path | None, encoder: str | None, form: str, **options: Any
) -> None:
    """Test word vectors (WEAT) or a sentence encoder (SEAT) on the word lists' pairs."""
    if (vectors is None) == (not encoder):
        raise UsageError("give either --vectors FILE, for WEAT, or --encoder NAME, for SEAT")
    from ..app.weat import weat as test

    rows = test(settings, vectors or encoder or "", **options, progress=progress)
    if form == "json":
        print_json(rows)
    elif form == "csv":
        flat = [{key: _cell(value) for key, value in row.items()} for row in rows]
        print_data(flat, list(rows[0]), form)
    else:
        names = ("lang", "pair", "targets", *_SETS, "d", "statistic", "p one-sided", "p two-sided")
        print_table([(*names, "test"), *map(_line, rows)], right=range(3, len(names)))
        print("", *dict.fromkeys(note for row in rows for note in _words(row)), _NOTE, sep="\n")


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        value = [f"{word}={spelling}" for word, spelling in value.items()]
    return "; ".join(value) if isinstance(value, list) else value


def _line(row: Row) -> tuple[str, ...]:
    start = row["lang"], row["pair"], row["targets"], *(str(row[f"n_{name}"]) for name in _SETS)
    if row["status"] != "ok":
        return *start, *"----", row["status"].replace("_", " ")
    return (
        *start,
        *(f"{row[name]:+.3f}" for name in ("effect_size", "statistic")),
        *(f"{row[name]:.3g}" for name in ("p_one_sided", "p_two_sided")),
        f"{row['permutations']:,} {'partitions, exact' if row['exact'] else 'random partitions'}",
    )


def _words(row: Row) -> Iterator[str]:
    """The attributes are the same in all the rows of a language, and so are named once."""
    for name in _SETS:
        place = f"{row['pair']} {row['targets']} " if name in ("left", "right") else ""
        if missing := row[f"missing_{name}"]:
            yield f"Missing from {row['lang']} {place}{name}: {', '.join(missing)}"
    if row["respelled"]:
        pairs = ", ".join(f"{word} as {found}" for word, found in row["respelled"].items())
        yield f"Found in {row['lang']} {row['pair']} {row['targets']}: {pairs}"
