"""Finds the concepts that posts are biased about, with no word list."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from ...processors.core.errors import UsageError, quoted
from ...processors.core.records import Deletion, Event, Post
from ...processors.discovery.exemplars import with_exemplars
from ...processors.discovery.ranking import Finding, Half, Search, controlled
from ...processors.discovery.sampling import (
    METHOD,
    Authorship,
    Mentions,
    Reservoir,
    Rows,
    held_out,
    own_text,
)
from ...processors.discovery.spellings import Candidate, joined
from ...processors.discovery.terms import MIN_AUTHORS, MIN_MENTIONS, Vocabulary
from ...processors.discovery.tokens import Tokens
from ...processors.embeddings.phrases import PhraseEncoder
from ...processors.lang.identify import with_language
from ...processors.pipeline import LanguagePipeline
from ...processors.stats.bias import MIN_GROUP_AUTHORS
from ...sinks.report.discovery import Discovered, discovery_row
from ...sinks.store import searched_in_memory
from .. import OnProgress, Progress, models
from ..settings import Settings

log = logging.getLogger(__name__)

# In characters, with this many more for each post. It bounds the memory and the time.
SAMPLE_SIZE, _POST_OVERHEAD = 130_000_000, 400
MIN_POSTS, _MIN_CANDIDATES = 100, 3
# A larger corpus gets more candidates, within these bounds.
_POSTS_A_CANDIDATE, _CANDIDATES = 300, (150, 800)
_PHRASES_A_CANDIDATE = 3


def for_discovery(settings: Settings, group_by: str | None) -> Settings:
    """It always takes the default method, and keeps only the column that makes the groups."""
    method = {"method": "mentions", "with_guards": (), "without_guards": ()}
    return replace(settings, **method, keep=(group_by,) if group_by else ())


@contextmanager
def naming_group_by() -> Iterator[None]:
    """The readers' errors name `keep`, which the user did not give."""
    try:
        yield
    except UsageError as error:
        raise UsageError(str(error).replace("`keep`:", "`group_by`:")) from None


def sampled_posts(events: Iterable[Event], seed: int) -> list[Post]:
    """In a random order, with no copies, reposts or deleted posts."""
    sample, by_author = Reservoir[Post | Deletion](SAMPLE_SIZE, seed), list[Deletion]()
    for event in events:
        if isinstance(event, Post) and event.has_own_words:
            sample.add(event, (event.source, event.id), len(event.whole_text) + _POST_OVERHEAD)
        elif isinstance(event, Deletion) and event.id:
            sample.add(event, (event.source, event.id), _POST_OVERHEAD)
        elif isinstance(event, Deletion):
            by_author.append(event)
    if len(kept := sample.items) < sample.offered:
        log.info("working on a random %s of the posts", f"{len(kept) / sample.offered:.1%}")
    return [*map(with_language, searched_in_memory([*kept, *by_author]))]


@dataclass
class Corpus:
    """One language's posts, and the concepts in them."""

    lang: str
    candidates: list[Candidate]
    mentions: Mentions


def discover(
    settings: Settings,
    posts: Sequence[Post],
    seed: int,
    top: int,
    progress: Progress,
    loader: models.Loader | None = None,
) -> Discovered:
    """`settings` are those `for_discovery`, and the posts are `sampled_posts`."""
    groups = sorted({value for post in posts for _, value in post.kept})
    if len(posts) < MIN_POSTS:
        raise UsageError(
            f"{len(posts):,} posts are too few to find concepts in; it takes at least {MIN_POSTS}, "
            "and thousands for more than the commonest"
        )
    if settings.keep and len(groups) < 2:
        raise UsageError(f"`group_by`: the column {quoted(settings.keep[0])} has under two values")
    found = [*corpora(settings, posts, progress, loader)]
    numbers = {value: number for number, value in enumerate(groups)}
    own = [
        np.array([numbers[it.kept[0][1]] if it.kept else -1 for it in each.mentions.posts])
        for each in found
    ]
    return ranked(settings, list(zip(found, own, strict=True)), groups, seed, top, progress)


def corpora(
    settings: Settings, posts: Sequence[Post], progress: Progress, loader: models.Loader | None
) -> Iterator[Corpus]:
    by_lang, found = models.pipeline(settings, loader=loader).by_lang, 0
    langs = Counter(post.lang or "no language" for post in posts)
    fault = f"it takes {MIN_POSTS} posts in {' or '.join(by_lang)}, and these are in " + ", ".join(
        f"{lang} ({count:,})" for lang, count in langs.most_common(5)
    )
    for lang in (each for each in by_lang if langs[each] >= MIN_POSTS):
        theirs, own = [post for post in posts if post.lang == lang], by_lang[lang]
        with progress(f"finding concepts in {lang}", len(theirs)) as meter:
            authorship = Authorship(theirs)
            candidates = _candidates(Tokens(_texts(theirs, meter), own.language), authorship, own)
            if (authors := authorship.authors.max() + 1) < MIN_AUTHORS:
                fault = f"it takes at least {MIN_AUTHORS} authors, and they have {authors}"
                continue
            if len(candidates) < (least := 1 if settings.keep else _MIN_CANDIDATES):
                fault = (
                    f"it takes {least} or more names or nouns with {MIN_MENTIONS} mentions each, "
                    f"by {MIN_AUTHORS} authors and in varied words, and they have {len(candidates)}"
                )
                continue
            lists = (each.word_list(lang) for each in candidates)
            concepts = [it for each in lists for it in own.language.concepts_in(each, METHOD)]
            mentions = Mentions(theirs, authorship, concepts, own, settings.timezone)
        found += len(theirs)
        log.info("%s concepts in %s posts in %s", f"{len(concepts):,}", f"{len(theirs):,}", lang)
        yield Corpus(lang, candidates, mentions)
    if not found:
        raise UsageError(f"there is too little to find concepts in these posts: {fault}")
    if left := len(posts) - found:
        log.info("left out %s posts in other languages, or in one with too few", f"{left:,}")


def _texts(posts: Sequence[Post], meter: OnProgress) -> Iterator[str]:
    for done, post in enumerate(posts, 1):
        yield own_text(post)
        if done % 1000 == 0:
            meter(done, done)


def _candidates(tokens: Tokens, authorship: Authorship, own: LanguagePipeline) -> list[Candidate]:
    most = int(np.clip(len(authorship.authors) // _POSTS_A_CANDIDATE, *_CANDIDATES))
    vocabulary = Vocabulary(tokens, authorship, own.parser.nlp)
    terms = vocabulary.terms(_PHRASES_A_CANDIDATE * most)
    return (
        with_exemplars(joined(tokens, terms)[:most], vocabulary, PhraseEncoder()) if terms else []
    )


def ranked(
    settings: Settings,
    grouped: Sequence[tuple[Corpus, Rows]],
    groups: Sequence[str],
    seed: int,
    top: int,
    progress: Progress,
) -> Discovered:
    """Each corpus comes with the place of its posts' group among `groups`, or -1."""
    findings, tried = list[tuple[Corpus, Finding]](), 0
    for corpus, numbers in grouped:
        mentions, lang = corpus.mentions, corpus.lang
        held = held_out(mentions.authors, numbers, np.random.default_rng(seed))
        halves = [Half(mentions, has, numbers, seed, has is not held) for has in (~held, held)]
        search = Search(halves, bool(groups), settings.min_effect)
        with progress(f"picking in {lang}", len(corpus.candidates)) as meter:
            for concept in range(len(corpus.candidates)):
                search.try_concept(concept)
                # The first also waits for the corpus's level.
                meter(concept + 1, mentions.scored, concept == 0)
            picked = search.pick(top)
        with progress(f"estimating in {lang}", len(picked)) as meter:
            before = mentions.scored
            for done, each in enumerate(picked.items(), 1):
                findings += [(corpus, found)] if (found := search.estimate(*each)) else []
                meter(done, mentions.scored - before, done == 1)
        tried += len(search.tried)
    if all(each.question.is_gap for _, each in findings):
        among = f", {MIN_GROUP_AUTHORS} in each of two groups," if groups else ""
        raise UsageError(
            f"too few authors mention any one concept: each half of them needs several{among} "
            "who do"
        )
    by_concept = defaultdict[tuple[str, int], dict[bool, Finding]](dict)
    every = controlled([each for _, each in findings], tried, settings.min_effect)
    for (corpus, _), each in zip(findings, every, strict=True):
        by_concept[corpus.lang, each.question.concept][each.question.is_gap] = each

    def order(key: tuple[str, int]) -> tuple[bool, float]:
        own = by_concept[key].get(False)
        return (not own.is_significant, -own.strength) if own else (True, np.inf)

    named = {corpus.lang: corpus for corpus, _ in grouped}
    keys = sorted(by_concept, key=order)
    rows = [
        discovery_row(
            *(lang, named[lang].candidates[at], named[lang].mentions.count(at)),
            *(by_concept[lang, at].get(False), by_concept[lang, at].get(True), groups),
        )
        for lang, at in keys
    ]
    posts = sum(len(each.mentions.posts) for each in named.values())
    column = settings.keep[0] if groups else None
    return Discovered(rows, top, column, posts, tried, seed)
