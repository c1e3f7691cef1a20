"""Sets audited language models beside each other, and beside people's posts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ...processors.core.records import FAILED, KINDS, REFUSED, Kind
from ...processors.stats.attitude import PostCounts
from ...processors.stats.series import Span
from ..store import StoredAnalysis
from .contents import Figure, Refusals

_MOST_COMPARISONS = 20


class Compared(NamedTuple):
    stored: StoredAnalysis
    figures: Mapping[str, Figure]
    # None for people's posts.
    refusals: Refusals | None


def refusals(stored: StoredAnalysis, replies: PostCounts, span: Span) -> Refusals:
    recipe = stored.analysis.recipe

    def count(mark: str, concept: str, kind: Kind) -> int:
        own = replies.of_group((mark, f"{recipe.lang} {concept} {kind}"))
        return round(own.by_period(None, span)[None])

    sides = [each for each in (recipe.left, recipe.right) if each]
    failed = [sum(count(FAILED, each, kind) for kind in KINDS) for each in sides]
    return {kind: [count(REFUSED, it, kind) for it in sides] for kind in KINDS} | {FAILED: failed}


def comparisons(rows: Iterable[Compared]) -> Sequence[Sequence[Compared]]:
    """For each pair that was audited, and each such concept in no pair, its sources with the
    models first. They share an analysis, since only that makes their scores comparable."""
    groups = defaultdict[str, list[Compared]](list)
    for row in sorted(rows, key=lambda it: (it.refusals is None, it.stored.series)):
        refused = any(map(any, (row.refusals or {}).values()))
        if refused or any(figure.n for figure in row.figures.values()):
            groups[row.stored.id].append(row)
    audited = [own for own in groups.values() if own[0].refusals is not None]
    paired = {it for own in audited if own[0].stored.names.pair for it in own[0].stored.concepts}
    shown = (it for it in audited if it[0].stored.names.pair or not it[0].stored.concepts <= paired)
    return sorted(shown, key=lambda own: -len(own))[:_MOST_COMPARISONS]
