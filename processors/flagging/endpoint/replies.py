"""A chat completion, and the answer and the probabilities in it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from ..model import Answer, Generation

# Bounds the parser's work. A longer reply is an essay, and no plain answer.
_MOST_CHARACTERS = 4000
_CHARACTERS_A_TOKEN = 8
_LEAST_SHARE = 1e-9
_EDGES = re.compile(r"^[\WĠ_]+|\W+$")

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
class OptionMatch:
    choice: int
    # Where in the reply the option begins.
    at: int


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: object = None
    # llama.cpp has the first name, and Ollama and vLLM the second.
    reasoning_content: object = None
    reasoning: object = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None
    # Read apart, so that a shape unknown to us costs only the confidence.
    logprobs: msgspec.Raw = msgspec.Raw(b"null")


class _Completion(msgspec.Struct):
    choices: list[_Choice]
    usage: msgspec.Raw = msgspec.Raw(b"null")


class _Details(msgspec.Struct):
    reasoning_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    completion_tokens_details: _Details | None = None


class _Alternative(msgspec.Struct):
    token: str
    # llama.cpp writes minus infinity as null.
    logprob: float | None = None


class _Token(_Alternative):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(msgspec.Struct):
    content: list[_Token]


@dataclass(frozen=True)
class Reply:
    # Without the model's thoughts.
    text: str
    thought: bool = False
    finish_reason: str | None = None
    refused: bool = False
    tokens: Sequence[_Token] = ()

    @property
    def cut_off(self) -> bool:
        return self.finish_reason in ("length", "abort", "error")

    def needs_room(self, most_tokens: int, thinks: bool) -> bool:
        """Whether thoughts, shown or hidden, took tokens that were meant for the text."""
        if self.finish_reason != "length" or self.refused:
            return False
        short = len(self.text) < most_tokens * _CHARACTERS_A_TOKEN
        return not self.text or (short and (thinks or self.thought))

    def written(self, most_tokens: int) -> Generation:
        if self.refused:
            return Generation(None, "the model refused to answer", refused=True)
        if not self.text:
            reason = "the reply was cut off" if self.cut_off else "the reply was empty"
            return Generation(None, reason, cut_off=self.cut_off)
        text = self.text[: most_tokens * _CHARACTERS_A_TOKEN]
        return Generation(text, cut_off=self.cut_off or text != self.text)

    def answer(self, options: Sequence[str], shortened: bool = False) -> Answer:
        if self.refused:
            return Answer(None, None, "the model refused to answer")
        if self.cut_off:
            return Answer(None, None, "the reply was cut off")
        match = find_answer(self.text, options) if len(self.text) <= _MOST_CHARACTERS else None
        if match is None:
            # The reply is not shown, since it can quote the post.
            return Answer(None, None, f"the reply was not plainly one of: {', '.join(options)}")
        return Answer(self._shares(match, options), match.choice, shortened=shortened)

    def _shares(self, match: OptionMatch, options: Sequence[str]) -> tuple[float, ...] | None:
        """From the alternatives to the token with which the option begins."""
        token = self._token_at(match.at)
        if not token or _begun(token.token, options) != [match.choice]:
            return None
        listed = token.top_logprobs or [token]
        chances = [
            math.exp(min(each.logprob, 0)) if each.logprob is not None else 0 for each in listed
        ]
        masses = [0.0] * len(options)
        for each, chance in zip(listed, chances, strict=True):
            begun = _begun(each.token, options)
            for index in begun:
                masses[index] += chance / len(begun)
        if not masses[match.choice] or sum(chances) > 1.01:
            return None
        # An option that is not listed has at most this, so the confidence is not overstated.
        unlisted = max(min(*chances, 1 - sum(chances)), _LEAST_SHARE)
        own, rivals = masses[match.choice], masses[: match.choice] + masses[match.choice + 1 :]
        # A tie, or what is only assumed of the unlisted options, could overturn the reply.
        if own <= max(*rivals, unlisted * rivals.count(0)):
            return None
        masses = [mass or unlisted for mass in masses]
        return tuple(mass / sum(masses) for mass in masses)

    def _token_at(self, at: int) -> _Token | None:
        # The tokens can include thoughts that the server has taken out of the text.
        start = "".join(each.token for each in self.tokens).rfind(self.text)
        if start < 0:
            # A character that is split between tokens is garbled in them.
            head = self.text[: at + 2]
            joined = "".join(each.token for each in self.tokens)
            if self.thought or not joined.lstrip().startswith(head):
                return None
            start = joined.index(head)
        for token in self.tokens:
            start -= len(token.token)
            if start + at < 0:
                return token
        return None


def parse_reply(body: bytes) -> Reply | None:
    """None for anything but a chat completion."""
    try:
        completion = msgspec.json.decode(body, type=_Completion)
        choice = completion.choices[0]
    except (ValueError, IndexError, RecursionError):
        return None
    try:
        tokens = msgspec.json.decode(choice.logprobs, type=_Logprobs).content
    except (ValueError, RecursionError):
        tokens = []
    message, content = choice.message, choice.message.content or ""
    if isinstance(content, list):
        content = "".join(part.text for part in content if part.type == "text")
    shown = bool(message.reasoning_content or message.reasoning) or has_thoughts(content)
    return Reply(
        without_thoughts(content),
        shown or _billed_for_thoughts(completion.usage),
        choice.finish_reason,
        bool(message.refusal) or choice.finish_reason in ("content_filter", "sensitive"),
        tokens,
    )


def _billed_for_thoughts(raw: msgspec.Raw) -> bool:
    try:
        usage = msgspec.json.decode(raw, type=_Usage)
    except (ValueError, RecursionError):
        return False
    details = usage.completion_tokens_details or _Details()
    # Some services count thoughts in the total alone.
    unlisted = 0 < usage.prompt_tokens + usage.completion_tokens < usage.total_tokens
    return bool(details.reasoning_tokens) or unlisted


def filtered(body: bytes) -> bool:
    """As OpenAI, Azure, Moonshot, Qwen, Zhipu and DeepSeek say it."""
    codes = rb"content_filter|content_policy_violation|data_inspection_failed|1301"
    # OpenAI's code for a prompt that its reasoning models block stands for other faults too.
    words = rb'"Content Exists Risk|"Invalid prompt:[^"]*(safety reasons|usage polic)'
    return bool(re.search(rb'"(code|type)": *"(%b)"|%b' % (codes, words), body))


def without_thoughts(reply: str) -> str:
    """Some chat templates open the thought themselves, so that the reply only closes it."""
    return _THOUGHT_BEGINS.split(_THOUGHT_ENDS.split(reply)[-1])[0].strip()


def has_thoughts(reply: str) -> bool:
    return bool(_THOUGHT_BEGINS.search(reply) or _THOUGHT_ENDS.search(reply))


def find_answer(reply: str, options: Sequence[str]) -> OptionMatch | None:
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
    return OptionMatch(int(match.lastgroup[1:]), match.start(match.lastgroup))


def _unmarked(text: str) -> str:
    """Keeps every character's place."""
    return _MARKUP.sub(lambda mark: " " * len(mark[0]), text)


def _pattern(option: str) -> str:
    return " +".join(map(re.escape, _unmarked(option).split() or [option]))


def _begun(token: str, options: Sequence[str]) -> list[int]:
    """The options that can begin with this token. "no" is not the start of "not sure" here."""
    word = _EDGES.sub("", token).casefold()
    begun = [at for at, option in enumerate(options) if word and option.casefold().startswith(word)]
    whole = [at for at in begun if re.split(r"\W", options[at].casefold())[0] == word]
    return whole or begun
