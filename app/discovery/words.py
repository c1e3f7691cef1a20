"""Shows what each listed word matches in some posts."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress

from ...processors.analysis import Analysis
from ...processors.core.batching import post_batches
from ...processors.core.method import Guard
from ...processors.core.records import Deletion, Event, Post, Statement
from ...processors.discovery.concordance import concordance, uses_of
from ...processors.lexicon.language import Language, Pair
from ...processors.pipeline import LanguagePipeline, Pipeline
from ...processors.stats.series import Kinds, kinds_of, statement_key
from ...sinks.store import Row, counted_in_memory
from .. import models
from ..settings import Settings

log = logging.getLogger(__name__)

# The statements of a word that give its phrases.
SAMPLE_SIZE = 2000
# A language with under this share of the posts, and no statements, is not spoken of.
_STRAY_SHARE = 0.05


def narrowed_pipeline(settings: Settings, loader: models.Loader | None = None) -> Pipeline:
    method, whole = models.method(settings), models.pipeline(settings, loader=loader).by_lang
    chosen = {lang: _chosen(own.language, settings) for lang, own in whole.items()}
    if not any(chosen.values()):
        chosen = {lang: [*own.language.concepts] for lang, own in whole.items()}
    pipelines = [
        LanguagePipeline(own.language.narrowed(chosen[lang]), method, own.scorer, own.parser)
        for lang, own in whole.items()
        if chosen[lang]
    ]
    return Pipeline(pipelines, method)


def _chosen(language: Language, settings: Settings) -> list[Pair]:
    """The concepts that `concept` names, and those of the user's lists and pairs."""
    named = {first.casefold() for first, *rest in settings.concept if not rest}
    own = {*language.own_concepts}
    return [it for it in language.concepts if it in own or it.right.casefold() in named]


def words(pipeline: Pipeline, events: Iterable[Event], settings: Settings) -> list[Row]:
    statements, langs = _counted(pipeline, events)
    found = defaultdict[tuple[str, str], list[Statement]](list)
    for each in statements:
        found[each.analysis, each.concept].append(each)

    def rows(language: Language, concept: Pair, analysis: Analysis) -> Iterator[Row]:
        own, recipe = found[analysis.parts[0].analysis, concept.right], analysis.recipe
        kinds: Kinds = {kind: it.alone() for kind, it in kinds_of(own, settings.timezone).items()}
        texts = {statement_key(each): each.text for each in own}
        uses = uses_of(kinds, recipe.cap, concept.targets, lambda _: texts, SAMPLE_SIZE)
        for row in concordance(uses, language, Guard.SENSES in recipe.guards):
            yield {"lang": language.code, "concept": concept.right, **row}

    common = {lang for lang, n in langs.items() if lang and n >= _STRAY_SHARE * langs.total()}
    if others := sorted(common - pipeline.by_lang.keys()):
        listed = ", ".join(f"{lang} {langs[lang]:,}" for lang in others)
        log.warning("posts in another language than the lists' were not searched: %s", listed)
    spoken = common | {each.lang for each in statements}
    shown = [own for lang, own in pipeline.by_lang.items() if lang in spoken]
    return [
        row
        for own in shown or pipeline.by_lang.values()
        for each in zip(own.language.concepts, own.analyses[len(own.language.pairs) :], strict=True)
        for row in rows(own.language, *each)
    ]


def _counted(pipeline: Pipeline, events: Iterable[Event]) -> tuple[list[Statement], Counter]:
    """The statements that a store would count, and the number of posts in each language."""
    statements, langs, changes = list[Statement](), Counter[str | None](), list[Post | Deletion]()

    def posts() -> Iterator[Post]:
        for event in events:
            if isinstance(event, Deletion):
                changes.append(event)
            elif isinstance(event, Post):
                if event.edited_at or event.replaces:
                    changes.append(event)
                yield event

    for measured in map(pipeline.measure, post_batches(posts())):
        langs.update(post.lang for post in measured.posts)
        statements += measured.statements
    return [*compress(statements, counted_in_memory(statements, changes))], langs
