"""Cuts a post into sentences and prepares them for matching and parsing."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterator

# Longer runs with no sentence end are cut, which bounds the work of the parser and the scorer.
MAX_SENTENCE_CHARS = 1000

_BOUNDARY = re.compile(r"[\r\n\u2028\u2029]|(?<![.!?…])[.!?…]++[\"'”’)\]]*+(?=\s)")
_WORD_BEFORE_STOP = re.compile(r"[\w.]+$")
_INITIALS = re.compile(r"(?:[^\W\d]\.)+[^\W\d]|[A-HJ-Z]")
_NEXT_WORD = re.compile(r"\s+(\w+)")
# After "U.S." a capital is more often a name ("U.S. Senate"); these words do open a sentence.
_OPENERS = frozenset(
    "A An And But He How I If In It My Now Our She So That The There These They This Those Today "
    "We What When Why You".split()
)
_LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)\S+", re.IGNORECASE)
_MENTIONS = re.compile(r"(?<!\w)@\w+(?:\s+@\w+)*")
_REPOST_MARK = re.compile(r"^\s*RT @\w+:")
_HASH = re.compile(r"(?<!\w)#(?=\w)")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_NOT_A_LETTER = re.compile(r"[\W_]")


def sentences(text: str, abbreviations: Collection[str]) -> Iterator[str]:
    """The sentences of a post, as they were written."""
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        if boundary.group() == "." and _abbreviates(text, boundary.start(), abbreviations):
            continue
        yield from _pieces(text[start : boundary.end()])
        start = boundary.end()
    yield from _pieces(text[start:])


def _abbreviates(text: str, stop: int, abbreviations: Collection[str]) -> bool:
    before = _WORD_BEFORE_STOP.search(text, max(0, stop - 16), stop)
    if before is None:
        return False
    if _INITIALS.fullmatch(before.group()):
        after = _NEXT_WORD.match(text, stop + 1)
        return after is None or after.group(1) not in _OPENERS
    return before.group().lower() in abbreviations


def _pieces(sentence: str) -> list[str]:
    sentence = sentence.strip()
    if len(sentence) > MAX_SENTENCE_CHARS:
        return textwrap.wrap(sentence, MAX_SENTENCE_CHARS, break_on_hyphens=False)
    return [sentence] if sentence else []


def plain(text: str) -> str:
    """The text with no links or hash signs, and with each run of mentions as `@user`."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("’", "'")
    text = _MENTIONS.sub("@user", _LINK.sub(" ", text))
    return " ".join(_HASH.sub("", text).split())


def _body(sentence: str) -> tuple[list[str], int]:
    """The words of a sentence, and where the tags and links that trail it begin."""
    words = _REPOST_MARK.sub("", sentence).split()
    end = len(words)
    while end and (words[end - 1].startswith("#") or _LINK.match(words[end - 1])):
        end -= 1
    return words, end


def prose(sentence: str) -> str:
    """A sentence as the parser gets it: plain, and without the tags that trail it."""
    words, end = _body(sentence)
    # The first tag may still be part of the sentence, as in "I love #roses #garden".
    return plain(" ".join(words[: end + 1])) if end else ""


def fold(text: str) -> str:
    """Lower case, with a space for all but letters and digits. Offsets stay as they were."""
    # The dotted capital I is the only letter whose lower case is two characters long.
    return _NOT_A_LETTER.sub(" ", text.replace("İ", "i")).lower()


def wording(sentence: str) -> str:
    """Equal for copies that differ only in case, punctuation, links, mentions or trailing tags."""
    words, end = _body(sentence)
    return " ".join(fold(plain(" ".join(words[:end])).replace("@user", " ")).split())
