"""What a concept's words match: their phrases and contexts, and what is amiss with the list."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.records import KINDS, Kind
from ..core.toml_files import toml_value
from ..extraction.matching import target_spans
from ..lexicon.entries import form_of
from ..lexicon.language import Language
from .exemplars import LIST_TOKENS, MOST_EXEMPLARS, enumerated, listings
from .terms import StopWords, Term, collocations
from .tokens import Tokens

FIELDS = (
    *("kind", "word", "n", "share", "mean", "mean_without", "flags", "advice", "not_in"),
    *("further_exemplars", "sampled", "phrases", "contexts"),
)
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
    # Its weight, in any unit that all the concept's words share.
    weight: float
    # None where it has no statements, or they may not be shown.
    mean: float | None
    # A random sample.
    texts: Sequence[str]


def concordance(uses: Sequence[Use], language: Language) -> list[dict[str, Any]]:
    """A row for each word of one concept: of each kind, the commonest first."""
    further, rows = _further_exemplars(uses, language), []
    for use in sorted(uses, key=lambda it: (KINDS.index(it.kind), -it.n)):
        share, without, decides = _influence(use, [it for it in uses if it.kind == use.kind])
        phrases = _phrases(use, language)
        least = max(_DOMINATING_SHARE * len(use.texts), _DOMINATING_COUNT)
        dominating = {phrase: count for phrase, count in phrases if count >= least}
        flags = {"never_occurs": not use.n, "phrase_dominates": dominating, "decides": decides}
        values = (
            *(use.kind, use.word, use.n, share, use.mean, without),
            [flag for flag, holds in flags.items() if holds],
            _advice(use, dominating, without, decides),
            _not_in(dominating) if dominating else None,
            *(further, len(use.texts)),
            [{"text": phrase, "n": count} for phrase, count in phrases],
            [excerpt(it, use.word, use.forms) for it in [*dict.fromkeys(use.texts)][:_CONTEXTS]],
        )
        rows.append(dict(zip(FIELDS, values, strict=True)))
    return rows


def _advice(
    use: Use, dominating: dict[str, int], without: float | None, decides: bool
) -> list[str]:
    lines = [f"{toml_value(it)} is in {n:,} of {len(use.texts):,}" for it, n in dominating.items()]
    remedy = f"words = {toml_value([use.word])} and {_not_in(dominating)}"
    lines = [f"{', and '.join(lines)}. If it is not meant, add [[senses]] with {remedy}"] * any(
        lines
    )
    moved = "" if without is None else f", which is {without:+.2f} without it"
    more = "exemplars" if use.kind == "implicit" else "words, or check that it is meant"
    return lines + [f"it decides the {use.kind} figure{moved}. Add more {more}"] * decides


def _not_in(phrases: Iterable[str]) -> str:
    return f"not_in = {toml_value([*phrases])}"


def excerpt(text: str, word: str, forms: Iterable[str]) -> str:
    """One line, with the word in its context."""
    start, end = next(iter(target_spans(text, word, forms)), (0, 0))
    # A Chinese character says as much as several letters.
    reach = _CONTEXT_CHARS if text[start : start + 1].isascii() else _CONTEXT_CHARS // 2
    first, last = max(start - reach, 0), end + reach
    line = "…" * (first > 0) + " ".join(text[first:last].split()) + "…" * (last < len(text))
    return "".join(each if each.isprintable() else " " for each in line)


def _influence(use: Use, alike: Sequence[Use]) -> tuple[float, float | None, bool]:
    """Its share of the weight, the figure without it, and whether it decides that figure."""
    share = round(use.weight / (sum(it.weight for it in alike) or 1), 6)
    others = [it for it in alike if it is not use and it.n]
    decides = use.kind == "implicit" and len(alike) > 1 and share >= _DECIDING_SHARE
    is_known = all(it.mean is not None for it in (use, *others))
    if not (is_known and sum(it.n for it in others) >= _ENOUGH):
        return share, None, decides and use.n >= _ENOUGH
    without = sum(it.weight * (it.mean or 0) for it in others) / sum(it.weight for it in others)
    whole = share * (use.mean or 0) + (1 - share) * without
    moves = abs(whole - without) >= _DECIDING_MOVE and (share > 0.5 or whole * without < 0)
    return share, round(without, 6), (decides or moves) and use.n >= _ENOUGH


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
    for key in sorted(counts, key=lambda it: (-counts[it], len(it), it)):
        if counts[key] < 2 or len(kept) == _PHRASES:
            break
        if not any(shorter in key for shorter in kept):
            kept.append(key)
    return [(spellings[key], counts[key]) for key in kept]


def _around(text: str, span: tuple[int, int], language: Language) -> Iterator[str]:
    """The word with up to two more on one side. The phrase ends in a content word."""
    support, about, (start, end) = language.support, language.discovery, span
    before = support.tokens(text[max(start - 60, 0) : start])[::-1]
    for near, step in ((before, -1), (support.tokens(text[end : end + 60]), 1)):
        words = [text[start:end]]
        for token in (it for it in near[: 2 + ("-" in near[:2])] if it != "-"):
            if not (token.isalnum() or token == "&"):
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
