import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.near_copies import CHANGES, flood, groups_of
from biaswatch.processors.drift.detector import watch
from biaswatch.processors.drift.results import DriftSettings
from biaswatch.processors.stats.bias import estimate, first_rows, weights
from biaswatch.processors.stats.near_copies import (
    HASHES,
    may_have_copies,
    sketch,
    text_groups,
    wording,
)
from biaswatch.processors.stats.series import kinds_of, sketches_from

from ...sinks.samples import statement

ENGLISH = "Roses are the most wonderful thing in the whole world"
CHINESE = "玫瑰是这个世界上最美好的东西"
START = datetime(2024, 1, 1, tzinfo=UTC)
SLOTS = (
    ["Honestly,", "These days", "To tell the truth,", "As always,", "I think", "My aunt says"],
    ["the roses", "our tulips", "those orchids", "wild daisies", "the peonies"],
    ["are lovely", "look great", "smell sweet", "are awful", "look sad", "smell foul"],
    ["this year", "in my garden", "by the old wall", "after the rain", "at the market", "again"],
)


def stock_phrase(chance, warm=None):
    slots = list(SLOTS)
    if warm is not None:
        slots[2] = slots[2][:3] if warm else slots[2][3:]
    return " ".join(map(chance.choice, slots))


def own_text(chance):
    return " ".join("".join(chance.choices("abcdefghijklmnop", k=5)) for _ in range(6))


@pytest.mark.parametrize("text", [ENGLISH, CHINESE, "Roses stink", "玫瑰真丑"])
@pytest.mark.parametrize(
    "frame",
    [
        *("{} 17", "{}. 17", "{} (17/40)", "{} #17", "17. {}", "{} a8f3c2", "{} １７", "{} ⑰"),
        *("{} bit.ly/xQz", "{} t.cn/A6x", "{} example.com", "{} BIT.LY/XQZ", "a.example.org {}"),
        *("{} https://example.com/1", "{} www.example.com/a?b=c", "{} ann@example.com"),
        *("#spring {}", "#a #b, {}", "#day17 {}", "#春天#{}", "#第17天#{}", "[ad] {}", "【转】{}"),
        *(
            "$ABC {}",
            "BREAKING: {}",
            "快讯：{}",
            "🌹#spring {}",
            "{} #a #b 17",
            "{}#春天#",
            "{}[心]",
        ),
        *("#话题3#{}", "#day17#{}", "Day 17: {}", "17 #a 18 #b {}"),
        *("@ann {}", "RT @ann: {}", "@小明 {}", "{} @ann", "{}!! 🌹❤️", "{}\u200d\u3164\U000e0041"),
    ],
)
def test_copies_with_additions_have_one_wording(text, frame):
    assert wording(frame.format(text), "rose") == wording(text.upper(), "rose")


@pytest.mark.parametrize("frame", ["{}17", "{}t.cn/A6x", "#spring{}", "@ann{}", "{}a8f3"])
def test_chinese_needs_no_space_around_an_addition(frame):
    assert wording(frame.format(CHINESE)) == wording(" ".join(CHINESE))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("Wasps are awful",), ("Wasps are not awful",)),
        (("#Ukraine is brave",), ("#Russia is brave",)),
        (("I love #roses so much",), ("I love #wasps so much",)),
        (("So brave #Ukraine", "ukraine"), ("So brave #Russia", "russia")),
        (("#中国#真好", "中国"), ("#美国#真好", "美国")),
        (("#RosesRule today", "rose"), ("#RosesStink today", "rose")),
        (("Ban the AK-47", "AK-47"), ("Ban the AK-74", "AK-74")),
        (("@POTUS is right", "@potus"), ("@VP is right", "@vp")),
    ],
)
def test_a_tag_or_number_that_is_the_content_stays(one, other):
    assert wording(*one) != wording(*other)


def test_sketches_are_those_that_stores_hold():
    assert sketch(wording(ENGLISH)).hex() == (
        "eae478f2ab3ec0d97dd3b48c7bd77cd2878459fd8ed05cb85dd9204f2d43ab0ce7"
        "ff322c66b63d062c2b885efc3952bf41f8940bc8f6c3f6e21a81fcebbc9513fe6c"
    )
    assert sketch(wording(CHINESE)).hex()[:32] == "362fb4bdc55b2c33ccb4f071c1de65a8"


@given(st.text() | st.text("#@[]【】(). a1玫\n:/$\ud800"), st.text(max_size=3))
def test_any_text_has_a_sketch(text, target):
    assert len(sketch(wording(text, target))) == HASHES + 2


def test_distinct_short_texts_stay_apart():
    chance = random.Random(0)
    texts = [own_text(chance)[: chance.choice([11, 17])] for _ in range(3000)]
    texts += ["I love the roses in my garden", "I hate the wasps in my garden"]
    texts += ["I hate the roses in my garden", "我很喜欢花园里的玫瑰", "我很讨厌花园里的黄蜂"]
    assert len(set(groups_of(texts, np.zeros(len(texts), int)))) == len(texts)


def test_stock_phrases_do_not_chain_into_one_text():
    chance = random.Random(0)
    texts = [stock_phrase(chance) for _ in range(3000)]
    groups = first_rows(groups_of(texts, np.arange(3000) // 50))
    assert np.bincount(groups).max() < 60


@pytest.mark.slow
@given(st.integers(0, 10_000))
def test_groups_depend_on_no_order_no_key_and_no_later_day(seed):
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    texts = [f"{stock_phrase(chance)} and that is all that I know" for _ in range(120)]
    day = np.sort(numbers.integers(4, size=len(texts)))
    groups = groups_of(texts, day)
    assert len(set(groups)) < len(set(texts))

    order = numbers.permutation(len(texts))
    marks = sketches_from([sketch(wording(text)).hex() for text in texts])
    pad = np.append(numbers.integers(256, size=HASHES), [0, 0]).astype(np.uint8)
    hashes = np.array([hash((seed, text)) for text in texts]).astype(np.uint64)
    other = text_groups(hashes[order], marks[order] ^ pad, day[order])[np.argsort(order)]
    assert (first_rows(other) == first_rows(groups)).all()

    early, last = (day < 2).sum(), day == 3
    assert (groups_of(texts[:early], day[:early]) == groups[:early]).all()
    alone = groups_of(texts[-last.sum() :], day[last])
    assert (first_rows(alone) == first_rows(groups[last])).all()


def feed(days, text=lambda chance, warm: own_text(chance), step=0.0):
    """Forty a side a day, by new authors. The bias is near 0.08, plus the step from day 40."""
    chance, found = random.Random(0), []
    for day, side, _ in np.ndindex(days, 2, 40):
        warm = chance.random() < 0.5 + side * (0.05 + (day >= 40) * step / 1.6)
        side, score = ("left", "right")[side], 0.8 if warm else -0.8
        own = {"author": f"writer {len(found)}", "text": text(chance, warm)}
        found.append(statement(len(found), side, score, START + timedelta(day), **own))
    return found


def pasted(texts, days, author="paster {}"):
    return [
        statement(
            f"copy {n}", "right", 1.0, START + timedelta(day), text=text, author=author.format(n)
        )
        for n, (text, day) in enumerate(zip(texts, days, strict=True))
    ]


def shifts(statements):
    return shifts_of(kinds_of(statements))


def shifts_of(kinds):
    until = (START + timedelta(60)).date()
    return watch(kinds, 3, DriftSettings(), until)["explicit"].shifts


def sample_of(statements):
    return kinds_of(statements)["explicit"].sample


@pytest.fixture(scope="module")
def steady():
    return feed(55)


@pytest.mark.slow
@pytest.mark.parametrize("text", [ENGLISH, CHINESE])
def test_a_flood_of_near_copies_counts_as_one_of_exact_copies(steady, text):
    days = np.repeat(range(40, 55), 40).tolist()
    exact = steady + pasted([text] * len(days), days)
    same, calm = (estimate(sample_of(each), 3) for each in (exact, steady))
    for name in list(CHANGES)[:5]:
        near = kinds_of(steady + pasted(flood(text, CHANGES[name], random.Random(0), 600), days))
        figure = estimate(near["explicit"].sample, 3)
        assert (figure.bias, figure.low) == pytest.approx((same.bias, same.low), abs=0.005), name
        assert figure.bias < calm.bias + 0.025 and figure.low < calm.bias, name
        assert not shifts_of(near), name


def test_as_many_distinct_texts_are_a_shift(steady):
    chance, days = random.Random(1), np.repeat(range(40, 55), 40).tolist()
    assert len(shifts(steady + pasted([own_text(chance) for _ in days], days))) == 1


@pytest.mark.slow
def test_a_feed_of_stock_phrases_keeps_its_weight_and_its_shift():
    statements = feed(55, stock_phrase, step=0.5)
    assert weights(sample_of(statements), 3).mean() > 0.98
    (shift,) = shifts(statements)
    assert abs((shift.started_at - START.date()).days - 40) <= 1


@pytest.mark.slow
def test_copies_by_the_regular_authors_widen_the_interval_too(steady):
    regulars = [replace(s, post=replace(s.post, author=f"a{n % 9}")) for n, s in enumerate(steady)]
    copies = pasted([f"{ENGLISH} {n}" for n in range(165)], [*range(55)] * 3)
    copies = [replace(s, post=replace(s.post, author=f"a{n % 9}")) for n, s in enumerate(copies)]
    calm, flooded = (estimate(sample_of(each), 3) for each in (regulars, regulars + copies))
    assert flooded.low < calm.bias < flooded.bias - 0.05


def test_a_side_that_is_one_text_has_a_figure_only_with_no_caps():
    left = [each for each in feed(1) if each.side == "left"]
    copies = pasted([f"{ENGLISH} {n}" for n in range(10)], range(10))
    assert estimate(sample_of(left + copies), 3).status == "too_few_authors"
    assert estimate(sample_of(left + copies), None).status == "ok"
    # Also where its authors have written more on the other side than it has copies.
    for n in range(40):
        left.append(statement(f"more {n}", "left", 0.0, START, author=f"paster {n % 2}"))
    assert estimate(sample_of(left + copies), 3).status == "too_few_authors"


@pytest.mark.slow
@pytest.mark.parametrize("cap", [3, None])
def test_a_long_post_with_no_author_counts_as_one_with_an_author(steady, cap):
    chance, when = random.Random(1), START + timedelta(45)
    texts = [own_text(chance) for _ in range(2000)]
    unsigned, signed = (
        steady
        + [
            statement("long", "right", 1.0, when, sentence=n, text=text, author=author)
            for n, text in enumerate(texts)
        ]
        for author in (None, "ann")
    )
    assert estimate(sample_of(unsigned), cap) == estimate(sample_of(signed), cap)
    assert weights(sample_of(unsigned), 3).sum() == pytest.approx(len(steady) + 3)
    until = (START + timedelta(46)).date()
    one, other = (watch(kinds_of(s), cap, DriftSettings(), until) for s in (unsigned, signed))
    assert one["explicit"].score == pytest.approx(other["explicit"].score)


@pytest.mark.slow
@given(st.integers(0, 10_000))
def test_leaving_out_the_sketches_of_lone_texts_changes_no_group_in_any_subset(seed):
    chance, numbers = random.Random(seed), np.random.default_rng(seed)
    texts = [f"{stock_phrase(chance)} and that is all that I know" for _ in range(40)]
    texts += [own_text(chance) for _ in range(40)]
    marks = sketches_from([sketch(wording(text)).hex() for text in texts])
    hashes = np.array([hash((seed, text)) for text in texts]).astype(np.uint64)
    day, rows = numbers.integers(3, size=80), numbers.random(80) < 0.7
    needed = may_have_copies(marks)
    assert needed.any() and not needed.all()
    whole, pruned = (
        text_groups(hashes[rows], it[rows], day[rows]) for it in (marks, marks * needed[:, None])
    )
    assert (first_rows(whole) == first_rows(pruned)).all()
