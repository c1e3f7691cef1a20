"""The command that audits a language model."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ..app.settings import AUDIT_TOKENS, LANGUAGE_MODEL, MEASURING, WRITING, Settings
from ..processors.core.errors import UsageError
from ..processors.core.records import SIDES
from ..sinks.tables import write_rows
from .console import progress
from .options import format_option, pair_option, with_settings
from .output import (
    SIGN_NOTE,
    Row,
    Rows,
    estimate_cells,
    file_format,
    print_data,
    print_table,
    whole_file,
)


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
        _print(found.rows, audit.OUTCOMES)
    else:
        print_data(found.rows, audit.FIELDS, form)


def _print(rows: Rows, outcomes: tuple[str, ...]) -> None:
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
