"""The command that lists shifts and surges of attention, and explains each."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from ..app.settings import DRIFT, Settings
from ..processors.core.errors import quoted
from .options import format_option, with_selection
from .output import SIGN_NOTE, Row, Rows, print_data, print_table

if TYPE_CHECKING:
    from ..app.selection import Selection

_WORDS_SHOWN, _FLAGGED_SHOWN = 4, 5
_CAUSES = {
    "change_of_mind": "a change of mind",
    "change_of_speakers": "a change of who is talking",
    "both": "both a change of mind and of who is talking",
    "unclear": "a change of mind cannot be told from a change of who is talking",
}


@click.command()
@click.option("--attention", is_flag=True, help="Add the surges in how often a concept is named.")
@format_option
@with_selection(*DRIFT)
def shifts(settings: Settings, selection: Selection, attention: bool, form: str) -> None:
    """Print the shifts in the bias of pairs and the attitude to concepts, and why."""
    from ..app import results
    from ..sinks.results import FLAT_SHIFT_FIELDS

    rows, judged = results.shifts(settings, selection, attention)
    if form != "table":
        print_data(rows, FLAT_SHIFT_FIELDS, form)
        return
    print_shifts([row for row in rows if row["kind"] != "attention"], judged)
    print(f"\n{SIGN_NOTE} The gap is explicit minus implicit bias.")
    if attention:
        _print_surges([row for row in rows if row["kind"] == "attention"])


def title(row: Row) -> str:
    return (row["pair"] or row["concept"]) + (f" ({row['group']})" if row["group"] else "")


def print_shifts(records: Rows, judged: int) -> None:
    if not records:
        print(
            f"No shift was found in the {judged:,} series that could be judged."
            if judged
            else "No series has enough history to be judged, which is not the same as no shift."
        )
        return
    names = ("source", "lang", "of", "kind", "began", "found", "before", "after", "size")
    cells = [
        (
            *(each["source"], each["lang"], title(each), each["kind"]),
            *(str(each[name]) for name in ("started_at", "detected_at")),
            *(f"{each[name]:+.3f}" for name in ("before", "after", "size")),
            "-" if each["low"] is None else f"{each['low']:+.3f} to {each['high']:+.3f}",
            ", ".join(name for name in ("live", "unconfirmed") if each[name]),
        )
        for each in records
    ]
    print_table([(*names, "95% interval", ""), *cells], right=(6, 7, 8))
    for each in (each for each in records if each["sides"]):
        print(
            f"\n{each['source']} {each['lang']} {title(each)} {each['kind']}, {each['started_at']}"
        )
        _print_explanation(each)
        for review in each.get("reviews", ()):
            _print_review(review)


def _print_explanation(shift: Row) -> None:
    side, change = shift["sides"][0], shift["returning_change"]
    print(
        f"  {side['kind']} {side['concept']} went from {side['before']:+.2f} to "
        f"{side['after']:+.2f}; known authors: {shift['authors']:,}"
    )
    if shift["unconfirmed"]:
        print(
            f"  the level was {shift['after_at_detection']:+.2f} when it was found, which the days "
            "since do not confirm"
        )
    moved = "" if change is None else f", who moved by {change:+.2f}"
    print(
        f"  {_CAUSES[shift['cause']]}; authors heard both before and after: "
        f"{shift['returning_authors']:,}{moved}"
    )
    words = [
        (
            *("", word["word"], word["concept"], f"{word['change']:+.2f}"),
            f"{word['rate_before']:,.2f} to {word['rate_after']:,.2f}",
        )
        for word in shift["words"][:_WORDS_SHOWN]
    ]
    print_table([("", "word", "concept", "part", "statements a day"), *words], right=(3,))
    for statement in (one for one in shift["statements"] if one["text"]):
        print(f"  {statement['score']:+.2f} {quoted(statement['text'], 160)}")


def _print_surges(records: Rows) -> None:
    if not records:
        print("\nNo surge of attention was found.")
        return
    print("\nSurges of attention, as shares of all posts. They are no shifts in attitude.")
    cells = [
        (
            *(each["source"], each["lang"], title(each), str(each["started_at"])),
            *(f"{each[name]:.2%}" for name in ("before", "after")),
        )
        for each in records
    ]
    print_table([("source", "lang", "of", "began", "before", "that week"), *cells], right=(4, 5))


def _print_review(review: Row) -> None:
    outcomes = ("biased", "not_biased", "undecided", "waiting")
    counts = ", ".join(f"{review[name]} {name.replace('_', ' ')}" for name in outcomes)
    print(
        f"  review for {quoted(review['task'])} by the model {quoted(review['model'])} "
        f"(flagger {review['flagger']}): {counts}"
    )
    for one in [one for one in review["statements"] if one["biased"]][:_FLAGGED_SHOWN]:
        sure = "" if one["confidence"] is None else f" {one['confidence']:.2f}"
        text = quoted(one["text"], 160) if one["text"] else "(its text has been removed)"
        print(f"    {quoted(one['label'])}{sure} {text}")
        for comment in one["generated_comments"]:
            print(f"      generated comment: {quoted(comment['text'], 240)}")
