"""The passage that the scorer reads for a mention: its sentence, and those around it that fit."""

from collections.abc import Callable, Iterable, Mapping, Sequence

# In bytes of UTF-8, which grow with the scorer's tokens at about one rate in both languages.
# The scorer's time grows with these.
_SHORT, _WITH_NEXT, _WITH_OTHERS = 70, 190, 140
_STOPS = ".!?。"


def passage(texts: Sequence[str], own: int, repeats: Callable[[int], bool]) -> range:
    """The places of the sentences to read for a mention in `texts[own]`.

    A sentence that `repeats` the word is a statement of its own, and ends the passage, unless
    the mention only trails it.
    """
    first, last, size = own, own, _size(texts[own])
    for place in (own + 1, own - 1, own + 2, own - 2):
        if place not in (first - 1, last + 1) or not 0 <= place < len(texts):
            continue
        added = _size(texts[place])
        # A verdict often follows its mention, so the next sentence gets more room.
        room = max(_WITH_NEXT, size + _SHORT) if place == own + 1 else _WITH_OTHERS
        # Tags, or a few words with no full stop, lean on what came before.
        trails = place == own - 1 and size <= _SHORT and texts[own][-1] not in _STOPS
        if trails or (size + added <= room and not repeats(place)):
            first, last, size = min(first, place), max(last, place), size + added
    return range(first, last + 1)


def _size(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def marked(text: str, marks: Mapping[tuple[int, int], str]) -> str:
    """The text with a mark in place of each span. Of spans that overlap, the first stands."""
    parts, done = [], 0
    for (start, end), mark in sorted(marks.items()):
        if start >= done:
            parts += text[done:start], mark
        done = max(done, end)
    return "".join([*parts, text[done:]])


def joined(sentences: Iterable[str]) -> str:
    """A sentence that only a line break ended gets a full stop."""
    *earlier, last = filter(None, sentences)
    return "".join([*(each + _joint(each[-1]) for each in earlier), last])


def _joint(ending: str) -> str:
    return "" if ending in "。】" else " " if ending in ".!?\"'”)],:;" else ". "
