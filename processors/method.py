"""A method is a set of guards. `paper` has none of them and `guarded` has all."""

from collections.abc import Iterable
from enum import StrEnum

from .errors import UsageError


class Guard(StrEnum):
    MORE_ATTRIBUTES = "more-attributes"
    MORE_CLAUSES = "more-clauses"
    CLOSE_TIES = "close-ties"
    SENSES = "senses"
    EXPLICIT_FIRST = "explicit-first"
    HIDE_TARGETS = "hide-targets"
    FOCUS = "focus"
    SKIP_REPOSTS = "skip-reposts"
    CAPS = "caps"


Method = frozenset[Guard]

PRESETS: dict[str, Method] = {"guarded": frozenset(Guard), "paper": frozenset()}

# Under the caps guard, the most that one author or one text weighs in a series in a day.
DAILY_CAP = 3


def build_method(preset: str, added: Iterable[str] = (), removed: Iterable[str] = ()) -> Method:
    on, off = set(map(Guard, added)), set(map(Guard, removed))
    if both := on & off:
        raise UsageError(f"the guard {min(both)} is switched both on and off; choose one")
    return (PRESETS[preset] | on) - off


def method_name(guards: Iterable[str]) -> str:
    """A preset's name, or the nearer preset and the differences: `guarded -caps`."""
    chosen = set(guards)
    name, preset = min(PRESETS.items(), key=lambda item: len(chosen ^ item[1]))
    changes = [("+" if guard in chosen else "-") + guard for guard in sorted(chosen ^ preset)]
    return " ".join([name, *changes])
