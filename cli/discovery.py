"""Commands that help to choose concepts and their words: discover and words."""

import logging
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..app.settings import MEASURING, READING, SCORING, Settings
from ..processors.core.errors import UsageError
from ..processors.core.toml_files import toml_value
from ..readers.files import shown
from ..readers.inputs import Inputs
from .console import progress
from .options import format_option, paths_argument, seed_option, with_settings
from .output import Row, Rows, number, print_data, print_json, print_table

if TYPE_CHECKING:
    from ..sinks.report.discovery import Discovered

log = logging.getLogger(__name__)

_READING = tuple(name for name in READING if name != "keep")
_SCORING = tuple(name for name in SCORING if name != "concept")
_GAPS_SHOWN = 10


@click.command()
@paths_argument
@click.option("--group-by", metavar="COLUMN", help="Rank by how far this column's groups differ.")
@click.option("-o", "--output", type=Path, metavar="DIR", help="For word lists and a page.")
@click.option(
    "--top",
    type=click.IntRange(1, 1000),
    default=50,
    metavar="N",
    help="The concepts in the table and in DIR.  [default: 50]",
)
@seed_option
@format_option
@with_settings(*_SCORING, "parser", "min_effect", *_READING)
def discover(
    settings: Settings,
    paths: tuple[Path, ...],
    group_by: str | None,
    output: Path | None,
    top: int,
    seed: int,
    form: str,
) -> None:
    """Find the concepts that posts are biased about, with no word list."""
    from ..app.discovery import concepts as discovery
    from ..sinks.report.discovery import files

    settings = discovery.for_discovery(settings, group_by)
    inputs, folder = Inputs(paths, settings.read_options), output and _new_folder(output)
    with discovery.naming_group_by(), progress("discover", inputs.total_bytes) as meter:
        posts = discovery.sampled_posts(inputs.events(meter), seed)
        inputs.tally.check()
    found = discovery.discover(settings, posts, seed, top, progress)
    if folder:
        for name, content in files(found):
            (folder / name).write_text(content, "utf-8")
        log.info("wrote the word lists and index.html to %s", shown(folder))
    _print(found.rows, form, lambda: _print_ranking(found))


def _new_folder(given: Path) -> Path:
    """Lists that the user has edited must not be written over, nor mixed with new ones."""
    (folder := given.expanduser()).parent.mkdir(parents=True, exist_ok=True)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"-o {shown(given)} exists and is no empty folder; name a new one")
    folder.mkdir(exist_ok=True)
    return folder


def _print(rows: Rows, form: str, as_table: Callable[[], None]) -> None:
    if form == "json":
        print_json(rows)
    elif form == "csv":
        print_data(rows, [*rows[0]], form)
    else:
        as_table()


def _print_ranking(found: "Discovered") -> None:
    from ..processors.discovery.concordance import excerpt

    is_mixed = len({row["lang"] for row in found.rows}) > 1

    def name(row: Row) -> str:
        return f"{row['words'][0]} ({row['lang']})" if is_mixed else row["words"][0]

    def figure(row: Row, key: str, is_significant: bool) -> list[str]:
        low, high = (number(row[f"{key}_{end}"], "+.2f") for end in ("low", "high"))
        return [number(row[key], "+.2f"), f"{low} to {high}", "yes" if is_significant else "no"]

    def means(row: Row) -> list[str]:
        sides = [it for it in ("first", "second") if it in row]
        own = [f"{row[it]} {number(row[f'mean_{it}'], '+.2f')}" for it in sides]
        return own or [number(row["mean"], "+.2f"), number(row["level"], "+.2f")]

    tested = ["95% interval", "significant"]
    compared = ["first", "second"] if found.column else ["attitude", "level"]
    table = [["concept", "posts", *compared, "difference", *tested, "example"]]
    for row in found.leading:
        example = row["examples"][len(row["examples"]) > 1]
        cells = figure(row, "difference", row["significant"])
        quote = excerpt(example["text"], example["word"], row["words"])
        table.append([name(row), f"{row['posts']:,}", *means(row), *cells, quote])
    print_table(table, right=range(1, 5))
    table = [["concept", "explicit", "implicit", "gap", *tested, "exemplars"]]
    for row in found.gaps[:_GAPS_SHOWN]:
        both = (number(it, "+.2f") for it in (row["mean"], row["implicit"]))
        cells = figure(row, "gap", row["gap_significant"])
        table.append([name(row), *both, *cells, ", ".join(row["exemplars"])])
    if table[1:]:
        print()
        print_table(table, right=range(1, 4))
    print(f"\n{found.finds:,} of {found.tried:,} comparisons are significant.")
    print("One half of the authors set the order, and the other half gave the figures.")


@click.command()
@paths_argument
@format_option
@with_settings(*MEASURING, *_READING)
def words(settings: Settings, paths: tuple[Path, ...], form: str) -> None:
    """Show what each listed word matches in some posts, and how to mend the list."""
    from ..app.discovery.words import narrowed_pipeline
    from ..app.discovery.words import words as describe

    inputs = Inputs(paths, replace(settings, keep=()).read_options)
    pipeline = narrowed_pipeline(settings)
    with progress("words", inputs.total_bytes) as meter:
        rows = describe(pipeline, inputs.events(meter), settings)
    # With a file missing, a word could wrongly seem never to occur.
    inputs.tally.check()
    _print(rows, form, lambda: _print_words(rows))


def _print_words(rows: Rows) -> None:
    for (concept, lang), group in groupby(rows, lambda row: (row["concept"], row["lang"])):
        print(f"{concept} ({lang})")
        own = list(group)
        for row in (each for each in own if each["n"]):
            figures = f"{row['share']:.0%} of the {row['kind']} weight, mean {row['mean']:+.2f}"
            print(f"  {row['word']}: {row['n']:,} hit{'s' * (row['n'] > 1)}, {figures}")
            if phrases := ", ".join(f"{it['text']} ({it['n']:,})" for it in row["phrases"]):
                among = f" in a sample of {row['sampled']:,}" * (row["sampled"] < row["n"])
                print(f"    phrases{among}: {phrases}")
            print(*(f"    | {each}" for each in row["contexts"]), sep="\n")
            sys.stdout.writelines(f"    ! {each}\n" for each in row["advice"])
        if absent := ", ".join(row["word"] for row in own if not row["n"]):
            print(f"  ! never occurs in a statement: {absent}")
        if further := own[0]["further_exemplars"]:
            print(f"  further exemplars to consider: {toml_value(further)}")
        print()
