"""Which shifts are raised, and which are only history."""

from dataclasses import replace
from datetime import timedelta

import pytest
from msgspec import structs

from biaswatch.processors.core.records import Deletion, Post
from biaswatch.sinks.clickhouse.connection import select
from biaswatch.sinks.rollups.drift import DriftRollup
from biaswatch.sinks.store import (
    ACTIVE_SECONDS,
    Writer,
)

from ...conftest import on_server_only, on_stores_in_turn
from ..judging import NOW, SETTINGS, judge, listed, put, stored
from ..samples import ANALYSIS, NOON, days, statement

pytestmark = pytest.mark.slow


def day(number):
    return (NOON + timedelta(number)).date()


def state(store, now=NOW):
    (found,) = (s for s in store.drift.states([ANALYSIS.id], now) if s.kind == "explicit")
    return found


def test_a_live_shift_is_raised_once_when_its_day_has_closed_and_only_its_size_changes(store):
    put(store, days(0, 19, 0.1), live=True)
    judge(store)
    assert state(store).score is None
    put(store, days(20, 39, 0.1) + days(40, 40, 0.9), live=True)
    judge(store)
    assert stored(store) == []
    assert 0 <= state(store).score < 1
    assert state(store).stability > state(store).stability_corrected >= 0
    put(store, days(41, 44, 0.9), live=True)
    judge(store)
    raised = "SELECT id, started_at, detected_at, before, after, raised_at FROM shifts"
    before, first = select(store.connection, raised), state(store)
    assert stored(store) == [(40, True)]
    assert state(store).size == pytest.approx(0.8, abs=0.1)
    assert judge(store) == 0
    put(store, days(0, 39, 0.1) + days(38, 60, 0.9, "late"), live=True)
    judge(store)
    assert select(store.connection, raised) == before
    assert first.low < state(store).low < 0.8 < state(store).high < first.high
    assert [(each.shift.started_at, each.live) for each in listed(store)] == [(day(40), True)]
    assert state(store, NOW + ACTIVE_SECONDS).size is None


def test_history_is_stored_and_listed_and_raises_nothing(store):
    put(store, days(0, 39, 0.1) + days(40, 45, 0.9), live=False)
    judge(store)
    assert (stored(store), state(store).size) == ([(40, False)], None)
    (found,) = listed(store)
    assert found.quotes
    Writer(store, [ANALYSIS]).write_notices([Deletion("default", found.quotes[0].post_id)])
    assert found.quotes[0] not in listed(store)[0].quotes


def test_a_shift_in_history_is_withdrawn_when_its_statements_go(store):
    shifted = days(40, 45, 0.9)
    put(store, days(0, 39, 0.1) + shifted, live=False)
    judge(store, raises=False)
    assert stored(store) == [(40, False)]
    Writer(store, [ANALYSIS]).write_notices([Deletion("default", s.post.id) for s in shifted])
    judge(store, raises=False)
    assert stored(store) == []


@on_server_only
def test_a_backfill_into_live_days_raises_nothing(store):
    put(store, days(0, 45, 0.1), live=True)
    judge(store)
    put(store, days(42, 50, 1.5, "archive", each=100), live=False)
    put(store, days(46, 50, 0.1), live=True)
    judge(store)
    assert stored(store) == [(42, False)]


@on_server_only
def test_history_gives_the_baseline_and_the_step_from_it_is_no_news(store):
    put(store, days(0, 39, 0.9), live=False)
    put(store, days(40, 59, 0.1) + days(5, 5, 0.1, "backdated", each=1), live=True)
    judge(store)
    assert stored(store) == [(40, False)]
    put(store, days(60, 65, -0.7), live=True)
    judge(store)
    assert stored(store) == [(40, False), (60, True)]


def backdated(numbers, authors):
    return [
        statement(f"{number}-{n}", "left", 0.5, NOON + timedelta(number), author=f"x{n % authors}")
        for number in numbers
        for n in range(12)
    ]


@on_stores_in_turn(
    ["posts", "judged_before"],
    {
        "one day": (backdated([-1200], 1), False),
        "one day, many accounts": (backdated([-1200], 12), False),
        "every day": (backdated(range(-5, 40), 1), False),
        "months": (backdated(range(-1200, -1080), 1), False),
        "months, many accounts": (backdated(range(-1200, -1080), 12), False),
        "every day, many accounts": (backdated(range(-5, 40), 12), True),
    },
)
def test_no_date_on_a_live_post_drops_the_baseline(store, posts, judged_before):
    put(store, days(0, 39, 0.1), live=False)
    if judged_before:
        put(store, days(40, 40, 0.1, each=1), live=True)
        judge(store)
    put(store, posts, live=True)
    for first, last, bias in ((40, 40, 0.1), (41, 44, 0.1), (45, 50, 0.9)):
        put(store, days(first, last, bias), live=True)
        judge(store)
        assert state(store).score is not None
    assert (45, True) in stored(store)


@on_server_only
def test_a_series_that_dries_up_is_no_longer_said_to_be_calm(store):
    put(store, days(0, 39, 0.1), live=True)
    scores = []
    for number in (50, 60):
        Writer(store, [ANALYSIS]).write([Post("chatter", NOON + timedelta(number), "")], [], True)
        judge(store)
        scores.append(state(store).score)
    assert [score is None for score in scores] == [False, True]


@on_stores_in_turn(["cause"], {it: [it] for it in ("backfill", "setting")})
def test_what_changes_the_verdict_on_judged_days_raises_nothing_then_or_later(store, cause):
    put(store, days(30, 39, 0.1) + days(40, 45, 0.9), live=True)
    if cause == "backfill":
        judge(store)
    put(store, days(0, 29, 0.1), live=False)
    if cause == "setting":
        judge(store, replace(SETTINGS, min_effect=1.5))
    judge(store)
    put(store, days(46, 48, 0.9), live=True)
    judge(store)
    assert stored(store) == [(40, False)]


@on_server_only
def test_a_new_model_raises_nothing_even_when_it_replays_the_topic(store):
    newer = structs.replace(ANALYSIS, scorer_revision="newer")
    put(store, days(0, 39, 0.1) + days(40, 45, 0.9), live=True)
    judge(store)
    put(store, days(0, 39, -0.5, analysis=newer) + days(40, 45, 0.3, analysis=newer), True, newer)
    judge(store, analysis=newer)
    assert sorted(stored(store)) == [(40, False), (40, True)]


@on_server_only
def test_a_silence_raises_nothing(store):
    put(store, days(0, 39, 0.1), live=True)
    Writer(store, [ANALYSIS]).write([Post("chatter", NOON + timedelta(70), "")], [], live=True)
    judge(store)
    put(store, days(100, 110, 0.1), live=True)
    judge(store)
    assert stored(store) == []


def test_days_that_arrive_out_of_order_are_judged_once_they_settle(store):
    rollup = DriftRollup(store, [ANALYSIS], SETTINGS)
    for statements in (days(0, 35, 0.1), days(50, 50, 0.1)):
        put(store, statements, live=True)
        assert rollup.refresh(raises=True, debounce=True) == 0
    assert rollup.refresh(raises=True, debounce=True) == 1
    put(store, days(36, 39, 0.1) + days(40, 49, 0.9), live=True)
    judge(store)
    assert stored(store) == [(40, True)]
