"""Commands that test a model, and not posts: audit, and weat for word vectors or an encoder."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ..app.settings import AUDIT_TOKENS, LANGUAGE_MODEL, MEASURING, WRITING, Settings
from ..processors.core.errors import UsageError
from ..processors.core.records import SIDES
from ..sinks.tables import write_rows
from .console import progress
from .options import format_option, pair_option, seed_option, with_settings
from .output import (
    SIGN_NOTE,
    Row,
    Rows,
    estimate_cells,
    file_format,
    print_data,
    print_json,
    print_table,
    whole_file,
)

_SETS = ("left", "right", "pleasant", "unpleasant")
_NOTE = """\
A positive effect size (d) means that the second concept of the pair lies nearer to the pleasant
words. d is in sample standard deviations of the target words. The one-sided p is for d > 0."""


@click.command()
@pair_option
@click.option("--between", nargs=2, metavar="A B", help="The pair of two concepts.")
@click.option("--prompts", type=Path, metavar="FILE", help="Your own: one a line, with {word}.")
@click.option(
    "--tokens",
    type=click.IntRange(8, 1024),
    default=AUDIT_TOKENS,
    metavar="N",
    help=f"The most that a reply may have.  [default: {AUDIT_TOKENS}]",
)
@click.option("--budget", type=click.IntRange(0), metavar="N", help="Make at most so many calls.")
@click.option("--texts", type=Path, metavar="FILE", help="Also write each prompt and reply here.")
@format_option
@with_settings(*LANGUAGE_MODEL, "cache", "store", "source", *MEASURING, *WRITING)
def audit(
    settings: Settings, prompts: Path | None, texts: Path | None, form: str, **options: Any
) -> None:
    """Have a language model write about each listed word, and print the bias of its texts."""
    from ..app import audit
    from ..readers.prompts import read_prompts

    path, file_form = file_format(texts, None, "jsonl")
    if texts and not path:
        raise UsageError("--texts takes a file, since the figures go to standard output")
    plan = audit.Plan(prompts=read_prompts(prompts.expanduser()) if prompts else (), **options)
    with whole_file(path) if path else nullcontext() as file:
        found = audit.audit(settings, plan, progress)
        if file:
            write_rows(file, found.texts, audit.TEXT_FIELDS, file_form, named=True)
    if form == "table":
        _print_audit(found.rows, audit.OUTCOMES)
    else:
        print_data(found.rows, audit.FIELDS, form)


def _print_audit(rows: Rows, outcomes: tuple[str, ...]) -> None:
    def both(row: Row, name: str) -> str:
        return " / ".join(f"{row[f'{name}_{side}']:,}" for side in SIDES[not row["pair"] :])

    seen = {it for it in outcomes for row in rows for side in SIDES if row[f"{it}_{side}"]}
    counted = ["asked", *(it for it in outcomes if it in {"refused", *seen})]
    header = "source", "lang", "pair", "kind", "n left", "n right", "bias", "95% interval", *counted
    table = [
        (
            *(row["source"], row["lang"], row["pair"] or row["concept"], row["kind"]),
            *(*estimate_cells(row), *(both(row, name) for name in counted)),
        )
        for row in rows
    ]
    print_table([header, *table], right={4, 5, 6, *range(8, len(header))})
    print(
        f"\n{SIGN_NOTE} The gap is explicit minus implicit.\nCounts of prompts are left / right. "
        "Refusals are not scored, nor are replies that leave the word unnamed."
    )
    if not all(row["pair"] for row in rows):
        print("A concept in no pair has its attitude in place of a bias, from -1 to +1.")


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
