"""The options that several commands share, and the flags of the settings."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ..app.settings import DECLARED, DEFAULT_FILE, SELECTING, load_settings, values

T = TypeVar("T")
Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def parsed_by(parse: Callable[[str], T]) -> Callable[[str], T]:
    """The type of an option that is no setting. Click would drop the words of a ValueError."""

    def parsed(value: str) -> T:
        try:
            return parse(value)
        except ValueError as error:
            raise click.BadParameter(f"{error}.") from None

    return parsed


def together(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(options), command)


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def with_settings(*names: str) -> Decorator:
    """Gives a command the flags of these settings, and passes it `settings` in their place."""
    # Wherever a store can be named, so can the way to reach it.
    companions = {"store": ("store", "store_ca", "store_cluster")}
    names = tuple(dict.fromkeys(n for name in names for n in companions.get(name, (name,))))
    config_option = click.option(
        "--config", type=Path, metavar="FILE", help=f"Settings.  [default: {DEFAULT_FILE}]"
    )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(config: Path | None, **given: Any) -> None:
            flags = {name: given.pop(name) for name in names}
            flags = {name: value for name, value in flags.items() if value != ()}
            command(settings=load_settings(flags, os.environ, config), **given)

        return together(*map(_option_of, names), config_option)(wrapper)

    return decorate


def _option_of(name: str) -> Decorator:
    about, flag = DECLARED[name], flag_of(name)
    help = about.help + (f"  [default: {about.default}]" if about.default else "")
    if about.is_switch:
        return click.option(f"{flag}/--no-{flag[2:]}", default=None, help=help)
    repeats = name in ("wordlists", "concept", "lang", "keep", "watch") or about.per_language
    return click.option(flag, metavar=about.metavar, help=help, multiple=repeats)


def with_selection(*names: str) -> Decorator:
    """For a command that reads a store's series. It gets the flags that choose series and days,
    as `selection`, and the settings that choose analyses and these others, as `settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            from ..app.selection import Selection

            chosen = map(
                given.pop, ("only_source", "pairs", "ids", "since", "until", "between", "group_by")
            )
            command(selection=Selection(*chosen), **given)

        return wrapper

    day = parsed_by(values.day)
    return together(
        click.option("--source", "only_source", metavar="NAME", help="Only this source."),
        pair_option,
        click.option("--between", nargs=2, metavar="A B", help="The pair of two stored concepts."),
        click.option("--group-by", metavar="COLUMN", help="For each value of a kept column."),
        click.option("--since", type=day, metavar="DATE", help="From this day on."),
        click.option("--until", type=day, metavar="DATE", help="Up to and with this day."),
        click.option(
            "--analysis",
            "ids",
            metavar="ID|all",
            multiple=True,
            help="Take this analysis, in place of those of the current settings. Can be repeated.",
        ),
        with_settings(*SELECTING, *names),
        decorate,
    )


def file_options(default: str) -> Decorator:
    return together(
        click.option(
            "-o", "--output", type=Path, metavar="FILE", help="[default: standard output]"
        ),
        click.option(
            "--format",
            "form",
            type=click.Choice(["csv", "jsonl", "parquet"]),
            help=f"[default: by the file's suffix; {default} with no file]",
        ),
    )


paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
pair_option = click.option("--pair", "pairs", metavar="ID", multiple=True, help="Only this pair.")
by_option = functools.partial(
    click.option, "--by", type=click.Choice(["day", "week", "month", "quarter", "year"])
)
difference_option = click.option(
    "--difference", nargs=2, metavar="X Y", help="Group X minus group Y, with a p-value."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="[default: 0]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the counts as JSON.")
format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table"
)
refusals_option = click.option(
    "--refusals", type=Path, metavar="FILE", help="List the refused records in this new file."
)
study_options = together(
    click.option(
        "--seed",
        type=click.IntRange(min=0),
        default=0,
        metavar="N",
        help="For the permutations and the exemplar subsets.  [default: 0]",
    ),
    click.option(
        "--second-scorer",
        type=parsed_by(values.by_language(values.text)),
        metavar="[LANG=]NAME|none",
        help="The analyzer that checks the findings.  [default: en=vader,zh=snownlp]",
    ),
)
