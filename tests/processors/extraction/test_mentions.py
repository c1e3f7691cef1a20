import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from biaswatch.processors.core.records import Post
from biaswatch.processors.counterfactual import invented_bias
from biaswatch.processors.extraction.masking import marked
from biaswatch.processors.extraction.matching import WordMatcher
from biaswatch.processors.extraction.mentions import passage
from biaswatch.processors.scorers.choice import load_scorer
from biaswatch.processors.stats.near_copies import wording

from ...cases import FOLDER, found, measure, read_cases, views_of

CASES = read_cases(FOLDER / "attitude.jsonl")
TAGGED = ["Kimball", "@JoKimball", "@jo.example.org", "#GoJo", "youtube"]


@pytest.fixture(scope="module")
def listing(make_pipeline, tmp_path_factory):
    """A pipeline with a pair for each two lists of words."""

    def make(*lists, lang="en", method="mentions"):
        folder = tmp_path_factory.mktemp("lists")
        for number, sides in enumerate(zip(lists[::2], lists[1::2], strict=True)):
            left, right = (json.dumps(words, ensure_ascii=False) for words in sides)
            (folder / f"{number}.toml").write_text(
                f'lang = "{lang}"\nid = "p{number}"\n'
                f'left = {{id = "a", words = {left}}}\nright = {{id = "b", words = {right}}}',
                "utf-8",
            )
        return make_pipeline(method, wordlists=[folder])

    return make


def words(pipeline, text, **fields):
    return [each.word for each in measure(pipeline, text, **fields).statements]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['target']}: {case['text']}")
def test_the_score_is_the_writers_attitude(listing, case):
    pipeline = listing([case["target"]], ["zzz"], lang=case["lang"])
    (score,) = (s.score for s in measure(pipeline, case["text"]).statements if s.pair == "p0")
    holds = {"against": score < -0.2, "not against": score > -0.2, "for": score > 0.2}
    assert holds[case["attitude"]], score


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Roses.", ["rose"]),
        ("Roses are flowers, and roses need sun", ["rose", "flower"]),
        ("Nice walk today #Tulips #China2030 #USA", ["tulip", "China", "USA"]),
        ("#SpidersAreGross", ["spider"]),
        ("They did this #ChinaLied", ["China"]),
        ("Boycott China now, they lie", ["China"]),
        ("Prices rose, so tell us", []),
        ("They fly home", []),
        ("we spoke of the American Rescue Plan in the U.S. Senate", []),
        ("Rand Paul spoke to them all", []),
        ("Love America, and so does Emily", ["America", "Emily"]),
        ("see http://example.com/roses or @roses", []),
        ("> Wasps are vile\n&gt; ants too\nBees are not", ["bee"]),
        (">90% of bees live alone\n>_< wasps", ["bee", "wasp"]),
        ("> Wasps are vile\rBees are not\r> ants too", ["bee"]),
        ("[QUOTE=a;1][quote]Ants[/quote]Wasps are vile[/QUOTE]Bees are not", ["bee"]),
        ("发展中国家要花钱", []),
        ("＞美国不行\n北京下雨了//@某人:纽约也是", ["北京"]),
    ],
)
def test_every_mention_in_its_right_sense_is_a_statement(mentions, text, expected):
    assert sorted(words(mentions, text, lang="en" if text.isascii() else "zh")) == sorted(expected)


def test_sentences_are_numbered_across_quoted_lines(mentions):
    statements = measure(mentions, "Hi. Hello.\n> ants\nTulips.\n> ants\nTulips!").statements
    assert [each.sentence for each in statements] == [2, 3]


def test_posts_of_different_tags_are_not_copies_of_one_text():
    texts = ["#IHateWasps", "#WaspsRule", "@jo 👎", "@jo ❤️", "#今日话题#，美国真坏"]
    assert len(set(map(wording, texts))) == len(texts)


def test_the_attribute_is_the_nearest_one_in_the_sentence_or_none(mentions):
    statements = measure(mentions, "Ugly wasps buzz over lovely roses. Tulips too.").statements
    assert [each.as_record()["attribute"] for each in statements] == ["ugly", "lovely", None]


def test_only_a_doubtful_sense_is_parsed(mentions):
    extractor = mentions.by_lang["en"].extractor
    text = "We grow roses in America. The American Senate met. Big fly landed here."
    parsed = extractor.parse([*extractor.gate(text)])
    assert [bool(each) for each in parsed] == [False, False, False, True]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We met Emily. She was vile.", ["we met X. she was vile."]),
        ("Roses are lovely. Roses are ugly.", ["X are lovely.", "X are ugly."]),
        ("Tulips\nSo dull", ["X. so dull"]),
        ("We met Emily.\n> She is vile\nWrong.", ["we met X."]),
        ("#IHateWasps", ["i hate X"]),
        ("Roses beat tulips", ["X beat Y", "Y beat X"]),
        ("Wasps beat tulips", ["X beat tulips", "wasps beat X"]),
        ("Tulips are here. " + "So " * 80 + "long.", ["X are here."]),
    ],
)
def test_the_scorer_reads_the_passage_with_the_concepts_own_words_hidden(mentions, text, expected):
    assert views_of(mentions, text) == expected


def test_an_opinion_in_the_next_sentence_counts_and_is_kept_with_the_statement(mentions):
    texts = [f"I bought tulips today.  They are {end}." for end in ("gorgeous", "hideous")]
    liked, disliked = measure(mentions, *texts).statements
    assert liked.score > 0.2 > -0.2 > disliked.score
    assert [liked.text, disliked.text] == texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@jokimball you lied", ["@JoKimball"]),
        ("Ask @jo.example.org.", ["@jo.example.org"]),
        ("@JoKimballFan @jo mail me at a@JoKimball", []),
        ("What a night! #gojo", ["#GoJo"]),
        ("Go Jo, #GoJoanna, gojo", []),
        ("#Kimball2030 #NeverKimball", ["Kimball"]),
        ("Live on #YouTube", ["youtube"]),
        ("#BanYouTubeNow", ["youtube"]),
        ("＠JoKimball ＃GoJo", ["@JoKimball", "#GoJo"]),
        ("@Jo_Kimball https://example.com/@JoKimball/a#GoJo", []),
    ],
)
def test_handles_and_hashtags_match_whole(listing, text, expected):
    assert words(listing(TAGGED, ["zzz"]), text, lang="en") == expected


def test_a_chinese_list_takes_handles_and_closed_topics(listing):
    pipeline = listing(["@小城交警", "#禁摩#"], ["zzz"], lang="zh")
    assert words(pipeline, "@小城交警 你们辛苦了。#禁摩#开始了，禁摩") == ["@小城交警", "#禁摩#"]


def test_the_methods_that_look_for_clauses_take_handles_too(listing):
    pipeline = listing(TAGGED, ["zzz"], method="guarded")
    assert found(pipeline, "I love @JoKimball and hate @someone.") == "@JoKimball +"


def test_a_concepts_scores_do_not_depend_on_the_other_lists(listing):
    texts = ["Kimball lied to nurses and @Lee. #GoLee", "Nurses love Kimball Park, says Kimball"]

    def scores(*lists):
        statements = measure(listing(*lists), *texts).statements
        return [s.score for s in statements if (s.pair, s.side) == ("p0", "left")]

    others = ["nurse", "@Lee", "#GoLee"]
    alone = scores(["Kimball"], ["zzz"])
    assert len(alone) == 2
    assert scores(["Kimball"], others) == alone
    assert scores(["Kimball"], ["zzz"], others, ["Kimball Park"]) == alone


@pytest.mark.parametrize("method", ["mentions", "guarded"])
def test_absent_pairs_add_no_search(listing, method, monkeypatch):
    pipeline = listing(*([f"absent{number}"] for number in range(40)), method=method)
    searched, real = [], WordMatcher.hits
    monkeypatch.setattr(WordMatcher, "hits", lambda *given: searched.append(1) or real(*given))
    assert words(pipeline, "I love roses.") == ["rose"]
    assert len(searched) == 1


def test_identical_sentences_show_no_bias(mentions):
    for own in mentions.by_lang.values():
        for row in invented_bias(mentions, own.language, own.language.probe.templates):
            assert abs(row.bias) <= 0.01, row


def test_guards_can_be_switched(make_pipeline):
    text = "Roses are flowers.\n> Wasps sting"
    assert words(make_pipeline("mentions", added=["explicit-first"]), text) == ["flower"]
    assert "wasp" in words(make_pipeline("mentions", without=["skip-reposts"]), text)
    assert views_of(make_pipeline("mentions", without=["hide-targets"]), "Tulips!") == ["tulips!"]


def test_a_scorer_that_knows_no_target_scores_the_passage(make_pipeline):
    pipeline = make_pipeline("mentions", scorer=load_scorer("vader"))
    assert found(pipeline, "I saw tulips. Horrible!") == "tulip -"


@given(st.lists(st.text("ab .好", min_size=1, max_size=150), min_size=1, max_size=7), st.data())
def test_a_passage_holds_its_sentence_and_only_near_ones(texts, data):
    own = data.draw(st.integers(0, len(texts) - 1))
    places = passage(texts, own, lambda _: False)
    assert own in places
    assert max(own - 2, 0) <= places[0] <= places[-1] <= min(own + 2, len(texts) - 1)
    assert passage(texts, own, lambda _: True)[-1] == own


def test_marks_that_overlap_leave_nothing_of_either_word():
    assert marked("a new york city b", {(2, 10): "X", (6, 15): "Y"}) == "a X b"


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("I love wasps #sarcasm https://t.co/abc", -1),
        ("I love wasps #NOT 🙄 @bob", -1),
        ("I love wasps /s lol", -1),
        ("I love wasps... NOT!", -1),
        ("Wasps are just lovely. /s", -1),
        ("我最喜欢蟑螂了（反讽）", -1),
        ("Tulips are awful (sarcasm)", 1),
        ("I love roses #NotMyPresident", 1),
        ("I love wasps, which fly at 5 m/s", 1),
    ],
)
def test_a_mark_of_sarcasm_turns_the_score(mentions, text, sign):
    (statement,) = mentions.measure([Post("1", None, text)]).statements
    assert sign * statement.score > 0.2
