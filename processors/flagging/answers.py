"""Reads a chat model's reply. One that does not plainly give one option is no answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_THOUGHT_ENDS = re.compile(r"</(?:think|thinking|reasoning)>|\[/THINK\]", re.IGNORECASE)
_THOUGHT_BEGINS = re.compile(r"<(?:think|thinking|reasoning)>|\[THINK\]", re.IGNORECASE)
_MARKUP = re.compile(r"""</?answer>|```\w*|\\boxed|[*_`#>$"“”«»\[\]{}]|(?<!\w)['‘’]|['‘’](?!\w)""")
_LEAD = r"(?:(?:the|my) +)?(?:(?:final|short) +)?(?:answer|label|verdict)(?: +is\b *:?| *[:：])\s*"
_STOP = r"[\n.,!;:(—–。，！；：]| - "
# "Lexical bias" is an answer. "No bias" would mean yes to "Is it fair?".
_BIAS = r"(?:(?<!\bno) +bias)?"
# "Yes it is", but not "No doubt it is" or "Men that hate women".
_ALONE = rf"{_BIAS} *(?:{_STOP}|\r|\Z)| +(?:because|(?:it|this|the \w+|this \w+) +(?:is|does))\b"
_CLAUSE = re.compile(rf"{_STOP}|[)?？]")
_FILLER = re.compile(
    r"\b(?:and|or|but|also|maybe|perhaps|possibly|probably|partly|actually|well|wait|so|then"
    r"|rather|i mean|the|my|final|answer|bias|is|it)\b|[\W_]",
    re.IGNORECASE,
)
_DOUBT = re.compile(
    r"\b(?:not (?:sure|certain)|unsure|it depends|(?:hard|impossible) to (?:say|tell)"
    r"|i(?: am|['’]m)? (?:cannot|can ?not|can['’]t|won['’]t|will not|unable|refuse"
    r"|do(?: not|n['’]t) know))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Found:
    choice: int
    # Where in the reply the option begins.
    at: int


def without_thoughts(reply: str) -> str:
    """Some chat templates open the thought themselves, so that the reply only closes it."""
    return _THOUGHT_BEGINS.split(_THOUGHT_ENDS.split(reply)[-1])[0].strip()


def has_thoughts(reply: str) -> bool:
    return bool(_THOUGHT_BEGINS.search(reply) or _THOUGHT_ENDS.search(reply))


def find_answer(reply: str, options: Sequence[str]) -> Found | None:
    """The option has to stand alone: at the start, or after "Answer:" at the end."""
    text = _unmarked(reply)
    # The longest first, since one option can begin with another.
    order = sorted(range(len(options)), key=lambda index: -len(options[index]))
    any_option = "|".join(f"(?P<o{index}>{_pattern(options[index])})" for index in order)
    opening = rf"\A\s*(?:{_LEAD})?(?:{any_option})(?={_ALONE})(?!\.\.|[.,:]\d)"
    closing = rf"(?:\n|[.!] ) *{_LEAD}(?:{any_option}){_BIAS}[.!。\s]*\Z"
    match = re.search(opening, text, re.IGNORECASE) or re.search(closing, text, re.IGNORECASE)
    if not match or not match.lastgroup or _DOUBT.search(text):
        return None
    named = re.compile(rf"(?<!\w)(?:{any_option})(?!\w)", re.IGNORECASE)
    rest = text[: match.start()] + "\n" + text[match.end() :]
    for clause in _CLAUSE.split(rest):
        # "no" takes a yes back in "Yes, and no", but not in "Yes, it shows no respect".
        others = {each.lastgroup for each in named.finditer(clause)} - {match.lastgroup}
        if others and not _FILLER.sub("", named.sub(" ", clause)):
            return None
    return Found(int(match.lastgroup[1:]), match.start(match.lastgroup))


def _unmarked(text: str) -> str:
    """Keeps every character's place."""
    return _MARKUP.sub(lambda mark: " " * len(mark[0]), text)


def _pattern(option: str) -> str:
    return " +".join(map(re.escape, _unmarked(option).split() or [option]))
