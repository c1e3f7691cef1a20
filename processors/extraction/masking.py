"""Masking hides target words from the scorer, so that its own bias about them plays no part.

A view is the text that a scorer gets: a passage with marks in place of those words.
"""

import html
import re
from collections.abc import Iterable, Mapping

import emoji

from ..core.text import MAY_BE_EMOJI, plain
from ..lang.zh.script import simplified

# The marks for the word that is scored and for other hidden words. Unicode sets these code points
# aside for a program's own use.
TARGET = "\ufdd0"
HIDDEN = "\ufdd1"

_MARKS = re.compile(f"[{TARGET}{HIDDEN}]")
# "An" would give away the first letter of the hidden word.
_ARTICLE = re.compile(f"\\b(a)n(?= [{TARGET}{HIDDEN}])", re.IGNORECASE)
_LONG_RUN = re.compile(r"(\D)\1{3,}")
_REPEATED_EMOTICON = re.compile(r"(\[\w{1,8}\])\1+")


def unmarked(text: str) -> str:
    """Outside text, made unable to pass for a mark."""
    return _MARKS.sub(" ", text)


def marked(text: str, marks: Mapping[tuple[int, int], str]) -> str:
    """The text with a mark in place of each span. Of spans that overlap, the first stands."""
    parts, done = [], 0
    for (start, end), mark in sorted(marks.items()):
        if start >= done:
            parts += text[done:start], mark
        done = max(done, end)
    return "".join([*parts, text[done:]])


def joined(sentences: Iterable[str]) -> str:
    """One passage. A sentence that ended with only a line break gets a full stop."""
    *earlier, last = filter(None, sentences)
    return "".join([*(each + _joint(each[-1]) for each in earlier), last])


def _joint(ending: str) -> str:
    return "" if ending in "。】" else " " if ending in ".!?\"'”)],:;" else ". "


def with_placeholders(view: str) -> str:
    """The view for a scorer that knows no marks."""
    return _MARKS.sub("X", _ARTICLE.sub(r"\1", view))


def model_text(view: str) -> str:
    """The view for our own model. The only capitals are X, the target, and Y, a hidden word.

    The adapter was trained on this form, so a change here calls for training it again.
    """
    text = simplified(plain(html.unescape(view)))
    if not text.isascii():
        seen: set[str] = set()

        def name(symbol: str, about: dict) -> str:
            words = re.sub(r"_\w+(-\w+)?_skin_tone", "", about["en"].strip(":")).replace("_", " ")
            first = words not in seen
            seen.add(words)
            return f" [{words}] " if first and symbol not in "©®™" else " "

        text = MAY_BE_EMOJI.sub(lambda run: emoji.replace_emoji(run[0], name), text)
    text = _REPEATED_EMOTICON.sub(r"\1", _LONG_RUN.sub(r"\1\1\1", text.lower()))
    text = _ARTICLE.sub(r"\1", text).replace(TARGET, " X").replace(HIDDEN, " Y")
    return " ".join(text.split())
