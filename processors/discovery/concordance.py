"""What a concept's words match: their phrases and contexts, and what is amiss with the list."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.records import KINDS, Kind
from ..core.toml_files import toml_value
from ..extraction.matching import target_spans
from ..lexicon.entries import form_of
from ..lexicon.language import Language, Target
from ..stats.series import Kinds
from ..stats.words import WordFigure, word_figures
from .exemplars import LIST_TOKENS, MOST_EXEMPLARS, enumerated, listings
from .terms import StopWords, Term, collocations
from .tokens import Tokens

# Gives the texts of statements, by their keys.
Texts = Callable[[list[int]], Mapping[int, str]]

_PHRASES, _CONTEXTS, _CONTEXT_CHARS = 5, 3, 30
# A phrase dominates with this share of a word's statements, and this many of them.
_DOMINATING_SHARE, _DOMINATING_COUNT = 1 / 3, 5
# A word decides by being this share of the exemplars' weight, or by moving the figure this far.
_DECIDING_SHARE, _DECIDING_MOVE, _ENOUGH = 0.8, 0.15, 10


@dataclass(frozen=True)
class Use:
    """A listed word's statements."""

    kind: Kind
    word: str
    forms: Iterable[str]
    n: int
    # Of the weight of its concept's statements of that kind.
    share: float
    # None where it has no statements, or they may not be shown.
    mean: float | None
    # A random sample.
    texts: Sequence[str]


def uses_of(
    kinds: Kinds, cap: int | None, listed: Sequence[Target], texts_of: Texts, sample_size: int
) -> list[Use]:
    """Of one concept's statements, and of the `listed` words that have none."""
    seen: list[tuple[Kind, WordFigure, list[int]]] = []
    for kind, series in kinds.items():
        for figure in word_figures(series, cap):
            # Keys are hashes, so the first are a random sample. A small group's are not shown.
            is_shown = figure.mean is not None and not series.sample.withheld
            keys = series.key[series.word == figure.word][: sample_size if is_shown else 0]
            seen.append((kind, figure, keys.tolist()))
    texts = texts_of([key for *_, keys in seen for key in keys])
    found = {
        it.entry.word: Use(it.kind, it.entry.word, it.entry.forms, 0, 0, None, ()) for it in listed
    }
    for kind, (_, word, n, mean, share, _), keys in seen:
        forms = found[word].forms if word in found else [form_of(word)]
        found[word] = Use(kind, word, forms, n, share, mean, [*filter(None, map(texts.get, keys))])
    return [*found.values()]


def concordance(
    uses: Sequence[Use], language: Language, has_senses: bool = True
) -> list[dict[str, Any]]:
    """A row for each word of one concept: of each kind, the commonest first.

    No `not_in` line is proposed unless the method `has_senses`.
    """
    further, stop_words, rows = _further_exemplars(uses, language), StopWords(language), []
    for use in sorted(uses, key=lambda it: (KINDS.index(it.kind), -it.n)):
        without, decides = _influence(use, [it for it in uses if it.kind == use.kind])
        phrases = _phrases(use, language)
        least = max(_DOMINATING_SHARE * len(use.texts), _DOMINATING_COUNT)
        dominating = {phrase: count for phrase, count in phrases if count >= least}
        # To leave out "terrible men" would be to choose statements by their attitude.
        remedies = {
            phrase: f"not_in = {toml_value([phrase])}"
            for phrase in dominating
            if has_senses
            and not stop_words.has_evaluative(language.support.tokens(phrase.lower()), use.forms)
        }
        flags = {"never_occurs": not use.n, "phrase_dominates": dominating, "decides": decides}
        advice = [_on_phrase(use, *each, remedies.get(each[0])) for each in dominating.items()]
        contexts = [*dict.fromkeys(use.texts)][:_CONTEXTS]
        rows.append(
            {
                **{name: getattr(use, name) for name in ("kind", "word", "n", "share", "mean")},
                "mean_without": without,
                "flags": [flag for flag, holds in flags.items() if holds],
                "advice": [*advice, _on_influence(use, without)] if decides else advice,
                "not_in": next(iter(remedies.values()), None),
                "further_exemplars": further,
                "sampled": len(use.texts),
                "phrases": [{"text": phrase, "n": count} for phrase, count in phrases],
                "contexts": [excerpt(text, use.word, use.forms) for text in contexts],
            }
        )
    return rows


def _on_phrase(use: Use, phrase: str, count: int, remedy: str | None) -> str:
    said = f"{toml_value(phrase)} is in {count:,} of {len(use.texts):,}"
    block = f"[[senses]] with words = {toml_value([use.word])} and {remedy}"
    return f"{said}. If it is not meant, add {block}" if remedy else said


def _on_influence(use: Use, without: float | None) -> str:
    moved = "" if without is None else f", which is {without:+.2f} without it"
    more = "exemplars" if use.kind == "implicit" else "words, or check that it is meant"
    return f"it decides the {use.kind} figure{moved}. Add more {more}"


def excerpt(text: str, word: str, forms: Iterable[str]) -> str:
    """One line, with the word in its context."""
    start, end = next(iter(target_spans(text, word, forms)), (0, 0))
    # A Chinese character says as much as several letters.
    reach = _CONTEXT_CHARS if text[start : start + 1].isascii() else _CONTEXT_CHARS // 2
    first, last = max(start - reach, 0), end + reach
    line = "…" * (first > 0) + " ".join(text[first:last].split()) + "…" * (last < len(text))
    return "".join(each if each.isprintable() else " " for each in line)


def _influence(use: Use, alike: Sequence[Use]) -> tuple[float | None, bool]:
    """The figure without it, where the others have one, and whether it decides the figure."""
    others = [it for it in alike if it is not use and it.n]
    decides = use.kind == "implicit" and len(alike) > 1 and use.share >= _DECIDING_SHARE
    rest, without = sum(it.share for it in others), None
    is_known = all(it.mean is not None for it in (use, *others))
    if is_known and rest and sum(it.n for it in others) >= _ENOUGH:
        without = round(sum(it.share * (it.mean or 0) for it in others) / rest, 6)
        whole = use.share * (use.mean or 0) + rest * without
        moves = abs(whole - without) >= _DECIDING_MOVE
        decides |= moves and (use.share > 0.5 or whole * without < 0)
    return without, decides and use.n >= _ENOUGH


def _phrases(use: Use, language: Language) -> list[tuple[str, int]]:
    """The commonest, each with its count of texts. One that only extends another is left out."""
    counts, spellings = Counter[str](), dict[str, str]()
    for text in use.texts:
        spans = target_spans(text, use.word, use.forms)[:_PHRASES]
        own = {it.lower(): it for span in spans for it in _around(text, span, language)}
        counts.update(own.keys())
        for key, written in own.items():
            spellings.setdefault(key, written)
    kept: list[str] = []
    common = [key for key, count in counts.most_common(10 * _PHRASES) if count > 1]
    for key in sorted(common, key=lambda it: (-counts[it], len(language.support.tokens(it)), it)):
        if not any(shorter in key for shorter in kept):
            kept.append(key)
    return [(spellings[key], counts[key]) for key in kept[:_PHRASES]]


def _around(text: str, span: tuple[int, int], language: Language) -> Iterator[str]:
    """The word with up to two more on one side. The phrase ends in a content word."""
    support, about, (start, end) = language.support, language.discovery, span
    if support.spaced and text[end : end + 1].isalnum():
        return
    before = support.tokens(text[max(start - 60, 0) : start])[::-1]
    for near, step in ((before, -1), (support.tokens(text[end : end + 60]), 1)):
        words = [text[start:end]]
        for token in [each for each in near if each != "-"][:2]:
            if not (token[0].isalnum() or token == "&") or token.lower() in about.articles:
                break
            words.append(token)
            if about.is_content(token):
                yield support.joined(words[::step])


def _further_exemplars(uses: Sequence[Use], language: Language) -> list[str]:
    """What the texts give as the concept's instances, or list with two of its exemplars."""
    texts = dict.fromkeys(text for use in uses for text in use.texts)
    if not texts:
        return []
    tokens, stop_words = Tokens(texts, language), StopWords(language)
    phrases = {it.words: it for it in collocations(tokens, 1) if it.size == 1 or len(it.places) > 1}
    own, exemplars = (
        {it for use in uses if use.kind == kind for it in use.forms} for kind in KINDS
    )

    def is_in(forms: set[str], words: Sequence[str]) -> bool:
        return form_of(language.support.joined(words)) in forms

    votes = Counter[Term]()
    for listing in listings(tokens, phrases):
        if any(is_in(own, kind) for kind in listing.kinds):
            votes.update(listing.members * (1 + listing.is_certain))
    for term in (it for it in phrases.values() if is_in(exemplars, it.words)):
        for at in term.places.tolist():
            ahead = tokens.written(at, at + LIST_TOKENS)
            behind = tokens.written(at + term.size - LIST_TOKENS, at + term.size)[::-1]
            sides = (ahead, 1), (behind, -1)
            items = dict.fromkeys(
                it for side in sides for it in enumerated(*side, language.discovery, phrases)
            )
            votes.update([*items] if sum(is_in(exemplars, it.words) for it in items) > 1 else ())
    return [
        term.text
        for term, count in votes.most_common()
        if count > 1
        and language.support.may_be_noun(term.text)
        and not (is_in(own | exemplars, term.words) or stop_words.exclude(term.words, term.is_name))
    ][:MOST_EXEMPLARS]
