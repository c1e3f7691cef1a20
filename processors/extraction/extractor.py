"""One language's way from a post's text to its findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..lexicon.language import Language, Pair
from ..method import Guard, Method
from ..parser import Parser
from ..text import own_words, sentences
from .gate import Candidate, Gate
from .parsing import parse
from .prose import Prose
from .statements import Finding, find_statements
from .words import Word


@dataclass(frozen=True, slots=True)
class Gated:
    """A sentence that may hold statements of these pairs."""

    number: int
    written: str
    candidate: Candidate
    pairs: Sequence[Pair]


class Extractor:
    def __init__(self, language: Language, method: Method, parser: Parser, aimed: bool) -> None:
        self._rules = language.rules
        self._method = method
        self._parser = parser
        self._aimed = aimed
        self._prose = Prose(language)
        self._abbreviations = frozenset(language.rules.abbreviations)
        self._any_pair = Gate(language, language.pairs)
        # Each added pair gets a pass of its own, so that it changes no other pair's results.
        kept = [pair for pair in language.built_in if _among(pair, language.pairs)]
        self._passes = [(Gate(language, language.built_in), kept)] if kept else []
        for pair in language.pairs:
            if not _among(pair, kept):
                self._passes.append((Gate(language, [pair, *language.built_in]), [pair]))

    def gate(self, text: str) -> Iterator[Gated]:
        if Guard.SKIP_REPOSTS in self._method:
            text = own_words(text)
        if not self._any_pair.passes(self._prose.whole(text)):
            return
        for number, written in enumerate(sentences(text, self._abbreviations)):
            prose = self._prose(written)
            for gate, pairs in self._passes:
                candidate = gate.search(prose)
                if candidate and any(_among(hit.pair, pairs) for hit in candidate.targets):
                    yield Gated(number, written, candidate, pairs)

    def parse(self, gated: Sequence[Gated]) -> Iterator[list[Word]]:
        if gated:
            yield from parse(self._parser.nlp, self._rules, [each.candidate for each in gated])

    def findings(self, gated: Gated, words: Sequence[Word]) -> list[Finding]:
        found = find_statements(gated.candidate, words, self._rules, self._method, self._aimed)
        return [finding for finding in found if _among(finding.pair, gated.pairs)]


def _among(pair: Pair | None, pairs: Sequence[Pair]) -> bool:
    return any(pair is other for other in pairs)
