"""From a corpus to its concepts, their spellings and their exemplars."""

import random
from collections import Counter
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.core.method import PRESETS
from biaswatch.processors.core.records import Post
from biaswatch.processors.discovery.exemplars import listings
from biaswatch.processors.discovery.sampling import Authorship
from biaswatch.processors.discovery.spellings import joined
from biaswatch.processors.discovery.terms import Vocabulary, collocations
from biaswatch.processors.discovery.tokens import Tokens

from .samples import BLAME, CHINESE, ENGLISH, PLAIN, WHEN


@given(
    st.lists(st.lists(st.sampled_from(["cat", "Cat", "dog", "the", ","]), max_size=8), max_size=9)
)
def test_phrases_are_counted_within_posts_and_between_content_words(posts):
    tokens = Tokens(map(" ".join, posts), ENGLISH)
    found = {
        " ".join(tokens.written(places[0], places[0] + size)).lower(): len(places)
        for size, places in tokens.phrases(2)
    }
    runs = (
        post[at : at + size]
        for post in posts
        for size in range(1, 5)
        for at in range(len(post) - size + 1)
    )
    counts = Counter(" ".join(run).lower() for run in runs if not {"the", ","} & {*run})
    assert found == {phrase: count for phrase, count in counts.items() if count >= 2}


@given(st.lists(st.text(max_size=30) | st.sampled_from(["such as", "等", "#", "@_"]), max_size=6))
def test_any_text_can_be_searched_for_listings(texts):
    for language in (ENGLISH, CHINESE):
        tokens = Tokens([*texts, " ".join(texts)], language)
        phrases = {each.words: each for each in collocations(tokens, 1)}
        assert all(
            it in phrases.values() for each in listings(tokens, phrases) for it in each.members
        )


@pytest.mark.parametrize(
    ("text", "kind", "members"),
    [
        (
            "I like flowers such as roses, the tulips and daisies.",
            "flowers",
            ["roses", "tulips", "daisies"],
        ),
        ("We grow roses, tulips and other flowers here", "flowers", ["tulips", "roses"]),
        ("Firms like Acme pay no tax", "firms", ["Acme"]),
        ("Beagles and other dog breeds", "dog breeds", ["Beagles"]),
        ("我喜欢玫瑰、百合等花卉。", "花卉", ["百合", "玫瑰"]),
    ],
)
def test_a_listing_has_a_kind_and_its_members(text, kind, members):
    tokens = Tokens([text], ENGLISH if text.isascii() else CHINESE)
    phrases = {each.words: each for each in collocations(tokens, 1) if each.size == 1}
    found = next(listings(tokens, phrases))
    assert " ".join(min(found.kinds, key=len)) == kind
    assert [each.text for each in found.members] == members


@pytest.fixture(scope="module")
def found(mentions):
    chance, texts = random.Random(0), []
    for thing, count in {
        **{
            "Blorn": 60,
            "Edna Blorn": 50,
            "Senator Blorn": 30,
            "@EdnaBlorn": 25,
            "Tobias Blorn": 25,
        },
        **{"the Quill Court": 40, "#QuillCourt": 25, "my teacher": 40, "teachers": 40},
        **{"Virginia": 40, "West Virginia": 40, "toilet paper": 40, "some paper": 30},
        **{
            "this disaster": 40,
            "our heroes": 40,
            "a thing": 40,
            "Tuesday": 40,
            "Wi-Fi": 30,
            "O'Zorb": 30,
            "the Bank of Zorb": 30,
            "#_": 30,
            "a rare quokka": 9,
        },
    }.items():
        texts += (
            f"{chance.choice(PLAIN).format(thing)} {chance.choice(WHEN)}." for _ in range(count)
        )
    texts += [f"Note {n}. This was sent from my telephone, by a robot." for n in range(40)]
    authors = [number % 30 for number in range(len(texts))] + [*range(10), *[0] * 30]
    texts += (
        f"{chance.choice(PLAIN).format('the ferry')} {chance.choice(WHEN)}." for _ in range(40)
    )
    own = mentions.by_lang["en"]
    tokens = Tokens(texts, own.language)
    days = (date.fromordinal(738_000 + n) for n in range(len(texts)))
    posts = [
        Post("", *each, author=f"a{n}") for n, *each in zip(authors, days, texts, strict=False)
    ]
    terms = Vocabulary(tokens, Authorship(posts), own.parser.nlp).terms(100)
    return joined(tokens, terms)


def test_spellings_are_joined_and_what_is_no_concept_is_left_out(found):
    assert {frozenset(each.words): each.not_in for each in found} == {
        frozenset({"Blorn", "Edna Blorn", "Senator Blorn", "@EdnaBlorn"}): ("Tobias Blorn",),
        frozenset({"Tobias Blorn"}): (),
        frozenset({"Quill Court", "#QuillCourt"}): (),
        frozenset({"teacher", "teachers"}): (),
        frozenset({"Wi-Fi"}): (),
        frozenset({"O'Zorb"}): (),
        frozenset({"Bank of Zorb"}): (),
        frozenset({"Virginia"}): ("West Virginia",),
        frozenset({"West Virginia"}): (),
        frozenset({"toilet paper"}): (),
        frozenset({"paper"}): ("toilet paper",),
    }


def test_each_is_a_valid_word_list_with_a_name_of_its_own(found):
    lists = (each.word_list("en") for each in found)
    concepts = [it for each in lists for it in ENGLISH.concepts_in(each, PRESETS["mentions"])]
    assert len({each.right for each in concepts}) == len(found)


def candidates(mentions, posts):
    own, posts = mentions.by_lang["en"], [Post("", None, text, author=by) for text, by in posts]
    tokens = Tokens((post.text for post in posts), own.language)
    return joined(tokens, Vocabulary(tokens, Authorship(posts), own.parser.nlp).terms(100))


def said(frames, thing, count):
    chance = random.Random(0)
    texts = (f"{chance.choice(frames).format(thing)} {chance.choice(WHEN)}." for _ in range(count))
    return [(text, f"author{number}") for number, text in enumerate(texts)]


def test_a_flood_does_not_make_boilerplate_of_a_real_concept(mentions):
    flood = [("Quendor is the best place in the whole wide world", "bot")] * 200
    assert [it.words for it in candidates(mentions, flood + said(PLAIN, "Quendor", 40))] == [
        ("Quendor",)
    ]


def test_a_name_is_told_from_a_noun_with_the_same_letters_if_they_are_used_apart(mentions):
    posts = said(BLAME, "ICE", 60) + said(
        ["Put some {} in my tea", "We slid on the {} by the lake"], "ice", 60
    )
    posts += said(PLAIN, "my Teacher", 60) + said(PLAIN, "my teacher", 40)
    found = {
        it.words[0]: [sense["case"] for sense in it.senses] for it in candidates(mentions, posts)
    }
    assert {word: found[word] for word in ("ICE", "ice", "Teacher")} == {
        "ICE": ["upper"],
        "ice": ["lower"],
        "Teacher": [],
    }


def test_a_name_does_not_match_the_function_words_that_look_like_it(mentions):
    found = candidates(mentions, said(PLAIN, "Haven", 30) + said(PLAIN, "the DOE", 30))
    assert {it.words: it.not_in for it in found} == {("Haven",): ("haven't",), ("DOE",): ("does",)}
