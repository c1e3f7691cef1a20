"""Sentence splitting, and cleaning text of links, handles and signs.

One set of rules serves all languages, since a post may mix scripts and its language is not yet
known when it is first cleaned.
"""

import functools
import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterator
from enum import Enum, auto

# Longer runs with no sentence end are cut, which bounds the work of the parser and the scorer.
MAX_SENTENCE_CHARS = 1000

HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"

# The emoji library goes through a text letter by letter, so it is given only these runs.
MAY_BE_EMOJI = re.compile(
    "[#*0-9]?[©®\u200d\u203c-\u2b55\u3030\u303d\u3297\u3299\ufe0e\ufe0f"
    "\U0001f000-\U0001faff\U000e0020-\U000e007f]+"
)

_BOUNDARY = re.compile(
    r"[\r\n\u2028\u2029】]|[。！？；][。！？!?]*+[”’」』）]*+"
    rf"|(?<![.!?…])[.!?…]++[\"'”’)\]]*+(?=\s)|(?<=[{HAN}])(?:[!?]++|\.(?=[{HAN}]))"
)
_WORD_BEFORE_STOP = re.compile(r"[\w.]+$")
_INITIALS = re.compile(r"(?:[^\W\d]\.)+[^\W\d]|[A-HJ-Z]")
_LINE_GOES_ON = re.compile(r"\r?\n[ \t]*(?!https?:|www\.)[a-z]")
_NEXT_WORD = re.compile(r"\s+(\w+)")
# After "U.S." a capital is more often a name ("U.S. Senate"); these words do open a sentence.
_OPENERS = frozenset(
    "A An And But He How I If In It My Now Our She So That The There These They This Those Today "
    "We What When Why You".split()
)
# Chinese leaves no space after a link, or before a mention.
_LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)[!-~]+", re.IGNORECASE | re.ASCII)
WEB_LINK = re.compile(r"https?://[!-~]+")
_HANDLE = r"\w+(?:-\w+|[.@][a-z0-9]\w*)*"
# A pattern that opens with a plain character is found many times faster.
_MENTIONS = re.compile(rf"@(?<![A-Za-z0-9_]@){_HANDLE}(?:\s+@{_HANDLE})*")
_REPOST_MARK = re.compile(r"^\s*RT @\w+:")
# On Weibo, what others wrote earlier follows this mark.
_REPOST_CHAIN = re.compile(r"(?<!:)// ?@[\w-]+ ?[:：]")
# Markdown and mail quote with ">". It also opens ">50%", a face such as ">_<", and a spoiler.
_QUOTED_LINE = re.compile(r"(?<![^\r\n])[ \t]*(?:>|＞|&gt;)(?![\d$=!:]|.?(?:<|&lt;))[^\r\n]*")
# Forums quote in BBCode, and one quotation may hold another.
_QUOTE_TAG = re.compile(r"\[(/?)quote\b[^\[\]]{0,200}\]", re.IGNORECASE)
# A whole handle or hashtag. Weibo closes its tags.
TAG = re.compile(rf"@(?<![A-Za-z0-9_]@){_HANDLE}|#\w+(?:(?<=[{HAN}])#)?")
_SIGNS_AS_LETTERS = str.maketrans("@#_-.", "ʘǂǀǁǃ")
_HASHTAG = re.compile(r"#(\w*)")
_WORD_JOINT = re.compile(r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff\ue000-\uf8ff]")
_WIDE_NOT_A_LETTER = re.compile(r"[^\x00-\x7f\w]")
_ASCII_FOLDED = bytes(b if b > 127 or chr(b).isalnum() else ord(" ") for b in range(256))


class Casing(Enum):
    MIXED = auto()
    LOWER = auto()
    UPPER = auto()
    TITLE = auto()


def sentences(text: str, abbreviations: Collection[str]) -> Iterator[str]:
    """The sentences of a post, as they were written."""
    start = 0
    for boundary in _BOUNDARY.finditer(text):
        if boundary.group() == "." and _abbreviates(text, boundary.start(), abbreviations):
            continue
        if boundary.group() in "\r\n" and _wraps(text, start, boundary.start()):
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


def _wraps(text: str, start: int, end: int) -> bool:
    """Whether a line break lies inside a sentence: "I do not / love roses"."""
    if not _LINE_GOES_ON.match(text, end):
        return False
    line = text[max(start, end - MAX_SENTENCE_CHARS) : end].strip()
    # Where sentences open without a capital, the break may be all that parts them.
    return line.endswith(("not", "n't", "n’t")) or (line[:1].isupper() and line[-1].isalpha())


def _pieces(sentence: str) -> list[str]:
    sentence = sentence.strip()
    if len(sentence) > MAX_SENTENCE_CHARS:
        return textwrap.wrap(sentence, MAX_SENTENCE_CHARS, break_on_hyphens=False)
    return [sentence] if sentence else []


def own_words(text: str) -> str:
    """A post without the chain of earlier posts that it passes on."""
    return _REPOST_CHAIN.split(text, maxsplit=1)[0] if "//" in text else text


def around_quotes(text: str) -> list[str]:
    """The parts of a post that lie before, between and after its quoted lines."""
    if "[/" in text:
        (text, *rest), depth = _QUOTE_TAG.split(text), 0
        for closes, after in zip(rest[::2], rest[1::2], strict=True):
            depth = max(depth + (-1 if closes else 1), 0)
            text += "" if depth else f"\n>\n{after}"
    return _QUOTED_LINE.split(text) if ">" in text or "＞" in text or "&gt;" in text else [text]


def as_word(tag: str) -> str:
    """A handle or a hashtag as one word, with rare letters in place of its signs."""
    name = unicodedata.normalize("NFKC", tag[1:]).rstrip("#").lower()
    return (tag[0] + name).translate(_SIGNS_AS_LETTERS)


def without_links(text: str) -> str:
    if "/" not in text and "w." not in text and "W." not in text:
        return text
    lowered = text.lower()
    if "www." in lowered or "pic.twitter" in lowered or text.count("://") != _plain_links(text):
        return _LINK.sub(" ", text)
    return WEB_LINK.sub(" ", text)


def _plain_links(text: str) -> int:
    return text.count("https://") + text.count("http://")


def visible(text: str) -> str:
    """With one form for each letter and sign, and none that takes no room."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("’", "'")


# Language identification and word matching clean the same text, one after the other.
@functools.lru_cache(maxsize=2)
def plain(text: str) -> str:
    """The text with no links, with hashtags as words, and with each run of mentions as `@user`."""
    text = _MENTIONS.sub("@user", without_links(visible(text)))
    return " ".join(_HASHTAG.sub(lambda tag: " " + _WORD_JOINT.sub(" ", tag[1]), text).split())


def split_tail(sentence: str) -> tuple[list[str], list[str]]:
    """The words of a sentence, and the tags, links and emoji that trail it."""
    words = _REPOST_MARK.sub("", sentence).split()
    end = len(words)
    for index in reversed(range(len(words))):
        if re.match(rf"#(?!.*#[{HAN}])", words[index]) or _LINK.match(words[index]):
            end = index
        elif re.search(r"\w", words[index]):
            break
    return words[:end], words[end:]


def fold(text: str) -> str:
    """Lower case, with a space for all but letters and digits. Offsets stay as they were."""
    if not text.isascii():
        # The dotted capital I is the only letter whose lower case is two characters long.
        text = _WIDE_NOT_A_LETTER.sub(" ", text.replace("İ", "i"))
    return text.encode().translate(_ASCII_FOLDED).decode().lower()


@functools.lru_cache(maxsize=256)
def casing(sentence: str) -> Casing:
    """How a sentence uses capitals. Only in a mixed one do they tell names from other words."""
    words = re.findall(r"(?<![\w@'])[^\W\d_]{2,}", sentence)
    if sum(word.isupper() for word in words) > max(1, 0.7 * len(words)):
        return Casing.UPPER
    if all(word.islower() for word in words):
        return Casing.LOWER
    long = [word for word in words if len(word) > 2]
    return Casing.TITLE if len(long) > 2 and all(w[0].isupper() for w in long) else Casing.MIXED
