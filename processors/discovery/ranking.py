"""Picks and ranks concepts on one half of the authors, and estimates them on the other.

What is picked for being extreme is overstated by the data that picked it. Splitting the sample (Cox
1975) leaves the estimates and their tests as if the concepts had been named beforehand.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from ..core.method import DAILY_CAP
from ..core.records import KINDS, Kind, Statement
from ..stats.attitude import Attitude, attitude
from ..stats.bias import MIN_GROUP_AUTHORS, MIN_STATEMENTS, Sample, combined
from ..stats.clustered import Contrast
from ..stats.series import GROUPED, Origin, kinds_of
from .sampling import Mentions, Rows

FALSE_DISCOVERY_RATE = 0.05
# In posts. Picking goes on to the next size only while it is in doubt.
_PICKING_SIZES = 32, 64, 128
# Each is a size, and how many times the number of leaders get it.
_LEADING_ROUNDS = (96, 2), (256, 1), (256, 1)
_LEADER_SIZE, _ESTIMATING_SIZES, _LEVEL_SIZES = 160, (50, 400), (500, 2000)
# The posts that the estimates may take in all, which bounds the time. The weakest go without.
_POSTS_A_QUESTION, _LEAST_ROOM = 35, 8000
# A difference that is clearly under this is not worth more scores.
_OF_INTEREST = 0.25
_MOST_GROUPS, _EXAMPLES = 6, 3


@dataclass(frozen=True)
class Side:
    """Some of a concept's mentions: of one kind, and perhaps of one group."""

    kind: Kind = "explicit"
    group: int | None = None

    def part_of(self, size: int) -> int:
        """Two groups share a sample's size."""
        return size if self.group is None else size // 2


@dataclass(frozen=True)
class Question:
    """How far the first side's attitude lies from the second's, or else from the corpus's level."""

    concept: int
    sides: tuple[Side, ...]

    @property
    def is_gap(self) -> bool:
        return self.sides[-1].kind == "implicit"


@dataclass(frozen=True)
class Finding:
    question: Question
    # By the first half: the size of the difference, less about one standard error.
    strength: float
    # All the rest is from the second half.
    difference: Contrast
    sides: list[Attitude]
    overall: Attitude
    examples: list[Statement]
    q_value: float = 1.0
    is_significant: bool = False


class Half:
    """The posts of half of the authors."""

    def __init__(
        self, mentions: Mentions, has: NDArray, groups: Rows, seed: int, is_rough: bool
    ) -> None:
        """If it `is_rough`, near-copies are not looked for, which takes a tenth of the time."""
        self.mentions, self._has, self._groups = mentions, has, groups
        self._seed, self._is_rough = seed, is_rough

    def rows(self, concept: int, side: Side) -> Rows:
        rows = self.mentions.rows(concept, side.kind)
        return rows[self._has[rows] & (side.group is None or self._groups[rows] == side.group)]

    def statements(self, concept: int, side: Side, size: int) -> list[Statement]:
        return self.mentions.statements(concept, self.rows(concept, side)[:size], side.kind)

    def sample(self, concept: int, side: Side, size: int) -> Sample:
        sample = self._as_sample(self.statements(concept, side, size), side.kind)
        return replace(sample, of_group=side.group is not None)

    @cached_property
    def level(self) -> Sample:
        """A sample of all the concepts' mentions together."""
        counts = [len(self.rows(it, Side())) for it in range(len(self.mentions.concepts))]
        size = min(int(np.clip(sum(counts) // 20, *_LEVEL_SIZES)), sum(counts))
        sizes = np.random.default_rng(self._seed).multivariate_hypergeometric(counts, size)
        drawn = (self.statements(it, Side(), size) for it, size in enumerate(sizes) if size)
        return self._as_sample([each for own in drawn for each in own], "explicit")

    def answer(self, question: Question, size: int) -> tuple[Contrast | None, list[Sample]]:
        samples = [self.sample(question.concept, it, it.part_of(size)) for it in question.sides]
        terms = [(1, samples[0]), (-1, samples[1] if samples[1:] else self.level)]
        return combined(terms, DAILY_CAP, MIN_STATEMENTS)[1], samples

    def _as_sample(self, statements: Sequence[Statement], kind: Kind) -> Sample:
        origins = [Origin(text=GROUPED + it.text) for it in statements if self._is_rough]
        return kinds_of(statements, self.mentions.zone, origins)[kind].alone().sample

    def large_groups(self, concept: int) -> dict[int, int]:
        """Those with enough authors who mention it, and how many. Below 0 is no group."""
        rows, authors = self.rows(concept, Side()), self.mentions.authors
        pairs = np.unique(self._groups[rows] * len(authors) + authors[rows])
        groups, counts = np.unique(pairs[pairs >= 0] // len(authors), return_counts=True)
        return {int(it): n for it, n in zip(groups, counts, strict=True) if n >= MIN_GROUP_AUTHORS}


class Search:
    """In one language. With `by_group`, groups are set against each other, and not the level."""

    def __init__(self, halves: Sequence[Half], by_group: bool, min_effect: float) -> None:
        self._picking, self._estimating = halves
        self._by_group, self._min_effect = by_group, min_effect
        # Every comparison that the first half could make.
        self.tried: dict[Question, Contrast] = {}
        self._sizes: dict[Question, int] = {}

    def try_concept(self, concept: int) -> None:
        sides = self._extreme_groups(concept) if self._by_group else (Side(),)
        questions = [Question(concept, sides)] if sides else []
        if len(self._picking.rows(concept, Side("implicit"))):
            questions.append(Question(concept, tuple(map(Side, KINDS))))
        for question in questions:
            for size in _PICKING_SIZES:
                found = self._try(question, size)
                if found and (abs(found.value) > 2.5 * found.error or _is_small(found)):
                    break

    def pick(self, least: int) -> dict[Question, int]:
        """That many of the strongest, and others that may be finds, with the posts each needs."""
        main = [each for each in self.tried if not each.is_gap]
        # The order among the first matters most, so they get the largest samples.
        for size, times in _LEADING_ROUNDS:
            for question in sorted(main, key=self._strength, reverse=True)[: times * least]:
                self._try(question, size)
        leaders = {it.concept for it in sorted(main, key=self._strength, reverse=True)[:least]}
        picked, room = {}, max(_POSTS_A_QUESTION * len(self.tried), _LEAST_ROOM)
        for question in sorted(self.tried, key=self._strength, reverse=True):
            found, leads = self.tried[question], question.concept in leaders
            distance = abs(found.value)
            may_be_find = distance >= max(found.error, self._min_effect) and not _is_small(found)
            if leads or (may_be_find and room > 0):
                # Enough for a difference that is a third smaller to be four standard errors.
                needed = self._sizes[question] * (6 * found.error / max(distance, 0.2)) ** 2
                fewest, most = _ESTIMATING_SIZES
                picked[question] = int(np.clip(needed, _LEADER_SIZE if leads else fewest, most))
                room -= min(picked[question], len(self._estimating.rows(question.concept, Side())))
        # A concept's gap then starts from the very attitude that its row shows.
        sizes = {it.concept: size for it, size in sorted(picked.items(), key=lambda it: it[1])}
        return {question: sizes[question.concept] for question in picked}

    def estimate(self, question: Question, size: int) -> Finding | None:
        """None if the second half has too few statements or authors."""
        half, concept, sides = self._estimating, question.concept, question.sides
        found, samples = half.answer(question, size)
        if not found or found.margin > 1:
            return None
        drawn = (half.statements(concept, side, side.part_of(size)) for side in sides)
        examples = [it for own in drawn for it in _typical(own, _EXAMPLES + 1 - len(sides))]
        figures = [attitude(each, DAILY_CAP) for each in samples]
        overall = figures[0]
        if sides[0] != Side():
            overall = attitude(half.sample(concept, Side(), size), DAILY_CAP)
        return Finding(question, self._strength(question), found, figures, overall, examples)

    def _try(self, question: Question, size: int) -> Contrast | None:
        if size > self._sizes.get(question, 0):
            self._sizes[question] = size
            if found := self._picking.answer(question, size)[0]:
                self.tried[question] = found
        return self.tried.get(question)

    def _strength(self, question: Question) -> float:
        return abs(self.tried[question].value) - self.tried[question].margin / 2

    def _extreme_groups(self, concept: int) -> tuple[Side, ...]:
        """Of the groups that mention it most, the one most for it and the one most against."""
        first, second = (half.large_groups(concept) for half in (self._picking, self._estimating))
        both = sorted(first.keys() & second.keys(), key=lambda it: (-first[it] - second[it], it))
        groups = both[:_MOST_GROUPS]
        if len(groups) > 2:
            size = _PICKING_SIZES[0] // 2
            drawn = {it: self._picking.statements(concept, Side(group=it), size) for it in groups}
            means = {it: np.mean([each.score for each in own]) for it, own in drawn.items() if own}
            ranked = sorted(means, key=means.__getitem__)
            groups = {*ranked[:1], *ranked[-1:]}
        return tuple(Side(group=it) for it in sorted(groups)) if len(groups) == 2 else ()


def _is_small(found: Contrast) -> bool:
    return abs(found.value) + 2 * found.error < _OF_INTEREST


def _typical(statements: Sequence[Statement], count: int) -> list[Statement]:
    """Evenly spaced among the scores, and not the most extreme."""
    ranked = sorted(statements, key=lambda each: each.score)
    return [ranked[len(ranked) * (2 * at + 1) // (2 * count)] for at in range(count)]


def controlled(findings: Sequence[Finding], tried: int, min_effect: float) -> list[Finding]:
    """Benjamini and Hochberg's (1995) procedure. What was tried and not picked counts as p = 1."""
    p_values = [each.difference.p_value for each in findings] + [1.0] * (tried - len(findings))
    return [
        replace(each, q_value=float(q), is_significant=bool(is_large and q <= FALSE_DISCOVERY_RATE))
        for each, q in zip(findings, false_discovery_control(p_values), strict=False)
        for is_large in [abs(each.difference.value) >= min_effect]
    ]
