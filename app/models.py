"""Chooses and loads each language's word lists, scorer and parser, as the settings say."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ..processors.analysis import Recipe, fingerprint
from ..processors.core.errors import UsageError, quoted
from ..processors.core.method import Method, build_method, method_name, scores_attitude
from ..processors.extraction.parser import Parser
from ..processors.lexicon.language import Language, load_languages
from ..processors.pipeline import LanguagePipeline, Pipeline
from ..processors.scorers.base import Scorer, UnfitScorerError
from ..processors.scorers.choice import DEFAULT_SCORER, load_scorer, scorer_name
from .settings import Settings

log = logging.getLogger(__name__)


class Loader:
    """Loads each model once, and keeps it for as long as the loader lives.

    As a `guest` in someone else's process, such as a notebook, it leaves spaCy able to use torch.
    """

    def __init__(self, guest: bool = False) -> None:
        self.with_torch = guest
        self.parser = functools.cache(lambda name, lang=None: Parser(name, lang, self.with_torch))
        self._scorers: dict[tuple[object, ...], Scorer] = {}
        self._pipelines: dict[tuple[object, ...], LanguagePipeline] = {}

    def scorer(
        self,
        settings: Settings,
        name: str,
        labels: tuple[str, ...] = (),
        attitude: bool = False,
        role: str = "scorer",
    ) -> Scorer:
        key = name, settings.device, labels, settings.precision, attitude
        if key not in self._scorers:
            log.info("loading the %s %s", role, name)
            self._scorers[key] = load_scorer(*key)
        return self._scorers[key]

    def language_pipeline(
        self, language: Language, method: Method, scorer: Scorer, parser_name: str
    ) -> LanguagePipeline:
        """Word lists go by their content, since a user edits them between calls."""
        key = fingerprint(language), method, scorer, parser_name
        if key not in self._pipelines:
            parser = self.parser(parser_name, language.code)
            self._pipelines[key] = LanguagePipeline(language, method, scorer, parser)
        return self._pipelines[key]


def method(settings: Settings) -> Method:
    return build_method(settings.method, settings.with_guards, settings.without_guards)


def languages(settings: Settings) -> list[Language]:
    loaded = load_languages(method(settings), settings.wordlists, settings.concept)
    every = {each.code: each for each in loaded}
    for name in ("lang", "scorer", "labels", "parser"):
        if unknown := set(getattr(settings, name) or ()) - {"", *every}:
            raise UsageError(
                f"`{name}`: there are no word lists for the language {quoted(min(unknown))}; "
                f"use {', '.join(every)}"
            )
    return [every[code] for code in dict.fromkeys(settings.lang or every)]


def language_finder(
    wordlists: Iterable[Path], concepts: Sequence[Sequence[str]] = ()
) -> Callable[[Recipe], Language | None]:
    """Finds today's lists as the method of a stored recipe uses them."""

    @functools.cache
    def by_code(guards: Method) -> dict[str, Language]:
        return {each.code: each for each in load_languages(guards, wordlists, concepts)}

    return lambda recipe: by_code(frozenset(recipe.guards)).get(recipe.lang)


def name_of_scorer(settings: Settings, lang: str) -> str:
    return scorer_name(settings.scorer.get(lang) or settings.scorer.get("") or DEFAULT_SCORER)


def scorers(
    settings: Settings, whole_texts: bool = False, loader: Loader | None = None
) -> list[tuple[Language, Scorer]]:
    """A scorer that is named for no language is used for those that it can do, and no other
    takes its place in the rest: they are left unmeasured. It scores the method's statements, or
    else `whole_texts`."""
    loader = loader or Loader()
    attitude = scores_attitude(method(settings)) and not whole_texts
    fit: list[tuple[Language, Scorer]] = []
    unfit: dict[str, UnfitScorerError] = {}
    for language in languages(settings):
        code = language.code
        name = name_of_scorer(settings, code)
        # Labels that come with one language's scorer are not meant for the other languages.
        unnamed = name == DEFAULT_SCORER and set(settings.scorer) != {""}
        labels = settings.labels.get(code, () if unnamed else settings.labels.get("", ()))
        scorer = loader.scorer(settings, name, labels, attitude)
        try:
            scorer.check(code, language.probe)
            fit.append((language, scorer))
        except UnfitScorerError as error:
            if code in settings.lang or code in settings.scorer or name == DEFAULT_SCORER:
                raise
            unfit[code] = error
    for code, error in unfit.items():
        if not fit:
            raise error
        log.warning("posts in %s are left unmeasured: %s", code, error)
    return fit


def pipeline(
    settings: Settings, remote: Mapping[str, Scorer] | None = None, loader: Loader | None = None
) -> Pipeline:
    """`remote` holds each language's scorer, where another process has loaded them."""
    guards, loader = method(settings), loader or Loader()
    if remote:
        chosen = [(each, remote[each.code]) for each in languages(settings) if each.code in remote]
    else:
        chosen = scorers(settings, loader=loader)
    names = dict(settings.parser or {})
    every = [*names.values(), *(each.parser for each, _ in chosen)]
    loader.with_torch |= not all(name.endswith("_core_web_sm") for name in every)
    if "" in names:
        names.setdefault(loader.parser(names[""]).lang, names[""])
        if names.keys().isdisjoint(language.code for language, _ in chosen):
            raise UsageError(f"the spaCy model {names['']} is for none of the measured languages")
    pipelines = [
        loader.language_pipeline(
            language, guards, scorer, names.get(language.code, language.parser)
        )
        for language, scorer in chosen
    ]
    places = ", ".join(f"{each.code} on {scorer.place}" for each, scorer in chosen)
    log.info("measuring %s, method %s", places, method_name(guards))
    return Pipeline(pipelines, guards)
