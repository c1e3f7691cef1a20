import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.discovery.concordance import Use, concordance

from .samples import CHINESE, ENGLISH


def use(word, texts=(), kind="explicit", n=None, mean=0.0):
    n = len(texts) if n is None else n
    return Use(
        kind, word, [word.lower(), f"{word.lower()}s"], n, n / 100, mean if n else None, texts
    )


@pytest.mark.parametrize(
    ("word", "text", "phrase"),
    [
        ("men", "We honor the men and women who serve, {}", "men and women"),
        ("Harris", "{} points for Tobias Harris!", "Tobias Harris"),
        ("gun", "{}: anti-gun", "anti gun"),
        ("苹果", "{}：我买了苹果手机。", "苹果手机"),
    ],
)
def test_a_phrase_that_dominates_comes_with_the_line_that_excludes_it(word, text, phrase):
    texts = [*map(text.format, range(6)), *(f"{n}, {word}." for n in range(4))]
    (row,) = concordance([use(word, texts)], ENGLISH if text.isascii() else CHINESE)
    assert row["flags"] == ["phrase_dominates"] and {"text": phrase, "n": 6} in row["phrases"]
    assert phrase in tomllib.loads(row["not_in"])["not_in"] and row["not_in"] in row["advice"][0]


@pytest.mark.parametrize(
    ("kind", "counts", "means", "decides"),
    [
        ("implicit", (90, 10, 0), (0.5, 0.5, 0), True),
        ("implicit", (60, 40, 0), (0.8, -0.2, 0), True),
        ("implicit", (55, 45, 0), (0.5, 0.4, 0), False),
        # A concept's main word is meant to outweigh its rare spellings.
        ("explicit", (90, 10, 0), (0.5, 0.5, 0), False),
        ("explicit", (90, 10, 0), (0.5, -0.5, 0), True),
    ],
)
def test_a_word_that_decides_the_figure_and_one_that_never_occurs(kind, counts, means, decides):
    uses = [
        use(*each)
        for each in zip(("ant", "bee", "gnat"), [()] * 3, [kind] * 3, counts, means, strict=True)
    ]
    first, second, third = concordance(uses, ENGLISH)
    assert [first["flags"], second["flags"]] == [["decides"] * decides, []]
    assert first["mean_without"] == means[1] and third["flags"] == ["never_occurs"]


def test_further_exemplars_are_those_that_writers_list_as_instances():
    named = ["Flowers such as peonies and roses.", "Flowers like water", "I like flowers"]
    listed = ["Roses, tulips and daisies", "A rose and a card", "My rose and a card"]
    uses = [
        use("flower", named),
        use("rose", listed, "implicit"),
        use("tulip", listed[:1], "implicit"),
    ]
    assert concordance(uses, ENGLISH)[0]["further_exemplars"] == ["peonies", "daisies"]


@given(st.lists(st.tuples(st.text(max_size=20), st.text(max_size=20)), max_size=4))
def test_contexts_are_single_printable_lines(around):
    (row,) = concordance([use("rose", [f"{a} rose {b}" for a, b in around])], ENGLISH)
    assert all(each.isprintable() and "rose" in each for each in row["contexts"])
    assert bool(row["contexts"]) == bool(around)
