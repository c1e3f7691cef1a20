"""Dependency parsing of the sentences that hold listed words.

The parser gets a tidied copy: each listed word is one token, shouting is lowered, emoji are gone,
and a familiar word stands in for a listed one. So "Latoya" parses exactly as "Emily" does.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import emoji

from ..core.text import MAY_BE_EMOJI, Casing, casing
from ..lang.rules import Rules
from ..lang.syntax import Word
from ..lexicon.language import Language
from .matching import Candidate, Hit
from .senses import needs_tagging

if TYPE_CHECKING:
    from spacy.language import Language as Nlp
    from spacy.tokens import Doc

# A part of a sentence that is parsed by itself: its words, each with what the parser sees for it.
Segment = list[tuple[Word, str]]
# A token's part of speech, tag and role.
Labels = tuple[str, str, str]

_MENTION = "@user"
_RULER = "attribute_ruler"
_BATCH = 128
_LABELS, _KEYED = {"POS", "TAG", "DEP"}, {"POS", "TAG", "DEP", "IS_SPACE"}


def parse(
    nlp: Nlp, language: Language, candidates: Sequence[Candidate], every: bool = False
) -> Iterator[list[Word]]:
    """For each sentence, the words of the segments that hold a listed word, or of `every` one."""
    from spacy.tokens import Doc

    prepared = [_segments(nlp, language, candidate, every) for candidate in candidates]
    shown = ([text for _, text in segment] for segments in prepared for segment in segments)
    docs = tagged(nlp, (Doc(nlp.vocab, **language.support.parser_input(each)) for each in shown))
    for segments in prepared:
        for segment in segments:
            for (word, _), token, labels in zip(segment, *next(docs), strict=False):
                word.pos, word.tag, word.dep = labels
                if token.head.i != token.i and token.head.i < len(segment):
                    word.attach(segment[token.head.i][0])
        yield [word for segment in segments for word, _ in segment]


def _segments(nlp: Nlp, language: Language, candidate: Candidate, every: bool) -> list[Segment]:
    text, rules = candidate.text, language.rules
    # Spaced languages inflect, and a stand-in would have to share an attribute word's inflection.
    hits = _without_overlaps(
        [*candidate.targets, *(() if candidate.spaced else candidate.attributes)]
    )
    tokens = _tokens(nlp, text, hits)
    pictures = emoji.emoji_list(text) if MAY_BE_EMOJI.search(text) else []
    gaps = [(each["match_start"], each["match_end"]) for each in pictures]
    if pattern := language.support.segment_break:
        breaks = gaps = gaps + [found.span() for found in pattern.finditer(text)]
    else:
        # An emoji often does the work of a full stop.
        breaks = [
            gap for gap in gaps if re.match(" ?[A-Z]", text[gap[1] :]) and gap[1] + 1 not in hits
        ]
    ends, left_out = sorted(end for _, end in breaks), {at for gap in gaps for at in range(*gap)}
    words = [
        Word(text[start:end], start, end, bisect_right(ends, start))
        for start, end in tokens
        if start not in left_out
    ]
    # A reply opens with mentions that are no part of it.
    if len(words) > 1 and words[0].text == _MENTION and words[1].text not in rules.linking_words:
        del words[0]
    shouting = casing(text) in (Casing.UPPER, Casing.TITLE)
    listed = {hit.start for hit in (*candidate.targets, *candidate.attributes)}
    segments = [list(group) for _, group in groupby(words, lambda word: word.segment)]
    return [
        [(word, _shown(word, hits.get(word.start), candidate, rules, shouting)) for word in segment]
        for segment in segments
        if every or any(word.start <= start < word.end for word in segment for start in listed)
    ]


def _without_overlaps(hits: list[Hit]) -> dict[int, Hit]:
    """By their start offsets. Two pairs may list the same word, or words that overlap."""
    kept: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
        if not kept or hit.start >= kept[-1].end:
            kept.append(hit)
    return {hit.start: hit for hit in kept}


def _tokens(nlp: Nlp, text: str, hits: dict[int, Hit]) -> list[tuple[int, int]]:
    """The tokenizer's tokens, cut and joined so that each hit and each mention is one."""
    starts, lengths = nlp.tokenizer(text).to_array(["IDX", "LENGTH"]).T
    edges = {0, len(text), *starts.tolist(), *(starts + lengths).tolist()}
    whole = [found.span() for found in re.finditer(_MENTION, text)]
    whole += (hit.span(text) for hit in hits.values())
    for start, end in whole:
        edges.difference_update(range(start, end))
        edges |= {start, end}
    return [(start, end) for start, end in pairwise(sorted(edges)) if text[start:end].strip()]


def _shown(word: Word, hit: Hit | None, candidate: Candidate, rules: Rules, shouting: bool) -> str:
    if hit and hit.entry.stand_ins and not needs_tagging(at := candidate.occurrence(hit)):
        return hit.entry.stand_ins[-1 if at.inflected else 0]
    if word.text == _MENTION:
        return rules.stand_ins.get("name", (_MENTION,))[0]
    if word.text in ("i", "I"):
        return "I"
    loud = word.text.isupper() and any(each.start == word.start for each in candidate.attributes)
    return word.text.lower() if shouting or loud else word.text


def tagged(nlp: Nlp, docs: Iterable[Doc]) -> Iterator[tuple[Doc, list[Labels]]]:
    """Runs the model. Take the heads from each document, and all else from its labels."""
    if nlp.pipe_names[-1] != _RULER:
        return ((doc, labels_of(doc)) for doc in nlp.pipe(docs, batch_size=_BATCH))
    if nlp not in _rulers:
        _rulers[nlp] = _CachedRuler(nlp.get_pipe(_RULER))
    return ((doc, _rulers[nlp](doc)) for doc in nlp.pipe(docs, batch_size=_BATCH, disable=[_RULER]))


def labels_of(doc: Doc) -> list[Labels]:
    return [(token.pos_, token.tag_, token.dep_) for token in doc]


class _CachedRuler:
    """Memoizes spaCy's attribute ruler, the last step of a model.

    It maps tags to parts of speech with 179 patterns in English, and takes a third of the time.
    Nearly all of them look only at one token's tag, role and lower case, which make the key.
    """

    def __init__(self, ruler: Any) -> None:
        from spacy.matcher import Matcher

        self._ruler = ruler
        self._known: dict[tuple[object, ...], Labels] = {}
        # The words that a pattern names, and the patterns that depend on more than the key.
        self._named: set[str] = set()
        self._others = Matcher(ruler.vocab)
        for rule in ruler.patterns:
            for pattern in rule["patterns"] if _LABELS & {*map(str.upper, rule["attrs"])} else ():
                if (words := _words_of(pattern)) is None:
                    self._others.add("other", [pattern])
                self._named.update(words or ())

    def __call__(self, doc: Doc) -> list[Labels]:
        if len(self._others) and self._others(doc, allow_missing=True):
            return labels_of(self._ruler(doc))
        keys = [(t.tag, t.dep, t.pos, t.is_space, t.lower_ in self._named and t.lower) for t in doc]
        if not all(key in self._known for key in keys):
            self._known.update(zip(keys, labels_of(self._ruler(doc)), strict=True))
        return [self._known[key] for key in keys]


_rulers: WeakKeyDictionary[Nlp, _CachedRuler] = WeakKeyDictionary()


def _words_of(pattern: list[dict[str, Any]]) -> list[str] | None:
    """The words that a pattern names, or None if the key does not settle whether it matches."""
    if len(pattern) > 1 or not pattern[0].keys() <= {*_KEYED, "LOWER"}:
        return None
    lower = pattern[0].get("LOWER", {"IN": []})
    return [lower] if isinstance(lower, str) else lower["IN"] if lower.keys() == {"IN"} else None
