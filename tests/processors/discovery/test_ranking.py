"""The sampling and the statistics of discovery, with scores that are drawn by lot."""

from dataclasses import replace
from datetime import UTC

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.core.records import Post, Statement
from biaswatch.processors.discovery.ranking import Half, Search, controlled
from biaswatch.processors.discovery.sampling import Reservoir, held_out

from ...sinks.samples import spelled


@given(st.lists(st.integers(0, 30)), st.integers(1, 20), st.randoms())
def test_a_reservoir_is_bounded_and_does_not_depend_on_order(names, room, chance):
    def sample(own):
        reservoir = Reservoir(room)
        for name in own:
            reservoir.add(name, name)
        return reservoir.items

    kept = sample(names)
    assert kept == sample(chance.sample(names, len(names)))
    assert len(kept) <= room and (len(kept) == len(names) or len(names) > room)
    assert all(kept.count(name) == names.count(name) for name in kept)


@given(st.lists(st.integers(0, 25), min_size=1), st.integers(0, 9))
def test_each_author_is_in_one_half_and_each_group_is_split_evenly(given, seed):
    authors = np.unique(given, return_inverse=True)[1]
    held = held_out(authors, authors % 3, np.random.default_rng(seed))
    halves = {*authors[held]}, {*authors[~held]}
    assert halves[0].isdisjoint(halves[1])
    for group in range(3):
        first, second = (sum(author % 3 == group for author in half) for half in halves)
        assert abs(first - second) <= 2


class Drawn:
    """Stands in for the scorer. Each author has a lean of their own toward each concept."""

    zone = UTC

    def __init__(self, effects, chance, posts=240, authors=60):
        self.concepts, self.authors = effects, np.arange(posts) % authors
        leans = chance.normal(0, 0.15, (len(effects), authors))[:, self.authors]
        self.scores = (leans + chance.normal(0, 0.4, leans.shape) + np.c_[effects]).clip(-1, 1)

    def rows(self, concept, kind):
        return np.arange(len(self.authors) if kind == "explicit" else 0)

    def statements(self, concept, rows, kind):
        def statement(row):
            post = Post(f"{concept}-{row}", None, "", author=str(self.authors[row]))
            text, score = spelled(post.id), self.scores[concept, row]
            return Statement(post, 0, text, "en", "", "right", "c", kind, "w", None, score, "a")

        return [statement(row) for row in rows.tolist()]


def search(drawn, groups, seed):
    held = held_out(drawn.authors, groups, np.random.default_rng(seed))
    halves = [Half(drawn, has, groups, seed, is_rough=True) for has in (~held, held)]
    own = Search(halves, groups.max() > 0, 0.1)
    for concept in range(len(drawn.concepts)):
        own.try_concept(concept)
    findings = [own.estimate(*each) for each in own.pick(3).items()]
    return controlled(findings, len(own.tried), 0.1)


@pytest.mark.slow
def test_with_no_true_difference_the_leader_is_not_overstated_and_seldom_found():
    leaders, runs_with_finds = [], 0
    for seed in range(12):
        drawn = Drawn([0] * 12, np.random.default_rng(seed))
        found = search(drawn, drawn.authors % 2, seed)
        leaders.append(max(found, key=lambda each: each.strength).difference)
        runs_with_finds += any(each.is_significant for each in found)
    assert runs_with_finds <= 1
    assert sum(abs(each.value) > each.margin for each in leaders) <= 2


def test_a_planted_bias_is_the_only_find_and_its_interval_holds_it():
    drawn = Drawn([0] * 15 + [0.4], np.random.default_rng(0))
    (found,) = (it for it in search(drawn, drawn.authors * 0, 0) if it.is_significant)
    assert found.question.concept == 15
    assert found.overall.low < drawn.scores[15].mean() < found.overall.high
    alone, among_many = (controlled([replace(found)], tried, 0.1)[0] for tried in (1, 1000))
    assert among_many.q_value == pytest.approx(1000 * alone.q_value)


def test_of_several_groups_the_two_most_distant_are_compared():
    drawn = Drawn([0], np.random.default_rng(1), 600, 120)
    groups = drawn.authors % 5 - 1
    # The posts of no group are the most extreme, and must not count as one.
    drawn.scores = (drawn.scores + np.array([0, 0.4, 0, -0.4, 0.9])[groups]).clip(-1, 1)
    (found,) = search(drawn, groups, 0)
    assert [side.group for side in found.question.sides] == [1, 3]
    assert found.is_significant and found.difference.value == pytest.approx(0.8, abs=0.25)
