"""A store's figures at one moment. Each is computed when it is first asked for, and then kept."""

import functools
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar, cast

from cachetools import LRUCache, cachedmethod
from numpy.typing import NDArray

from ...processors.analysis import Group, Recipe
from ...processors.core.periods import Unit
from ...processors.core.records import Gap
from ...processors.drift.results import DriftSettings
from ...processors.lexicon.language import Language
from ...processors.stats.attitude import PostCounts
from ...processors.stats.near_copies import may_have_copies
from ...processors.stats.series import Kinds, Span, assembled
from ...sinks.figures import Figures
from ...sinks.report.comparing import refusals
from ...sinks.report.contents import Refusals, Watched
from ...sinks.report.gathering import is_within
from ...sinks.results import sharing
from ...sinks.store import Answers, Key, Row, Store, StoredAnalysis, Window, assemble
from .. import models
from ..selection import Shown, by_group
from ..settings import Settings

T = TypeVar("T")
R = TypeVar("R")
Method = TypeVar("Method", bound=Callable[..., Any])

# A statement takes about 150 bytes. A larger store is read again in parts, as they are needed.
_MOST_STATEMENTS, _MOST_ANSWERS = 2_000_000, 20_000
_THREADS = 2


def _size(parts: dict[Key, Kinds]) -> int:
    return 1 + sum(len(series) for kinds in parts.values() for series in kinds.values())


def kept(method: Method) -> Method:
    """For a function of a snapshot and hashable values. Two threads never do the same work."""

    @functools.wraps(method)
    def wrapper(snapshot: "Snapshot", *arguments: Hashable) -> Any:
        return snapshot.answer(
            (method.__qualname__, *arguments), lambda: method(snapshot, *arguments)
        )

    return cast(Method, wrapper)


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """NumPy and ClickHouse let go of the interpreter. These threads do not hold up an exit."""
    with ThreadPool(_THREADS) as pool:
        return pool.map(work, items, chunksize=1)


def in_group(shown: Shown, groups: Mapping[str, Sequence[Group]], group: Group) -> Shown:
    """Those whose source has the group, each within it."""
    return [each.within(group) for each in shown if group in groups.get(each.source, ())]


class Snapshot:
    def __init__(self, store: Store, settings: Settings, shown: Shown, version: str) -> None:
        self.store, self.settings, self.version = store, settings, version
        self.shown, self.taken_at = shown, time.time()
        self._changed = threading.Condition()
        self._statements = LRUCache[Hashable, dict[Key, Kinds]](_MOST_STATEMENTS, _size)
        self._answers = LRUCache[Hashable, Any](_MOST_ANSWERS)
        self._posts = store.posts.reader(settings.timezone)

    @cachedmethod(lambda it: it._answers, lambda _, key, __: key, condition=lambda it: it._changed)
    def answer(self, key: Hashable, compute: Callable[[], R]) -> R:
        return compute()

    def let_go(self) -> None:
        """Frees the statements. The figures stay."""
        with self._changed:
            self._statements.clear()

    @kept
    def _batches(self) -> dict[Key, tuple[Key, ...]]:
        """Small parts are read together, since a query has a cost of its own."""
        keys = sorted({key for each in self.shown for key in each.parts})
        found = (tuple(it.key for it in batch) for batch in self.store.statements.batches(keys))
        return {key: batch for batch in found for key in batch}

    @cachedmethod(lambda it: it._statements, condition=lambda it: it._changed)
    def _read(self, keys: tuple[Key, ...]) -> dict[Key, Kinds]:
        read = self.store.statements.kinds(keys, self.settings.timezone)
        return dict(zip(keys, self.store.labels.attached(keys, read, self._labels()), strict=True))

    @kept
    def _labels(self) -> Answers:
        return self.store.labels.answers()

    def _part(self, key: Key) -> Kinds:
        return self._read(self._batches()[key])[key]

    def kinds(self, stored: StoredAnalysis, span: Span) -> Kinds:
        """Most texts resemble no other. Without their sketches, each figure is found sooner."""
        pooled = stored.within(None)
        whole = assembled(pooled.analysis, [self._part(key) for key in pooled.parts])
        found: Kinds = {}
        for kind, series in whole.items():
            sketch = cast(NDArray, series.sample.sketch)
            key = "copies", pooled.key, kind, int(series.key.sum())
            needed = self.answer(key, functools.partial(may_have_copies, sketch))
            series = replace(series, sample=replace(series.sample, sketch=sketch * needed[:, None]))
            series = series.of_group(*stored.names.group) if stored.names.group else series
            found[kind] = series if span == Span() else series.within(span)
        return found

    def figures(self, stored: StoredAnalysis, span: Span, by: Unit | None, width: float) -> Figures:
        terms = stored.analysis.recipe.cap, by, self.settings.min_statements, width
        return Figures(stored.names, self.kinds(stored, span), *terms)

    @kept
    def rows(self, stored: StoredAnalysis, span: Span, by: Unit | None, width: float) -> list[Row]:
        """Those of `bias` for a pair, and of `attitude` for a concept."""
        figures = self.figures(stored, span, by, width)
        if stored.names.pair:
            return list(figures.bias_rows())
        source, analysis = key = stored.parts[0]
        searched = "posts", source, self._posts.scopes(analysis)
        posts: PostCounts = self.answer(searched, lambda: self._posts.counts(key))
        return list(figures.attitude_rows(posts.of_group(stored.names.group).by_period(by, span)))

    @kept
    def refusals(self, stored: StoredAnalysis, span: Span) -> Refusals | None:
        if stored.source not in self._audited():
            return None
        return refusals(stored, self._posts.counts(*stored.parts), span)

    @kept
    def _audited(self) -> set[str]:
        return self.store.posts.audited_sources()

    @kept
    def groups(self, small_too: bool) -> dict[str, list[Group]]:
        """By source. A value that few authors have may be the name of one."""
        return self.store.statements.groups(self.shown, small_too)

    @kept
    def gaps(self, span: Span) -> list[Gap]:
        return [
            it for it in self.store.coverage.gaps() if is_within(it, span, self.settings.timezone)
        ]

    def windows(self, stored: StoredAnalysis) -> list[Window]:
        names = self.settings.windows
        own = (
            it for it in self.store.windows.read([stored.id], names) if it.source == stored.source
        )
        return sorted(own, key=lambda it: (names.index(it.name), it.kind))

    @kept
    def language(self, recipe: Recipe) -> Language | None:
        return self._language_finder()(recipe)

    @kept
    def _language_finder(self) -> Callable[[Recipe], Language | None]:
        return models.language_finder(self.settings.wordlists, self.settings.concept)

    @kept
    def shifts(self, group: Group | None) -> Future[list[Watched]]:
        """Of every pair and concept, as `biaswatch shifts` finds them. It takes its own thread."""
        future = Future[list[Watched]]()

        def find() -> None:
            try:
                future.set_result(list(self._watched(group)))
            except Exception as error:
                with self._changed:
                    self._answers.pop((Snapshot.shifts.__qualname__, group), None)
                future.set_exception(error)

        threading.Thread(target=find, daemon=True).start()
        return future

    def _watched(self, group: Group | None) -> Iterator[Watched]:
        shifts, settings = self.store.shifts, self.settings
        raised, own = shifts.raised(), self.shown
        drift = self._drift_settings(group and group[0])
        # Even when no group is asked for, an analyst can have been woken for one.
        own = in_group(own, self.groups(True), group) if group else [*own, *raised.in_groups(own)]
        active = {it: shifts.active_ids(it, time.time()) for it in {each.source for each in own}}
        for stored in own:
            kinds = self.kinds(stored, Span())
            found, drifts = shifts.find(stored, kinds, settings.timezone, drift, raised.by(stored))
            yield Watched(stored, found, drifts, self.has_twin(stored), active[stored.source])

    @kept
    def _drift_settings(self, column: str | None) -> DriftSettings:
        """All the groups in a column share the false alarms."""
        own = self.shown
        if column:
            groups = self.groups(True).items()
            own = by_group(own, {at: [it for it in some if it[0] == column] for at, some in groups})
        read = assemble(own, lambda keys: map(self._part, keys))
        return sharing(self.settings.drift, (kinds for _, kinds in read))

    def has_twin(self, stored: StoredAnalysis) -> bool:
        """Whether only its analysis tells it from another."""
        return stored.within(None).series in self._twins()

    @kept
    def _twins(self) -> set[tuple[str, ...]]:
        return {name for name, n in Counter(it.series for it in self.shown).items() if n > 1}
