"""What the two kinds of extractor share: the steps from a post's text to its findings."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ..core.method import Guard, Method
from ..core.text import own_words
from ..lang.syntax import Word
from ..lexicon.language import Language
from .matching import Candidate, Hit, Scope, Sentence
from .parser import Parser
from .parsing import parse


@dataclass(frozen=True, slots=True)
class SentenceInContext:
    """A sentence that may hold statements of one scope, among the sentences around it."""

    sentences: Sequence[Sentence]
    position: int
    scope: Scope
    # What the parser gets, if the sentence needs a parse.
    to_parse: Candidate | None
    # Whether each target has its listed sense, where that was tested. None leaves it to the parse.
    in_sense: dict[Hit, bool | None] = field(default_factory=dict)

    @property
    def sentence(self) -> Sentence:
        return self.sentences[self.position]

    @property
    def candidate(self) -> Candidate:
        return self.sentence.candidates[self.scope]


@dataclass(frozen=True, slots=True)
class Finding:
    """A statement that is yet to be scored."""

    hit: Hit
    attribute: str | None
    # What the scorer gets.
    view: str
    # The text behind the view as it was written, where it is more than the sentence.
    passage: str | None = None
    # The writer has marked it as sarcasm, so it means the opposite of its view.
    ironic: bool = False


class Extractor(ABC):
    """`gate`, `parse` and `findings` are separate steps, so that the parser gets a whole batch."""

    def __init__(self, language: Language, method: Method, parser: Parser, aimed: bool) -> None:
        """`aimed` says that the scorer can be told which target is meant."""
        self._language = language
        self._method = method
        self._parser = parser
        self._aimed = aimed

    def gate(self, text: str) -> Iterator[SentenceInContext]:
        """The sentences of a post that hold the listed words which a statement needs."""
        return self._select(own_words(text) if Guard.SKIP_REPOSTS in self._method else text)

    def parse(self, selected: Sequence[SentenceInContext]) -> Iterator[list[Word]]:
        """The words of each sentence, or none where it needs no parse."""
        given = [each.to_parse for each in selected if each.to_parse]
        parsed = parse(self._parser.nlp, self._language, given) if given else iter(())
        return (next(parsed) if each.to_parse else [] for each in selected)

    @abstractmethod
    def findings(self, selected: SentenceInContext, words: Sequence[Word]) -> Iterator[Finding]: ...

    @abstractmethod
    def _select(self, text: str) -> Iterator[SentenceInContext]: ...
