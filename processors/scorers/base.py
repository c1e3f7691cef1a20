"""What every scorer gives, and the check that it can tell praise from blame."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..errors import UsageError
from ..lexicon.schema import Probe

# The least by which the probe's positive sentences must outscore its negative ones on average,
# and the least share of the pairs of one of each that must be in the right order.
_PROBE_MARGIN = 0.3
_PROBE_ORDER = 0.85

Shares = Sequence[float]


class UnfitScorerError(UsageError):
    """The scorer does not work in a language."""


@dataclass(frozen=True, slots=True)
class Sentiment:
    negative: float
    neutral: float
    positive: float

    @property
    def score(self) -> float:
        return round(self.positive - self.negative, 6)


class Scorer(ABC):
    name: str
    revision: str
    labels: tuple[str, ...] = ()
    device: str = "cpu"
    # Whether it scores the attitude toward a view's marked target.
    aimed: bool = False

    @abstractmethod
    def _batches(self, views: list[str]) -> Iterator[dict[int, Shares]]:
        """The negative, neutral and positive shares of the views, by index, a batch at a time."""

    def __call__(
        self, views: Sequence[str], pulse: Callable[[], None] = lambda: None
    ) -> list[Sentiment]:
        """`pulse` is called after each batch."""
        distinct = list(dict.fromkeys(views))
        scored: dict[str, Sentiment] = {}
        for batch in self._batches(distinct) if distinct else ():
            for index, shares in batch.items():
                scored[distinct[index]] = Sentiment(*(round(share, 6) for share in shares))
            pulse()
        return [scored[view] for view in views]

    def check(self, lang: str, probe: Probe) -> None:
        """Refuses a model with swapped labels, or one for another language."""
        positive = [sentiment.score for sentiment in self(probe.positive)]
        negative = [sentiment.score for sentiment in self(probe.negative)]
        in_order = fmean(good > bad for good in positive for bad in negative)
        if fmean(positive) - fmean(negative) < _PROBE_MARGIN or in_order < _PROBE_ORDER:
            reading = f" with its outputs read as {','.join(self.labels)}" if self.labels else ""
            raise UnfitScorerError(
                f"the scorer {self.name} gives plainly positive sentences {fmean(positive):+.2f} "
                f"and negative ones {fmean(negative):+.2f} in {lang}{reading}; correct --labels, "
                f"or name another with --scorer {lang}=NAME"
            )
