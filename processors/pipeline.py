"""From a batch of posts to scored statements. The stream and the backfill both call this."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .analysis import Analysis, recipe_for
from .extraction import extract
from .gate import Gate
from .lexicon import Language
from .method import Guard, Method
from .parser import load_parser, parser_version
from .records import Post, Statement
from .text import plain, prose, sentences

if TYPE_CHECKING:
    from .scoring import Scorer

# What became of a post: it gave statements, or the reason why it gave none.
OUTCOMES = ("statements", "no_clause", "no_listed_words", "repost", "other_language")


@dataclass
class Measured:
    posts: Sequence[Post]
    statements: list[Statement] = field(default_factory=list)
    # One of OUTCOMES for each post.
    outcomes: list[str] = field(default_factory=list)
    seconds: Counter[str] = field(default_factory=Counter)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds.update({name: time.perf_counter() - started})


class Pipeline:
    """Measures one language. A post whose language is missing or undetermined is taken as it."""

    def __init__(
        self, language: Language, method: Method, scorer: Scorer, parser: str | None = None
    ) -> None:
        scorer.check(language.probe)
        self._language = language
        self._method = method
        self._scorer = scorer
        self._gate = Gate(language)
        self._nlp = load_parser(parser or language.parser, language.code)
        self._analysis_of = {
            pair.id: Analysis(
                recipe_for(language, pair, method, scorer.name),
                scorer.revision,
                scorer.labels,
                parser_version(self._nlp),
            )
            for pair in language.pairs
        }
        self.analyses = list(self._analysis_of.values())

    def measure(self, posts: Sequence[Post], pulse: Callable[[], None] = lambda: None) -> Measured:
        """`pulse` is called as the work goes on, to tell a slow batch from a stuck one."""
        result = Measured(posts)
        gated: list[tuple[int, int, str, str]] = []
        with result.stage("gate"):
            for index, post in enumerate(posts):
                left_out = self._left_out(post)
                passed = [] if left_out else list(self._gated_sentences(post.text))
                gated += ((index, *sentence) for sentence in passed)
                result.outcomes.append(left_out or ("no_clause" if passed else "no_listed_words"))
        with result.stage("parse"):
            docs = []
            for doc in self._nlp.pipe((cleaned for *_, cleaned in gated), batch_size=128):
                docs.append(doc)
                pulse()
        with result.stage("extract"):
            found = [
                (index, number, written, finding)
                for (index, number, written, _), doc in zip(gated, docs, strict=True)
                for finding in extract(doc, self._gate, self._method)
            ]
        with result.stage("score"):
            sentiments = self._scorer([finding.view for *_, finding in found], pulse)
        for (index, number, written, finding), sentiment in zip(found, sentiments, strict=True):
            result.outcomes[index] = "statements"
            result.statements.append(
                Statement(
                    post=posts[index],
                    sentence=number,
                    text=written,
                    lang=self._language.code,
                    pair=finding.pair,
                    side=finding.target.side,
                    concept=finding.target.concept,
                    kind=finding.target.kind,
                    word=finding.target.entry.word,
                    attribute=finding.attribute,
                    score=sentiment.score,
                    analysis=self._analysis_of[finding.pair].id,
                )
            )
        return result

    def _left_out(self, post: Post) -> str | None:
        if post.lang not in (None, "und", self._language.code):
            return "other_language"
        return "repost" if post.repost and Guard.SKIP_REPOSTS in self._method else None

    def _gated_sentences(self, text: str) -> Iterator[tuple[int, str, str]]:
        """The number, written form and cleaned form of each sentence that passes the gate."""
        if self._gate.passes(plain(text)):
            for number, written in enumerate(sentences(text, self._language.abbreviations)):
                if self._gate.passes(cleaned := prose(written)):
                    yield number, written, cleaned
