"""What lies behind a figure: its words and its statements, and the ones that wait for a label.

Texts are fetched for each answer and never kept, so a deleted post is not shown again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ...processors.core.errors import UsageError
from ...processors.core.method import Guard
from ...processors.core.records import KINDS, SIDES, Kind
from ...processors.discovery.concordance import concordance, uses_of
from ...processors.extraction.matching import target_spans
from ...processors.lang import support_for
from ...processors.stats.bias import weights
from ...processors.stats.series import Kinds, Series, Span
from ...processors.stats.words import WordFigure, word_figures
from ...readers.label_sheet import item_of, key_of, label_of
from ...sinks.store import Label, Row, StoredAnalysis
from .. import labels
from ..selection import Shown
from .query import Query
from .snapshot import Snapshot, kept

WORD_FIELDS = ("kind", "concept", *WordFigure._fields)
STATEMENT_FIELDS = (
    *("post_id", "created_at", "concept", "kind", "word", "score", "weight", "text"),
)
_QUEUE, _TEXTS_A_WORD = 50, 300


@kept
def words(snapshot: Snapshot, stored: StoredAnalysis, span: Span) -> list[Row]:
    recipe, least = stored.analysis.recipe, snapshot.settings.min_statements
    return [
        {"kind": kind, "concept": getattr(recipe, each.side), **each._asdict()}
        for kind, series in snapshot.kinds(stored, span).items()
        for each in word_figures(series, recipe.cap, least)
    ]


def matches(snapshot: Snapshot, stored: StoredAnalysis, span: Span) -> list[Row]:
    """The rows of `biaswatch words`, from the stored statements."""
    recipe, kinds = stored.analysis.recipe, snapshot.kinds(stored, span)
    if not (language := snapshot.language(recipe)):
        raise UsageError(f"there are no word lists for {recipe.lang}; start with `wordlists`")
    # A list that has changed since may have words that were never looked for.
    listed = {each.right: each.targets for each in language.concepts if not stored.differs}

    def texts(keys: list[int]) -> dict[int, str]:
        return {key: it.text for key, it in snapshot.store.statements.quotes(stored, keys).items()}

    rows = []
    for side in SIDES:
        if concept := getattr(recipe, side):
            own: Kinds = {kind: series.alone(side) for kind, series in kinds.items()}
            uses = uses_of(own, recipe.cap, listed.get(concept, ()), texts, _TEXTS_A_WORD)
            found = concordance(uses, language, Guard.SENSES in recipe.guards)
            rows += ({"lang": recipe.lang, "concept": concept, **row} for row in found)
    return rows


@dataclass(frozen=True)
class StatementPage:
    total: int
    rows: Sequence[Row]
    # They are a group's, which has too few authors to be shown.
    withheld: bool


def statements(snapshot: Snapshot, stored: StoredAnalysis, query: Query) -> StatementPage:
    recipe, kinds = stored.analysis.recipe, snapshot.kinds(stored, query.span)
    chosen = {kind: _chosen(kinds[kind], query) for kind in kinds if query.kind in (None, kind)}
    parts = [
        _columns(kinds[kind], rows, KINDS.index(kind), recipe.cap, query)
        for kind, rows in cast(dict[Kind, NDArray], chosen).items()
        if rows.any()
        and not (kinds[kind].sample.has_few_authors(rows) or kinds[kind].sample.withheld)
    ]
    if not parts:
        return StatementPage(0, [], withheld=any(rows.any() for rows in chosen.values()))
    key, kind, right, weight, rank = map(np.concatenate, zip(*parts, strict=True))
    first = (query.page - 1) * query.per_page
    page = np.argsort(rank, kind="stable")[first : first + query.per_page].tolist()
    quotes = snapshot.store.statements.quotes(stored, key[page].tolist())
    rows = [
        {
            **{name: getattr(quote, name) for name in ("post_id", "created_at", "word")},
            "key": f"{key[at]:016x}",
            "concept": getattr(recipe, SIDES[int(right[at])]),
            "kind": KINDS[kind[at]],
            "score": round(quote.score, 12),
            "weight": float(weight[at]),
            "text": quote.text or None,
            "marks": marks(snapshot, stored, quote.word, quote.text),
        }
        for at in page
        if (quote := quotes.get(int(key[at])))
    ]
    return StatementPage(len(key), rows, withheld=False)


def _chosen(series: Series, query: Query) -> NDArray[np.bool_]:
    rows = np.ones(len(series), bool)
    rows &= series.word == query.word if query.word else True
    rows &= series.sample.right == (query.side == "right") if query.side else True
    return rows


def _columns(
    series: Series, rows: NDArray[np.bool_], kind: int, cap: int | None, query: Query
) -> Sequence[NDArray]:
    """The weights are those in the whole figure, whichever word is chosen."""
    sample, times = series.sample, series.times
    rank = {"newest": -times.seconds, "oldest": times.seconds, "negative": sample.score}
    columns = series.key, np.full(len(series), kind), sample.right, weights(sample, cap)
    return [each[rows] for each in (*columns, rank.get(query.order, -sample.score))]


def marks(
    snapshot: Snapshot, stored: StoredAnalysis, word: str, text: str
) -> list[tuple[int, int]]:
    """Where the word stands in the text, in any of its forms."""
    return target_spans(text, word, _forms(snapshot, stored.within(None), word))


@kept
def _forms(snapshot: Snapshot, stored: StoredAnalysis, word: str) -> set[str]:
    recipe = stored.analysis.recipe
    language = snapshot.language(recipe)
    entries = (t.entry for each in (language.concepts if language else ()) for t in each.targets)
    listed = {form for entry in entries if entry.word == word for form in entry.forms}
    return listed or support_for(recipe.lang).inflections(word, "noun")


def concepts_of(snapshot: Snapshot, shown: Shown) -> Shown:
    """The concepts among these, and those of the pairs."""
    wanted = {concept: each.names.group for each in shown for concept in each.concepts}
    own = (each for each in snapshot.shown if not each.names.pair)
    return [each.within(wanted[it]) for each in own for it in each.concepts if it in wanted]


@dataclass(frozen=True)
class Queue:
    """One person's work on the statements that were drawn for some concepts."""

    labelled: int
    waiting: int
    # The next ones, with nothing that tells of their scores.
    rows: Sequence[Row]
    agreements: list[Row]


def queue(snapshot: Snapshot, concepts: Shown, labeller: str | None, again: bool) -> Queue:
    """With `again`, it begins with the one that was labelled last."""
    table, given = snapshot.store.labels, snapshot.store.labels.current()
    own = {(each.source, each.names.lang, each.names.concept): each for each in concepts}
    picks = {it.item: it for it in table.picks() if (it.source, it.lang, it.concept) in own}
    done = {each.item for each in given if each.labeller == labeller}
    waiting, rows = [pick for pick in picks.values() if pick.item not in done], []
    if again and labeller and (last := picks.get(table.latest(labeller) or 0)):
        waiting.insert(0, last)
    labelled, left = len(picks) - len(waiting), len(waiting)
    while waiting and labeller and not rows:
        some, waiting = table.with_texts(waiting[:_QUEUE]), waiting[_QUEUE:]
        left -= sum(not pick.text for pick in some)
        rows = [
            {"key": key_of(it.item), "lang": it.lang, "word": it.word, "text": it.text}
            | {"marks": marks(snapshot, own[it.source, it.lang, it.concept], it.word, it.text)}
            for it in some
            if it.text
        ]
    return Queue(labelled, left, rows, labels.agreement_rows(given))


def draw(snapshot: Snapshot, concepts: Shown, span: Span, size: int, seed: int) -> int:
    # From the store itself, so that the frames hold the newest statements too.
    return len(labels.draw(snapshot.store, concepts, snapshot.settings.timezone, span, size, seed))


def save_label(snapshot: Snapshot, key: str, labeller: str, label: str) -> None:
    given = Label(item_of(key), labels.labeller_of(labeller), label_of(label))
    if not snapshot.store.labels.is_drawn(given.item):
        raise UsageError(f"{key} was not drawn from this store, or its post has been deleted")
    snapshot.store.labels.save([given])
