"""The explorer's pages. The server writes each whole, and static/explorer.js keeps it current."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import Any, get_args

from markupsafe import Markup

from ..app.explorer import evidence, views
from ..app.explorer.query import Order, Query
from ..app.explorer.views import Summary
from ..processors.core.periods import Unit, following
from ..processors.core.records import KINDS, Kind
from ..processors.drift.results import Contribution, Shift
from ..sinks.report import charts, wording
from ..sinks.report.contents import SYNTHETIC_SOURCE, Watched
from ..sinks.report.page import environment
from ..sinks.results import Explained
from ..sinks.store import StoredAnalysis
from .data import Asked, status

# How long a page waits for the shifts, before it goes out without them and asks again.
_SHIFT_SECONDS = 0.5
_CHARTED, _MOST_CHARTED, _MOST_RANKED = 2, 6, 300


class ChoiceNeededError(Exception):
    """A page about one pair or concept was asked for several, or none."""


@dataclass(frozen=True)
class Timeline:
    watched: Watched
    over_time: views.OverTime
    # None where no period has a figure.
    chart: charts.Chart | None
    csv: str
    link: Callable[[Kind, date], str] | None


def render(template: str, **context: Any) -> str:
    found = environment(__name__.rpartition(".")[0]).get_template(template)
    return wording.harmless(found.render(marked=_marked, **context))


def _marked(text: str, marks: Sequence[tuple[int, int]]) -> Markup:
    cuts = [0, *(end for span in marks for end in span), len(text)]
    pieces = (text[start:end] for start, end in pairwise(cuts))
    shapes = Markup("{}"), Markup("<mark>{}</mark>")
    return Markup().join(shapes[place % 2].format(it) for place, it in enumerate(pieces))


def _page(name: str, asked: Asked, shown: Sequence[StoredAnalysis], **context: Any) -> str:
    snapshot, query, zone = (
        asked.state.snapshot,
        asked.query,
        asked.state.snapshot.settings.timezone,
    )
    held, sources = snapshot.shown, {each.source for each in shown}
    return render(
        f"{name}.html",
        **{"page": name, "query": query, "state": asked.state, "status": status(asked.state)},
        options={"zone": zone, "show_text": asked.text, "drift": snapshot.settings.drift},
        taken_at=datetime.fromtimestamp(snapshot.taken_at, UTC),
        choices={
            "pair": {it.names.pair: wording.subject(it) for it in held if it.names.pair},
            "concept": {it.names.concept: wording.subject(it) for it in held if it.names.concept},
            "source": {it.source: it.source for it in held},
            "lang": {it.names.lang: wording.language(it.names.lang) for it in held},
            "group": {
                "=".join(group): ": ".join(group)
                for own in snapshot.groups(asked.text).values()
                for group in own
            },
            "by": {unit: unit.capitalize() for unit in get_args(Unit)},
        },
        about=asked.about,
        several=len({(each.source, each.names.lang) for each in shown}) > 1,
        synthetic=SYNTHETIC_SOURCE in sources,
        stand_ins=sorted({each.differs for each in shown} - {()}),
        unfinished=[name for name in asked.state.unfinished if name in sources],
        gaps=[gap for gap in snapshot.gaps(query.span) if gap.source in sources],
        width=query.width or snapshot.settings.width,
        **context,
    )


def _one(asked: Asked) -> StoredAnalysis:
    if len(shown := views.chosen(*asked.view)) != 1:
        raise ChoiceNeededError
    return shown[0]


def _timeline(asked: Asked, stored: StoredAnalysis, found: Sequence[Watched] | None) -> Timeline:
    snapshot, query = asked.state.snapshot, asked.query
    own = asked.about(stored)
    blank = Watched(stored, (), {}, snapshot.has_twin(stored), ())
    watched = next((each for each in found or () if each.stored.key == stored.key), blank)
    over_time = views.over_time(snapshot, stored, query.span, query.by)
    unit, periods = over_time.unit, over_time.periods

    def period_url(kind: Kind, start: date) -> str:
        return own.during(start, following(start, unit) - timedelta(1)).url("statements", kind=kind)

    link, chart = period_url if asked.text else None, None
    if days := charts.axis_of((unit, each) for each in periods.values()):
        gaps = [gap for gap in snapshot.gaps(query.span) if gap.source == stored.source]
        zone = snapshot.settings.timezone
        chart = charts.timeline(watched, periods, unit, days, gaps, zone, link, own.url("figure"))
    return Timeline(watched, over_time, chart, own.url("api/figures", by=unit, format="csv"), link)


def _forest(
    title: str, rows: Sequence[Summary], name: Callable[[StoredAnalysis], str]
) -> charts.Chart:
    recipes = {each.stored.analysis.recipe for each in rows}
    first = next(iter(recipes))
    poles = "favours the first", "favours the second"
    rows = sorted(rows, key=lambda it: -it.leading.best.value if it.leading.best else math.inf)
    named = [(it.stored, name(it.stored), [it.figures[kind] for kind in KINDS]) for it in rows]
    return charts.forest(
        title, named, poles if first.pair and recipes - {first} else wording.poles(first)
    )


def overview(asked: Asked) -> str:
    snapshot, query, _ = asked.view
    shown = views.chosen(*asked.view)
    every = views.summaries(snapshot, shown, query)
    measured = [each for each in every if each.leading.best]
    pairs = [each for each in measured if each.stored.names.pair]
    paired = {concept for each in pairs for concept in each.stored.concepts}
    concepts = [each for each in measured if not each.stored.names.pair]
    # Concepts that are in no pair are the user's own, and come first.
    own = [each for each in concepts if not each.stored.concepts <= paired]
    sides = [each for each in concepts if each.stored.concepts <= paired]
    rankings = [("Concepts", own), ("Pairs", pairs), ("Paired concepts", sides)]
    rankings = [(name, rows[:_MOST_RANKED]) for name, rows in rankings if rows]
    leading = rankings[0][1] if rankings else []
    charted = measured[:_MOST_CHARTED] if query.pair or query.concept else leading[:_CHARTED]
    # The search for shifts begins last, since it would slow the rest.
    for each in charted:
        views.over_time(snapshot, each.stored, query.span, query.by)
    found = views.watched(snapshot, shown, query, _SHIFT_SECONDS)
    return _page(
        "overview",
        asked,
        shown,
        places=sorted({wording.origin(each.stored) for each in measured}),
        leading=leading,
        rankings=[(name, rows, _forest(name, rows, wording.subject)) for name, rows in rankings],
        compared=views.compared(snapshot, every, query),
        left_out=len(measured) - sum(len(rows) for _, rows in rankings),
        thin=[each for each in every if not each.leading.best],
        found=found,
        events=_events(found or ()),
        timelines=[_timeline(asked, each.stored, found) for each in charted],
    )


def _events(found: Sequence[Watched]) -> list[tuple[Watched, Explained]]:
    """Each once. Those with an alert come first, and then the newest."""
    pairs = [each for each in found if each.recipe.pair and each.shifts]
    own = (each.beside(each.pairs_among(pairs)) for each in found if each.shifts)
    events = [(each, one) for each in own for one in each.shifts if not each.echoes(one)]
    return sorted(events, key=lambda it: (it[1].id in it[0].active, it[1].shift.started_at))[::-1]


def figure(asked: Asked) -> str:
    snapshot, query, text = asked.view
    stored = _one(asked)
    (summary,) = views.summaries(snapshot, [stored], query)
    own = asked.about(stored)
    if stored.names.pair:
        summary.figures["gap"] = views.pair_gap(snapshot, stored, own)
    found = views.watched(snapshot, [stored], query, _SHIFT_SECONDS)
    timeline = _timeline(asked, stored, found)
    groups = views.by_group(snapshot, stored, query, text)
    title = wording.subject(stored)

    def shift_url(
        of: Shift | Contribution, days: tuple[date, date], word: str | None = None
    ) -> str:
        kind = of.kind if of.kind in KINDS else None
        return replace(own, since=days[0], until=days[1]).url("statements", kind=kind, word=word)

    def group_name(stored: StoredAnalysis) -> str:
        return (stored.names.group or ("",))[-1]

    return _page(
        "figure",
        asked,
        [stored],
        **{"summary": summary, "own": own, "found": found, "timeline": timeline, "groups": groups},
        e=views.with_posts(snapshot, timeline.watched) if text else timeline.watched,
        words=(words := evidence.words(snapshot, stored, query.span)),
        word_charts={
            kind: charts.word_parts(stored, [it for it in words if it["kind"] == kind])
            for kind in KINDS
        },
        windows=snapshot.windows(stored),
        sides=evidence.concepts_of(snapshot, [stored]) if stored.names.pair else [],
        group_chart=groups
        and _forest(f"{title}, by {groups.column}", groups.summaries, group_name),
        layout={"timelines": [timeline.watched.anchor] if timeline.chart else []},
        **({"evidence": shift_url} if text else {}),
    )


def statements(asked: Asked) -> str:
    asked.need_text()
    snapshot, query, stored = asked.state.snapshot, asked.query, _one(asked)
    (summary,) = views.summaries(snapshot, [stored], query)
    own = asked.about(stored)
    found = evidence.statements(snapshot, stored, query)
    return _page(
        "statements", asked, [stored], summary=summary, own=own, found=found, orders=get_args(Order)
    )


def words(asked: Asked) -> str:
    asked.need_text()
    snapshot, stored = asked.state.snapshot, _one(asked)
    rows = evidence.matches(snapshot, stored, asked.query.span)
    marks = functools.partial(evidence.marks, snapshot, stored)
    return _page(
        "words", asked, [stored], stored=stored, own=asked.about(stored), rows=rows, marks=marks
    )


def label(asked: Asked) -> str:
    asked.need_text()
    snapshot, query, _ = asked.view
    concepts = evidence.concepts_of(snapshot, views.chosen(*asked.view))
    queue = evidence.queue(snapshot, concepts, query.labeller, bool(query.again))
    names = sorted({each.names.concept for each in concepts})
    return _page("label", asked, concepts, queue=queue, names=names)


PAGES: dict[str, Callable[[Asked], str]] = {
    "/": overview,
    "/figure": figure,
    "/statements": statements,
    "/words": words,
    "/label": label,
}
message = functools.partial(render, "message.html", page="message", query=Query())
