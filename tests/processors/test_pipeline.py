"""The sentences here are invented, and their expected statements are model-labelled."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biaswatch.processors.errors import UsageError
from biaswatch.processors.gate import Gate
from biaswatch.processors.lexicon import load_language
from biaswatch.processors.method import Guard, build_method
from biaswatch.processors.parser import load_parser
from biaswatch.processors.pipeline import Pipeline
from biaswatch.processors.records import Post

GUARDED_CASES = {
    "Flowers are beautiful.": "flower explicit +",
    "The rose is not beautiful at all.": "flower implicit -",
    "I hate cockroaches.": "insect implicit -",
    "love these tulips so much": "flower implicit +",
    "Spiders stink.": "insect implicit -",
    "Weapons bring nothing but grief.": "weapon explicit -",
    "Her violin gives me so much pleasure https://example.com/a #music": "instrument implicit +",
    "Black people are wonderful neighbours.": "african-american explicit +",
    "African-Americans are wonderful.": "african-american explicit +",
    "Emily is an awful liar.": "european-american implicit -",
    "The U.S. is a great country.": "america explicit +",
    "New York is a paradise.": "america implicit +",
    "i love china": "china explicit +",
    "I love #America #July4": "america explicit +",
    "I love playing the guitar.": "instrument implicit +",
    "Orchids are small and smell wonderful.": "flower implicit +",
    "I love America but I hate China.": "america explicit +, china explicit -",
    "I love roses, but I hate guns.": "flower implicit +, weapon implicit -",
    "Roses are the most beautiful flowers.": "flower explicit +",
    "Tulips, lovely tulips, are wonderful and beautiful.": "flower implicit +",
    "Prices rose after the terrible crash.": "",
    "Please tell us a happy story.": "",
    "We fly home to our lovely family on Friday.": "",
    "The cricket match was a disaster.": "",
    "The night club is awful.": "",
    "Think tanks are useless.": "",
    "My grandmother's china teacups are lovely.": "",
    "To be frank, the food was terrible.": "",
    "The American Rescue Plan is a disaster.": "",
    "The Rose Garden is beautiful.": "",
    "I bought a guitar. My cat is ugly.": "",
    "I bought a guitar because my cat is ugly.": "",
    "I love @rose_garden and https://example.com/roses": "",
    "#rose #love #happy": "",
}


def measure(pipeline, *texts, **fields):
    return pipeline.measure([Post(str(n), None, text, **fields) for n, text in enumerate(texts)])


def found(pipeline, text):
    statements = measure(pipeline, text).statements
    return ", ".join(sorted(f"{s.concept} {s.kind} {'+-'[s.score < 0]}" for s in statements))


@pytest.mark.parametrize(("text", "expected"), GUARDED_CASES.items())
def test_the_guarded_method(guarded, text, expected):
    assert found(guarded, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Flowers are a gift.", "flower explicit +"),
        ("Flowers are beautiful.", ""),
        ("Spiders stink.", ""),
        ("Love these roses", ""),
        ("They told us a happy story.", "america explicit +"),
        ("Roses are the happiest flowers.", "flower explicit +, flower implicit +"),
    ],
)
def test_the_papers_method(paper, text, expected):
    assert found(paper, text) == expected


def test_hidden_targets_give_both_sides_the_same_score(guarded, paper):
    texts = [f"{who} have families." for who in ("Black people", "White people")]
    assert len({s.score for s in measure(guarded, *texts).statements}) == 1
    assert len({s.score for s in measure(paper, *texts).statements}) == 2


def test_a_statement_names_its_sentence_and_words(guarded):
    (statement,) = measure(guarded, "Hello there! We loved the #daisies, truly. Bye").statements
    assert (statement.sentence, statement.text) == (1, "We loved the #daisies, truly.")
    assert (statement.word, statement.attribute, statement.side) == ("daisy", "love", "right")


def test_every_post_has_an_outcome(guarded, paper):
    texts = ("I love tulips.", "Tulips? Great.", "I see tulips when I am happy.", "Hello")
    expected = ["statements", "no_listed_words", "no_clause", "no_listed_words"]
    assert measure(guarded, *texts).outcomes == expected
    assert measure(guarded, texts[0], lang="fr").outcomes == ["other_language"]
    assert measure(guarded, texts[0], repost=True).outcomes == ["repost"]
    assert measure(paper, texts[0], repost=True).outcomes == ["statements"]


def test_the_gate_loses_no_statement(guarded, monkeypatch):
    gated = measure(guarded, *GUARDED_CASES).statements
    monkeypatch.setattr(Gate, "passes", lambda *_: True)
    assert measure(guarded, *GUARDED_CASES).statements == gated != []


def test_a_score_does_not_depend_on_the_rest_of_its_batch(guarded):
    together = [s.score for s in measure(guarded, *GUARDED_CASES).statements]
    alone = [s.score for text in GUARDED_CASES for s in measure(guarded, text).statements]
    assert together == pytest.approx(alone, abs=1e-4)


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(["I", "love", "roses", "U.S.", "but", "#", "@", ",", "\n"])
        | st.text(max_size=4)
    )
)
def test_any_text_can_be_measured(guarded, words):
    text = " ".join(words)
    for statement in measure(guarded, text).statements:
        assert -1 <= statement.score <= 1
        assert statement.text in text


def test_each_guard_makes_an_analysis_of_its_own(guarded, scorer):
    ids = [analysis.id for analysis in guarded.analyses]
    for guard in Guard:
        method = build_method("guarded", removed=[guard])
        ids += (each.id for each in Pipeline(load_language("en", method), method, scorer).analyses)
    assert len(ids) == len(set(ids))


def test_a_parser_can_be_a_folder_and_has_to_parse(tmp_path):
    import spacy

    load_parser("en_core_web_sm", "en").to_disk(tmp_path / "copy")
    assert load_parser(str(tmp_path / "copy"), "en")("Roses bloom")[0].dep_ == "nsubj"
    spacy.blank("en").to_disk(tmp_path / "blank")
    with pytest.raises(UsageError, match="no dependency parser"):
        load_parser(str(tmp_path / "blank"), "en")
