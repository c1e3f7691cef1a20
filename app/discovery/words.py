"""Shows what each listed word matches in some posts."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import tzinfo

from ...processors.analysis import Analysis
from ...processors.core.batching import post_batches
from ...processors.core.records import Post, Statement
from ...processors.discovery.concordance import Use, concordance
from ...processors.discovery.sampling import Reservoir
from ...processors.lexicon.language import Language, Pair, Target
from ...processors.pipeline import LanguagePipeline, Pipeline
from ...processors.stats.bias import weights
from ...processors.stats.series import kinds_of
from ...sinks.store import Row
from .. import models
from ..settings import Settings

log = logging.getLogger(__name__)

# The statements of a word that give its mean and its phrases.
SAMPLE_SIZE = 2000
# A language with no statements is left out, unless it has this share of the posts.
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
    """The concepts that `concept` names, and those in the user's lists."""
    named = {first.casefold() for first, *rest in settings.concept if not rest}
    built_in = {concept for pair in language.built_in for concept in pair.concepts}
    return [it for it in language.concepts if it not in built_in or it.right.casefold() in named]


def words(pipeline: Pipeline, posts: Iterable[Post], zone: tzinfo) -> list[Row]:
    found = defaultdict[tuple[str, ...], Reservoir[Statement]](lambda: Reservoir(SAMPLE_SIZE))
    langs, spoken = Counter[str | None](), set[str]()
    for batch in post_batches(posts):
        measured = pipeline.measure(batch)
        langs.update(post.lang for post in measured.posts)
        for each in measured.statements:
            spoken.add(each.lang)
            # A whole post may be long.
            slim = replace(each, post=replace(each.post, text="", passed_on=None))
            name = each.post.id, each.sentence, each.text
            found[each.analysis, each.concept, each.word].add(slim, name)

    def rows(own: LanguagePipeline, concept: Pair, analysis: Analysis) -> Iterator[Row]:
        key, cap = (analysis.parts[0].analysis, concept.right), analysis.recipe.cap
        uses = [_use(it, found[*key, it.entry.word], cap, zone) for it in concept.targets]
        names = {"lang": own.language.code, "concept": concept.right}
        return (names | row for row in concordance(uses, own.language))

    common = spoken | {lang for lang, n in langs.items() if n >= _STRAY_SHARE * langs.total()}
    shown = [lang for lang in pipeline.by_lang if lang in common] or [*pipeline.by_lang]
    if left := [lang for lang in pipeline.by_lang if lang not in shown]:
        log.info("the lists in %s are left out, since few posts are in it", ", ".join(left))
    return [
        row
        for own in map(pipeline.by_lang.__getitem__, shown)
        for each in zip(own.language.concepts, own.analyses[len(own.language.pairs) :], strict=True)
        for row in rows(own, *each)
    ]


def _use(target: Target, found: Reservoir[Statement], cap: int | None, zone: tzinfo) -> Use:
    statements, entry, weight, mean = found.items, target.entry, 0.0, None
    if statements:
        sample = kinds_of(statements, zone)[target.kind].sample
        each = weights(sample, cap)
        weight, mean = (
            float(each.mean()) * found.offered,
            round(float(each @ sample.score / each.sum()), 6),
        )
    texts = [each.text for each in statements]
    return Use(target.kind, entry.word, entry.forms, found.offered, weight, mean, texts)
