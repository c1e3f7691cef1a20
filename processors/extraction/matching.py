"""Finds listed words in posts, so that only the sentences that hold one go on to the parser.

All the lists are matched in one pass with an Aho-Corasick automaton (Aho and Corasick 1975), so the
time grows with the words that a post holds, and not with those that are listed.
"""

import functools
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ahocorasick_rs import AhoCorasick

from ..core.text import MAX_SENTENCE_CHARS, TAG, WEB_LINK, as_word, fold, sentences, without_links
from ..lang.normalize import tag_words
from ..lang.rules import Affixes
from ..lang.zh.script import simplified
from ..lexicon.entries import Entry
from ..lexicon.language import Language, Pair, Target
from .masking import unmarked
from .senses import Occurrence, could_fit

# The most parts that a hashtag's capitals and digits are taken to cut one word into.
_WORD_PARTS = 4
_CACHED_TAGS = 10_000


@dataclass(frozen=True, slots=True, eq=False)
class Hit:
    """A match of a listed word, with its offsets in the normalized sentence."""

    start: int
    end: int
    entry: Entry
    # An attribute word has neither.
    pair: Pair | None = None
    target: Target | None = None

    @property
    def explicit(self) -> bool:
        return self.target is not None and self.target.kind == "explicit"

    def overlaps(self, other: "Hit") -> bool:
        return self.start < other.end and other.start < self.end

    def span(self, text: str) -> tuple[int, int]:
        """Its offsets, widened to take in the last stop of a word such as U.S."""
        dotted = "." in text[self.start : self.end] and text.startswith(".", self.end)
        return self.start, self.end + dotted


@dataclass(frozen=True, slots=True)
class Candidate:
    """A sentence with the listed words that may be meant in their listed sense, in text order."""

    text: str
    folded: str
    spaced: bool
    targets: list[Hit]
    attributes: list[Hit]

    def occurrence(self, hit: Hit) -> Occurrence:
        return Occurrence(self.text, self.folded, self.spaced, hit.start, hit.end, hit.entry)


class _PhraseMatcher:
    """A `gap` of one space around each phrase makes the automaton match whole words only."""

    def __init__(
        self, listed: Iterable[tuple[Entry, Pair | None, Target | None]], gap: str
    ) -> None:
        forms = [(form, about) for about in listed for form in about[0].forms]
        self._gap = gap
        self._abouts = [about for _, about in forms]
        self._automaton = AhoCorasick([f"{gap}{form}{gap}" for form, _ in forms])

    def indexes(self, folded: str) -> list[tuple[int, int, int]]:
        padded = f"{self._gap}{folded}{self._gap}"
        return self._automaton.find_matches_as_indexes(padded, overlapping=True)

    def found(self, folded: str) -> list[tuple[Entry, Pair | None, Target | None]]:
        return [self._abouts[index] for index, _, _ in self.indexes(folded)]

    def hits(self, folded: str) -> list[Hit]:
        return [
            Hit(start, end - 2 * len(self._gap), *self._abouts[index])
            for index, start, end in self.indexes(folded)
        ]


@functools.lru_cache(maxsize=4)
def _attribute_matcher(attributes: tuple[Entry, ...], gap: str) -> _PhraseMatcher:
    """Discovery makes a matcher for each of a thousand concepts."""
    return _PhraseMatcher(((entry, None, None) for entry in attributes), gap)


class WordMatcher:
    """Matches the targets of `pairs`, and the attribute words, in normalized text."""

    def __init__(self, language: Language, pairs: Sequence[Pair]) -> None:
        self._affixes = language.rules.affixes
        self._support = language.support
        self._spaced = self._support.spaced
        self._ignored = [re.compile(pattern) for pattern in language.rules.ignored]
        gap = " " if self._spaced else ""
        targets = [(target.entry, pair, target) for pair in pairs for target in pair.targets]
        self._attributes = _attribute_matcher(language.attributes, gap)
        self._targets = _PhraseMatcher(targets, gap)

    def passes(self, text: str, clause: bool = True) -> bool:
        """Whether the text holds the letters of a target and, for a `clause`, of an attribute."""
        folded = fold(text)
        found = self._targets.indexes(folded)
        return bool(found and (not clause or self._attributes.indexes(folded)))

    def targets_in(self, folded: str) -> set[int]:
        """By `id`, the targets whose letters the text holds, whatever their sense."""
        return {id(target) for _, _, target in self._targets.found(folded)}

    def hits(self, text: str) -> Candidate:
        """Every match of a listed word, before overlaps and senses are looked at."""
        searched = text
        for pattern in self._ignored:
            searched = pattern.sub(lambda found: " " * len(found[0]), searched)
        folded = fold(searched)
        targets = self._targets.hits(folded)
        attributes = self._attributes.hits(folded) if targets else []
        return Candidate(text, folded, self._spaced, targets, attributes)

    def narrowed(self, every: Candidate, pairs: Sequence[Pair] | None = None) -> Candidate:
        """The hits that may be meant, as if no lists but `pairs` were loaded."""
        found, folded = Candidate(every.text, every.folded, every.spaced, [], []), every.folded
        targets = every.targets
        if pairs is not None:
            targets = [hit for pair in pairs for hit in targets if hit.pair is pair]
        hits = targets + every.attributes
        if edges := self._support.word_boundaries(folded):
            hits = self._whole_words(folded, edges, hits)
        # Of two words of one list that overlap, the earlier and longer is the one that was meant.
        ends: dict[int, int] = {}
        for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end, -len(hit.entry.word))):
            if hit.start >= ends.get(id(hit.pair), 0):
                ends[id(hit.pair)] = hit.end
                if could_fit(found.occurrence(hit)):
                    (found.targets if hit.pair else found.attributes).append(hit)
        found.attributes[:] = [
            a for a in found.attributes if not any(map(a.overlaps, found.targets))
        ]
        if not self._spaced:
            # One character before another attribute word only gives its degree, as in 好无聊.
            starts = {a.start for a in found.attributes}
            found.attributes[:] = [
                a for a in found.attributes if a.end - a.start > 1 or a.end not in starts
            ]
        return found

    def _whole_words(self, folded: str, edges: list[int], hits: list[Hit]) -> list[Hit]:
        """Drops the hits that lie in, or cut through, a word of the segmenter's dictionary."""
        starting, ending = defaultdict(list), defaultdict(list)
        for hit in hits:
            starting[hit.start].append(hit)
            ending[hit.end].append(hit)

        def whole(hit: Hit) -> bool:
            first, last = bisect_right(edges, hit.start) - 1, bisect_left(edges, hit.end)
            if hit.entry.word_class == "name" and hit.end - hit.start > 2 and last - first > 1:
                # The dictionary lacks most foreign names, and joins their ends to what is beside.
                return True
            affixes = self._affixes.get(hit.entry.word_class, Affixes())
            before, after = folded[edges[first] : hit.start], folded[hit.end : edges[last]]
            # An attribute word beside a target, as in 爱马修, outweighs a word across them.
            return (before in ("", *affixes.before) or _adjoins(hit, ending[hit.start])) and (
                after in ("", *affixes.after) or _adjoins(hit, starting[hit.end])
            )

        return list(filter(whole, hits))


def _adjoins(hit: Hit, others: list[Hit]) -> bool:
    return any(_can_adjoin(hit, other) or _can_adjoin(other, hit) for other in others)


def _can_adjoin(target: Hit, attribute: Hit) -> bool:
    return bool(target.pair) and not attribute.pair and target.end - target.start > 1


class Scope:
    """Targets that are masked together. Only the lists of `pairs` affect how they match."""

    def __init__(self, targets: Sequence[Target], pairs: Sequence[Pair]) -> None:
        self.targets, self.pairs = targets, pairs
        self._ids = frozenset(map(id, targets))

    def owns(self, hit: Hit) -> bool:
        return id(hit.target) in self._ids


@dataclass(frozen=True, slots=True)
class Sentence:
    """One sentence of a post, with its hits."""

    number: int
    written: str
    normalized: str
    # One for each scope that has a target in the sentence.
    candidates: dict[Scope, Candidate]
    # What the post has between the last sentence and this one.
    gap: str

    def text(self, scope: Scope) -> str:
        """The normalized text, in which the tags that the scope lists are single words."""
        return self.candidates[scope].text if scope in self.candidates else self.normalized

    def hits(self, scope: Scope) -> list[Hit]:
        candidate = self.candidates.get(scope)
        return list(filter(scope.owns, candidate.targets)) if candidate else []


class SentenceMatcher:
    """Cuts a post into sentences, and matches the words, handles and hashtags of all scopes."""

    def __init__(
        self,
        language: Language,
        scopes: Sequence[Scope],
        normalize: Callable[[str], str],
        clause: bool,
    ) -> None:
        """With `clause`, a sentence needs an attribute word too."""
        self._normalize, self._clause = normalize, clause
        self._abbreviations = frozenset(language.rules.abbreviations)
        pairs = {id(pair): pair for scope in scopes for pair in scope.pairs}
        self._words = WordMatcher(language, list(pairs.values()))
        self._order = {scope: number for number, scope in enumerate(scopes)}
        self._scopes = {id(target): scope for scope in scopes for target in scope.targets}
        self._listing: dict[str, set[Scope]] = defaultdict(set)
        for scope in scopes:
            for form in (form for target in scope.targets for form in target.entry.forms):
                self._listing[form].add(scope)
        # The signs of the tags that can hold a listed word.
        listed = {sign for sign in "#@" for form in self._listing if form[0] == as_word(sign)}
        signs = listed if clause else listed | {"#"}
        self._signs = "".join({"#": "#＃", "@": "@＠"}[sign] for sign in signs)
        self._words_for = functools.lru_cache(_CACHED_TAGS)(self._find_words_for)

    def __call__(self, text: str, whole: str, first: int = 0) -> list[Sentence]:
        """The sentences, numbered from `first`, or none if the normalized `whole` has no hit."""
        if not (self._words.passes(whole, self._clause) or self._tagged(text)):
            return []
        found, done = [], 0
        for number, written in enumerate(sentences(text, self._abbreviations), first):
            normalized, candidates = self._match(written)
            if normalized or candidates:
                # A piece of a very long sentence may not be found, since cutting changes spaces.
                start = text.find(written, done, done + 2 * MAX_SENTENCE_CHARS)
                gap, done = (text[done:start], start + len(written)) if start >= 0 else (" ", done)
                found.append(Sentence(number, written, normalized, candidates, gap))
        return found

    def sentence(self, written: str) -> Sentence:
        return Sentence(0, written, *self._match(written), "")

    def _match(self, written: str) -> tuple[str, dict[Scope, Candidate]]:
        clean = unmarked(written)
        normalized = self._normalize(clean)
        found = self._words.hits(normalized)
        owners = (self._scopes.get(id(hit.target)) for hit in found.targets)
        by_scope = {scope: found for scope in owners if scope}
        # A listed tag is kept whole for its own scope, and stays what it was for the others.
        for scope, tags in self._tagged(clean).items():
            whole = TAG.sub(lambda tag, tags=tags: tags.get(tag[0], tag[0]), _taggable(clean))
            by_scope[scope] = self._words.hits(self._normalize(whole))
        candidates = {}
        for scope in sorted(by_scope, key=self._order.__getitem__):
            if by_scope[scope].attributes or not self._clause:
                candidate = self._words.narrowed(by_scope[scope], scope.pairs)
                enough = candidate.attributes or not self._clause
                if enough and any(map(scope.owns, candidate.targets)):
                    candidates[scope] = candidate
        return normalized, candidates

    def _tagged(self, text: str) -> dict[Scope, dict[str, str]]:
        """For each scope that lists a tag of the text, the word that takes each one's place."""
        found: dict[Scope, dict[str, str]] = {}
        if any(map(text.__contains__, self._signs)):
            for tag in TAG.findall(_taggable(text)):
                for scope, word in self._words_for(tag).items():
                    found.setdefault(scope, {})[tag] = word
        return found

    def _find_words_for(self, tag: str) -> dict[Scope, str]:
        rejoined = self._rejoined(tag_words(tag)) if tag[0] == "#" and not self._clause else ()
        found = {scope: f" {' '.join(words)} " for scope, words in rejoined}
        word = simplified(as_word(tag))
        return found | dict.fromkeys(self._listing.get(word, ()), f" {word} ")

    def _rejoined(self, words: list[str]) -> Iterator[tuple[Scope, list[str]]]:
        """The tag #BanTikTok holds the listed word "TikTok", and not two others."""
        for start in range(len(words) - 1):
            for end in range(start + 2, min(start + _WORD_PARTS, len(words)) + 1):
                word = "".join(words[start:end])
                for scope in self._listing.get(word.lower(), ()):
                    yield scope, [*words[:start], word, *words[end:]]


def _taggable(text: str) -> str:
    return without_links(text).replace("＠", "@").replace("＃", "#")


def target_spans(text: str, word: str, forms: Iterable[str]) -> list[tuple[int, int]]:
    """Where a reader finds a statement's word in its text as written, which may be inside a tag."""
    bare = WEB_LINK.sub(lambda link: " " * len(link[0]), text)
    # Letter by letter, so that the offsets stay.
    searched = fold(
        "".join(simplified(unicodedata.normalize("NFKC", letter))[0] for letter in bare)
    )
    spellings = {fold(simplified(each)).replace(" ", "") for each in (word, *forms)} - {""}
    spaced = (" {0,2}".join(map(re.escape, it)) for it in sorted(spellings, key=len, reverse=True))
    pattern = "|".join(spaced) or "(?!)"
    whole = re.finditer(f"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", searched)
    spans = [it.span() for it in whole] or [it.span() for it in re.finditer(pattern, searched)]
    # "US", and not the "us" beside it.
    alike = [span for span in spans if text[span[0]].isupper()] if word[:1].isupper() else []
    return alike or spans
