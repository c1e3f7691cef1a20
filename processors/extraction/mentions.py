"""The method `mentions`: every mention of a target in its listed sense is a statement."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..core.method import Guard, Method
from ..core.text import around_quotes, sentences
from ..lang.syntax import Word, word_at
from ..lexicon.language import Language, Pair
from .extractor import Extractor, Finding, SentenceInContext
from .masking import HIDDEN, TARGET, joined, marked
from .matching import Candidate, Hit, Scope, SentenceMatcher
from .parser import Parser
from .senses import fits, fits_unparsed

# The size of a short sentence, and the most for a passage that adds the next sentence or another.
# They are bytes of UTF-8, which follow the scorer's tokens, and so its time, in both languages.
_SHORT, _WITH_NEXT, _WITH_OTHERS = 70, 190, 140
_STOPS = ".!?。"
# A writer's own mark of sarcasm, which only tags, handles, links, laughs and signs may follow.
_SARCASM = re.compile(
    r"(?:(?<![\w/])/s|[/#(]sarcasm|#sarcastic|#irony|#not|^not(?=!)|[(（]反讽)(?!\w)"
    r"(?:\W++|(?<=[#@])\w++|https?://\S++|lol|lmao|(?:ha){2,})*+$",
    re.IGNORECASE,
)
# Its word, once the sentence is normalized.
_SARCASM_WORD = re.compile(r"(.*)\b(?:s|sarcasm|sarcastic|irony|not|反讽)\b", re.IGNORECASE)


def concept_scopes(concepts: Sequence[Pair]) -> list[Scope]:
    """Only a concept's own words are hidden from the scorer, so no other list moves its scores."""
    return [Scope(concept.targets, [concept]) for concept in concepts]


class MentionExtractor(Extractor):
    def __init__(self, language: Language, method: Method, parser: Parser, aimed: bool) -> None:
        super().__init__(language, method, parser, aimed)
        scopes, self._normalize = concept_scopes(language.measured), language.normalizer.with_tags
        self._matcher = SentenceMatcher(language, scopes, self._normalize, clause=False)
        self._common = frozenset((*language.rules.leading_words, *language.rules.linking_words))

    def _select(self, text: str) -> Iterator[SentenceInContext]:
        # What follows a quoted line answers that line, so no passage reaches across one.
        parts, first = around_quotes(text) if Guard.SKIP_REPOSTS in self._method else [text], 0
        for part in parts:
            found = self._matcher(part, self._normalize(part), first)
            for position, sentence in enumerate(found):
                for scope, candidate in sentence.candidates.items():
                    hits, to_parse = sentence.hits(scope), None
                    in_sense = {hit: self._fits_unparsed(candidate, hit) for hit in hits}
                    if None in in_sense.values():
                        to_parse = replace(candidate, targets=hits, attributes=[])
                    yield SentenceInContext(found, position, scope, to_parse, in_sense)
            if len(parts) > 1:
                first += sum(1 for _ in sentences(part, self._language.rules.abbreviations))

    def _fits_unparsed(self, candidate: Candidate, hit: Hit) -> bool | None:
        # In "Love America" the first word has a capital, but is no part of a name.
        after_attribute = any(each.end + 1 == hit.start for each in candidate.attributes)
        return fits_unparsed(candidate.occurrence(hit), self._common, after_attribute)

    def findings(self, selected: SentenceInContext, words: Sequence[Word]) -> Iterator[Finding]:
        """One for each word, however often the sentence has it."""
        own = [
            hit
            for hit, known in selected.in_sense.items()
            if known or (known is None and _fits_parsed(selected.candidate, hit, words))
        ]
        firsts: dict[str, Hit] = {}
        for hit in own:
            firsts.setdefault(hit.entry.word, hit)
        found = list(firsts.values())
        if Guard.EXPLICIT_FIRST in self._method:
            found = [hit for hit in found if hit.explicit] or found
        return (self._finding(selected, hit, own) for hit in found)

    def _finding(self, selected: SentenceInContext, hit: Hit, own: list[Hit]) -> Finding:
        # No passage reaches further, and a long post must not be gone over for each mention.
        near = selected.sentences[max(selected.position - 2, 0) : selected.position + 3]
        at, scope = min(selected.position, 2), selected.scope
        # With its target counted as one character, a passage is the same for any word.
        texts = [
            _masked(each.text(scope), own if i == at else each.hits(scope), hit)
            for i, each in enumerate(near)
        ]
        places = passage(texts, at, lambda i: TARGET in texts[i])
        if Guard.HIDE_TARGETS not in self._method:
            texts = [each.normalized for each in near]
        # The scorer overlooks such a mark, which ends the sentence or stands alone after it.
        follows = any(_SARCASM.match(each.written) for each in near[at + 1 : at + 2])
        ironic = follows or bool(_SARCASM.search(near[at].written))
        if ironic and (word := _SARCASM_WORD.match(last := texts[at + follows])):
            texts[at + follows] = word[1].rstrip(" ,(/") + last[word.end() :].lstrip(")")
        view = joined(texts[i] for i in places)
        if not (self._aimed and Guard.FOCUS in self._method):
            view = view.replace(TARGET, HIDDEN)
        attributes = selected.candidate.attributes
        nearest = min(attributes, key=lambda each: abs(each.start - hit.start), default=None)
        text = "".join(near[i].gap * (i > places[0]) + near[i].written for i in places)
        return Finding(hit, nearest.entry.word if nearest else None, view, text, ironic)


def _fits_parsed(candidate: Candidate, hit: Hit, words: Sequence[Word]) -> bool:
    word = word_at(words, hit.start, hit.end)
    return word is not None and fits(candidate.occurrence(hit), word, words)


def _masked(text: str, hits: list[Hit], own: Hit) -> str:
    """A concept's words all name one thing, and so share a mark. Each exemplar names another."""

    def mark(hit: Hit) -> str:
        return TARGET if hit.entry is own.entry or (hit.explicit and own.explicit) else HIDDEN

    return marked(text, {hit.span(text): mark(hit) for hit in hits}) if hits else text


def passage(texts: Sequence[str], own: int, repeats: Callable[[int], bool]) -> range:
    """The positions of the sentences to read for a mention in `texts[own]`.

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
