"""Writes a report as one HTML page that needs nothing else."""

import base64
import functools
import hashlib
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from inspect import getmembers, isfunction

import jinja2
import msgspec
from markupsafe import Markup
from msgspec.structs import replace

from ...processors.analysis import Analysis
from ...processors.core.method import method_name
from ...processors.core.records import KINDS
from ...processors.stats.correction import MIN_LABELS
from . import wording
from .charts import Chart, Scale, axis_of, timeline
from .comparing import Compared, comparisons
from .contents import Entry, Options, PairEntry, Report, Source

_LEADING = 6
_EXPLAINED_SHIFTS = 150
_OPEN_CHARTS = 12


@functools.cache
def asset(name: str) -> str:
    """A style sheet or a script that the report and the explorer share."""
    if name == "plotly.min.js":
        return (files("plotly") / "package_data" / name).read_text("utf-8")
    return (files(__name__.rpartition(".")[0]) / "templates" / name).read_text("utf-8")


def allowed(*texts: str) -> str:
    """Inline styles or scripts, as a content security policy names them."""
    digests = (base64.b64encode(hashlib.sha256(it.encode()).digest()).decode() for it in texts)
    return " ".join(f"'sha256-{digest}'" for digest in digests)


def render(report: Report) -> str:
    layout = _Layout(report)
    context = {"report": report, "options": report.options, "layout": layout}
    return self_contained("page.html", bool(layout.timelines), **context, now=datetime.now(UTC))


def self_contained(template: str, has_charts: bool, **context: object) -> str:
    style = asset("page.css") + asset("charts.css")
    scripts = [asset("plotly.min.js"), asset("charts.js")] if has_charts else []
    # Were a post's markup ever to get through, it could neither run, restyle nor fetch anything.
    # plotly.js adds its own rules to an empty style sheet.
    policy = (
        f"default-src 'none'; style-src {allowed(style, '')}; img-src data: blob:; "
        f"script-src {allowed(*scripts) or repr('none')}; base-uri 'none'; form-action 'none'"
    )
    html = environment().get_template(template).render(context, style=Markup(style), policy=policy)
    # The scripts go in last, since their digests are of their very characters.
    start, end, rest = wording.harmless(html).rpartition("</body>")
    return "".join([start, *(f"<script>{each}</script>" for each in scripts), end, rest])


@functools.cache
def environment(*packages: str) -> jinja2.Environment:
    """The templates of the report, and of those other packages."""
    loaders = map(jinja2.PackageLoader, (*packages, __name__.rpartition(".")[0]))
    found = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters |= dict(getmembers(wording, isfunction), method_name=method_name)
    found.filters["json"] = lambda value: msgspec.json.encode(value).decode()
    found.globals.update(
        KINDS=KINDS,
        LEVEL=wording.LEVEL,
        MIN_LABELS=MIN_LABELS,
        ONE_DAY=timedelta(1),
        Scale=Scale,
        # plotly.js inserts a style sheet for maps, unless it finds an element with that one's id.
        UNWANTED_STYLES=re.findall(r'getElementById\("([0-9a-f]{64})"\)', asset("plotly.min.js")),
    )
    return found


class _Layout:
    """Chooses what the page leads with, and keeps it within bounds."""

    def __init__(self, report: Report) -> None:
        options, sources = report.options, report.sources
        self.entries = entries = report.entries
        self.concepts = [each for source in sources for each in source.concepts]
        self.over_time = watched = [each for source in sources for each in source.over_time]
        self.setups = _setups(watched)
        self.has_twins = any(entry.has_twin for entry in watched)
        # Whether a pair's name is not enough to tell an entry.
        self.several = len(sources) > 1 or len(self.setups) > 1 or self.has_twins
        measured = (entry for entry in entries if entry.measured)
        self.leading = sorted(measured, key=_interest, reverse=True)[:_LEADING]

        every = (Compared(it.stored, it.figures, it.refusals) for it in (*entries, *self.concepts))
        self.compared = comparisons(every)

        verdicts = [wording.verdict(entry.study.difference) for entry in entries]
        self.tested = len(verdicts) - verdicts.count("untested")
        self.differing = verdicts.count("differ")
        self.judged = sum(entry.judged for entry in watched)

        self.labelled = [
            (entry, figure)
            for entry in (*self.concepts, *entries)
            for figure in entry.figures.values()
            if figure.row.get("n_labelled") and (figure.row["kind"] != "gap" or figure.corrected)
        ]

        # The newest first. Those past `explained` are only marked on the charts.
        self.shifts = shifts = sorted(
            ((entry, found) for entry in watched for found in entry.shifts),
            key=lambda each: each[1].shift.started_at,
            reverse=True,
        )
        self.explained = {entry.anchor_of(found) for entry, found in shifts[:_EXPLAINED_SHIFTS]}
        # Without the shifts of the gap that only follow from another, which are the same event.
        self.events = [(entry, found) for entry, found in shifts if not entry.echoes(found)]

        self.timelines = {k: v for s in sources for k, v in _timelines(s, options).items()}
        self.folded = len(self.timelines) > _OPEN_CHARTS
        self.rows_a_table = max(options.most_rows // max(len(self.timelines), 1), 36)
        figures = [entry.figures[kind] for entry in entries for kind in KINDS]
        self.bias_scale = Scale.of(figures)
        deviations = [each for entry in entries for each in entry.study.stability.values()]
        self.deviation_scale = Scale.over(end for d in deviations for end in (d.raw, d.high))


def _interest(entry: PairEntry) -> tuple[bool, int, int]:
    leaning = sum(bool(wording.lean(entry.study.figures[kind])) for kind in KINDS)
    return wording.verdict(entry.study.difference) == "differ", leaning, entry.statements


def _setups(entries: Sequence[Entry]) -> list[list[Analysis]]:
    """The analyses, in groups that differ only in their word lists."""
    groups: dict[Analysis, dict[str, Analysis]] = {}
    for entry in entries:
        pooled = replace(entry.stored.analysis, group=None)
        groups.setdefault(pooled.setup, {})[pooled.id] = pooled
    return [list(group.values()) for group in groups.values()]


def _timelines(source: Source, options: Options) -> dict[str, Chart]:
    """By each entry's anchor. A source's charts share their days, so that they line up."""
    days = axis_of((e.chart_unit, p) for e in source.over_time for p in e.charted.values())
    if days is None or source.has_one_period:
        return {}
    return {
        e.anchor: timeline(e, e.charted, e.chart_unit, days, source.gaps, options.zone)
        for e in source.over_time
        if e.has_chart
    }
