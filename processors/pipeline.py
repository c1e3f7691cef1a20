"""From a batch of posts to scored statements. The stream and the backfill both call this."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from .analysis import Analysis, Lists
from .core.method import EVERY_MENTION, Guard, Method
from .core.records import SIDES, Place, Post, Side, Statement
from .extraction.clauses import ClauseExtractor
from .extraction.extractor import SentenceInContext
from .extraction.mentions import MentionExtractor
from .extraction.parser import Parser
from .lang.identify import with_language
from .lexicon.language import Language
from .scorers.base import Scorer

# What became of a post: it gave statements, or the reason why it gave none.
OUTCOMES = ("statements", "no_clause", "no_listed_words", "repost", "other_language")

Scored = Mapping[Place, float]


@dataclass
class Measured:
    """A batch's statements, with what became of each post and the time of each stage."""

    # Each with its language filled in.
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


class LanguagePipeline:
    """The lists and models of one language."""

    def __init__(self, language: Language, method: Method, scorer: Scorer, parser: Parser) -> None:
        self.language = language
        self.scorer = scorer
        self.parser = parser
        kind = MentionExtractor if EVERY_MENTION in method else ClauseExtractor
        self.extractor = kind(language, method, parser, scorer.aimed)
        lists, models = Lists(language, method), (scorer.revision, scorer.labels, parser.version)
        every = *language.pairs, *language.concepts
        found = {each: lists.analysis(each, scorer.name, *models) for each in every}
        self.analysis_of, self.analyses = found, list(found.values())
        self._ids = {id(each): found[each].id for each in language.measured}
        # By a stored analysis and a concept, the pairs that have its statements, and the side.
        self.pairs: dict[tuple[str, str], list[tuple[Analysis, Side]]] = defaultdict(list)
        for pair in language.pairs:
            for side in SIDES:
                part = found[pair].parts[0 if side == "left" else -1]
                self.pairs[part.analysis, getattr(pair, side)].append((found[pair], side))

    def statements(
        self,
        selected: Sequence[tuple[int, SentenceInContext]],
        result: Measured,
        heartbeat: Callable[[], None],
        scored: Scored,
    ) -> Iterator[tuple[int, Statement]]:
        """Parses, extracts and scores. Sentences and statements come with their post's index."""
        extractor, lang = self.extractor, self.language.code
        with result.stage("parse"):
            parsed = []
            for words in extractor.parse([sentence for _, sentence in selected]):
                parsed.append(words)
                heartbeat()
        with result.stage("extract"):
            found = []
            for (index, sentence), words in zip(selected, parsed, strict=True):
                result.outcomes[index] = "no_clause"
                found += ((index, sentence, each) for each in extractor.findings(sentence, words))
                heartbeat()
        places = [
            (index, self._ids[id(it.hit.pair)], each.sentence.number, it.hit.entry.word)
            for index, each, it in found
        ]
        views = {
            at: it.view for at, (*_, it) in zip(places, found, strict=True) if at not in scored
        }
        with result.stage("score"):
            sentiments = self.scorer(list(views.values()), heartbeat)
        ironic = {at for at, (*_, it) in zip(places, found, strict=True) if it.ironic}
        new = zip(views, sentiments, strict=True)
        scores = {**scored, **{at: -it.score if at in ironic else it.score for at, it in new}}
        for (_, each, finding), place in zip(found, places, strict=True):
            index, analysis, sentence, word = place
            pair, target = finding.hit.pair, finding.hit.target
            assert pair and target
            name, side = pair.id, target.side
            if not name and (pairs := self.pairs.get((analysis, target.concept))):
                name, side = pairs[0][0].recipe.pair, pairs[0][1]
            statement = Statement(
                post=result.posts[index],
                sentence=sentence,
                text=finding.passage or each.sentence.written,
                lang=lang,
                pair=name,
                side=side,
                concept=target.concept,
                kind=target.kind,
                word=word,
                attribute=finding.attribute,
                score=scores[place],
                analysis=analysis,
            )
            yield index, statement


class Pipeline:
    """Identifies each post's language, and extracts and scores its statements."""

    def __init__(self, pipelines: Sequence[LanguagePipeline], method: Method) -> None:
        self.by_lang = {own.language.code: own for own in pipelines}
        self.analyses = [analysis for own in pipelines for analysis in own.analyses]
        self._method = method

    def measure(
        self,
        posts: Sequence[Post],
        heartbeat: Callable[[], None] = lambda: None,
        scored: Scored | None = None,
    ) -> Measured:
        """`heartbeat` is called as the work goes on, to tell a slow batch from a stuck one.

        The statements that are `scored` already are found again, and keep those scores.
        """
        result = Measured(known := [])
        selected: dict[str, list[tuple[int, SentenceInContext]]] = {
            lang: [] for lang in self.by_lang
        }
        own_words_only = Guard.SKIP_REPOSTS in self._method
        with result.stage("gate"):
            for index, post in enumerate(map(with_language, posts)):
                known.append(post)
                result.outcomes.append(outcome := self._first_outcome(post))
                if outcome == "no_listed_words" and post.lang in selected:
                    text = post.text if own_words_only else post.whole_text
                    for sentence in self.by_lang[post.lang].extractor.gate(text):
                        selected[post.lang].append((index, sentence))
        found = [
            each
            for lang, sentences in selected.items()
            for each in self.by_lang[lang].statements(sentences, result, heartbeat, scored or {})
        ]
        for index, statement in sorted(found, key=lambda each: each[0]):
            result.outcomes[index] = "statements"
            result.statements.append(statement)
        return result

    def by_pair(self, statements: Iterable[Statement]) -> Iterator[Statement]:
        """Each statement once for every pair that has it, or as it is if its concept has none."""
        for each in statements:
            pairs = self.by_lang[each.lang].pairs.get((each.analysis, each.concept), ())
            for pair, side in pairs:
                yield replace(each, pair=pair.recipe.pair, side=side, analysis=pair.id)
            if not pairs:
                yield each

    def _first_outcome(self, post: Post) -> str:
        if post.lang not in (None, "und", *self.by_lang):
            return "other_language"
        skipped = not post.has_own_words and Guard.SKIP_REPOSTS in self._method
        return "repost" if skipped else "no_listed_words"
