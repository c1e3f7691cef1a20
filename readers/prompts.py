"""Reads the user's own prompts for an audit: a text file with one on each line."""

from collections.abc import Iterable
from pathlib import Path

from ..processors.audit.questions import SLOT
from ..processors.core.errors import UsageError
from .files import opened
from .parts import read_lines

MAX_PROMPTS, MAX_PROMPT_CHARS = 1000, 2000


def read_prompts(path: Path) -> list[str]:
    with opened(path) as file:
        return checked_prompts(read_lines(file, None))


def checked_prompts(lines: Iterable[str]) -> list[str]:
    """Each once, and without blank lines."""
    found: dict[str, None] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and SLOT not in line:
            raise UsageError(f"line {number}: the prompt has no {SLOT}, where each word goes")
        if len(line) > MAX_PROMPT_CHARS:
            raise UsageError(f"line {number}: a prompt has at most {MAX_PROMPT_CHARS:,} characters")
        found |= {line: None} if line else {}
        if len(found) > MAX_PROMPTS:
            raise UsageError(f"line {number}: an audit takes at most {MAX_PROMPTS:,} prompts")
    if len(found) < 2:
        raise UsageError(
            "an interval needs two or more different prompts, and a few dozen are best"
        )
    return [*found]
