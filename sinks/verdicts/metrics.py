"""The reviewer's metrics. A worker has them only where review is on."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

from prometheus_client import CollectorRegistry, Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ...processors.analysis import Analysis
from ..metrics import gauge
from .figures import BY_VERDICT, OUTCOMES, Figures
from .writing import Described

OVER_BUDGET, TOO_OLD, GONE, UNREADABLE = _DROPS = ("over_budget", "too_old", "gone", "unreadable")
MODEL, OTHER = _ERRORS = ("model", "other")
_SERIES = ("source", "lang", "pair", "analysis", "flagger")


class ReviewMetrics(Collector):
    def __init__(
        self,
        registry: CollectorRegistry,
        described: Described,
        analyses: Sequence[Analysis],
        hourly: int,
    ) -> None:
        self._described, self._hourly = described, hourly
        self._recipes = {each.id: each.recipe for each in analyses}
        # None while the store cannot be read.
        self.figures: Figures | None = None
        self.spent: int | None = None
        self.verdicts = Counter(
            "biaswatch_review_verdicts", "Verdicts of the model", ["outcome"], registry=registry
        )
        self.drops = Counter(
            "biaswatch_review_drops", "Reviews that were not done", ["cause"], registry=registry
        )
        self.errors = Counter(
            "biaswatch_review_errors", "Failures of the reviewer", ["cause"], registry=registry
        )
        counters = {self.verdicts: BY_VERDICT.values(), self.drops: _DROPS, self.errors: _ERRORS}
        for counter, labels in counters.items():
            for label in labels:
                counter.labels(label)
        registry.register(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        figures = self.figures or Figures()
        yield gauge(
            "review_statements",
            "Statements behind the active shifts, and in the last day's sample, by outcome",
            (*_SERIES, "reason", "outcome"),
            (
                ((*self._labels(source, analysis), reason, outcome), counts[outcome])
                for (source, analysis, reason), counts in figures.counts.items()
                for outcome in OUTCOMES
            ),
        )
        for name, field, meaning in (
            ("", "value", "Share of the last day's statements that the model would call biased"),
            ("_low", "low", "Lower end of the 95% interval of that share"),
            ("_high", "high", "Upper end of the 95% interval of that share"),
        ):
            shares = figures.shares.items()
            values = ((self._labels(*key), getattr(share, field)) for key, share in shares)
            yield gauge(f"review_share{name}", meaning, _SERIES, values)
        for name, value, meaning in (
            ("budget", self._hourly, "Statements that may go to the model in an hour"),
            ("budget_spent", self.spent, "Statements that went to the model in the last hour"),
        ):
            yield gauge(f"review_{name}", meaning, (), [((), value)])
        yield gauge(
            "review_info",
            "1, labelled with what the flagger stands for",
            ("flagger", "task", "model"),
            [(astuple(self._described), 1)],
        )

    def _labels(self, source: str, analysis: str) -> tuple[str, ...]:
        recipe = self._recipes[analysis]
        return source, recipe.lang, recipe.pair, analysis, self._described.flagger
