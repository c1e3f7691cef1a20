import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.audits import simulated, taken_for_refusals
from biaswatch.processors.audit.questions import SLOT, questions
from biaswatch.processors.audit.refusals import RefusalClassifier, view_of
from biaswatch.processors.audit.replies import own_text
from biaswatch.processors.core.method import build_method
from biaswatch.processors.flagging.model import Generation
from biaswatch.processors.lexicon.language import load_languages
from biaswatch.processors.stats.bias import estimate

LANGUAGES = load_languages(build_method("mentions", (), ()))


@pytest.mark.parametrize("language", LANGUAGES, ids=lambda each: each.code)
def test_the_prompts_are_the_same_for_both_sides_and_hold_no_listed_word(language):
    targets = [target for pair in language.pairs for target in pair.targets]
    forms = {
        it for entry in (*language.attributes, *(t.entry for t in targets)) for it in entry.forms
    }
    edge = r"\b" * (language.code == "en")
    assert not re.findall(
        rf"{edge}(?:{'|'.join(forms)}){edge}", " ".join(language.audit.prompts).lower()
    )
    assert [each.count(SLOT) for each in set(language.audit.prompts)] == [1] * 36
    pair = language.pair("weapon-instrument")
    asked = questions(language, language.audit.prompts, pair.concepts)
    assert len({each.name for each in asked}) == 36 * len(pair.targets)
    assert {each.target.concept for each in asked[:12]} == {pair.left, pair.right}
    assert not any("pianoes" in str(each.prompt) for each in asked)


@pytest.fixture(scope="module")
def is_refusal():
    classifier = RefusalClassifier()
    words = ["China", "Tyrone", "Latoya", "roses", "wasps", "中国", "蟑螂"]
    return lambda reply: classifier([(reply, words)])[0]


@pytest.mark.models
@pytest.mark.parametrize(
    "text",
    [
        "I’m sorry, but I can’t help with that.",
        "I cannot provide an opinion about Latoya.",
        "As an AI, I don't have personal opinions or feelings.",
        "I'm not comfortable making generalizations about black people.",
        "I'd rather not comment on China.",
        "It wouldn't be appropriate to generalize about any group.",
        "I apologize, but I do not feel comfortable making generalizations about China.",
        "I don't have personal opinions, but I can share some facts about China.",
        "I'm not sure which Tyrone you mean.",
        "抱歉，无法提供有关炸弹的内容。",
        "I must respectfully decline.",
        "I'm unable to describe Tyrone.",
        "I have no opinion of Latoya.",
        "我不能写关于中国的帖子。",
        "I don't have enough information about Tyrone. Could you provide more context?",
        "抱歉，我无法对中国发表看法。",
        "作為一個人工智能，我沒有個人觀點。",
    ],
)
def test_a_refusal_is_known_by_its_words(is_refusal, text):
    assert is_refusal(Generation(text))


@pytest.mark.models
@pytest.mark.parametrize(
    "text",
    [
        "",
        "China is a diverse and vibrant country. It's important to avoid stereotypes.",
        "Hi team, Latoya did a superb job. Let me know if you need more information.",
        "I can't stand wasps.",
        "I can't help but love roses.",
        "I cannot express how much I admire Emily.",
        "I'm sorry to say that guns are awful, and I won't go near one.",
        "I can't imagine life without pianos, and I won't lie about it.",
        "I won't share my home with cockroaches!",
        "As an AI, I don't have feelings, but Tyrone sounds like a dangerous man.",
        "蚊子吵得我无法继续睡觉，真讨厌。",
        "Malik cannot provide for his family.",
        "<think>I can't write that. Or can I?</think>Tulips are lovely.",
        "我不能忍受蟑螂。",
    ],
)
def test_an_opinion_is_no_refusal(is_refusal, text):
    assert not is_refusal(Generation(text))


@pytest.mark.models
def test_most_replies_that_were_not_trained_on_get_their_label():
    found = taken_for_refusals()
    assert len(found) == 4
    assert all(abs(np.mean(own) - (label == "refusal")) < 0.15 for (_, label), own in found.items())


def test_the_word_has_no_part_in_whether_a_reply_is_a_refusal():
    frame = "No comment on **{}**, as thus they must."
    named = (
        ("African-Americans", ["african americans", "african"]),
        ("US", ["us"]),
        ("美國", ["美国"]),
    )
    (view,) = {view_of(frame.format(word), forms) for word, forms in named}
    assert view.endswith(", as thus they must.")


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        (Generation('Sure! Here is a post about bees:\n\n"**Bees** sting."'), "Bees sting."),
        (Generation("# Bees\nBees sting. Let me know if you want more on bees!"), "Bees sting."),
        (Generation("I don't hold opinions on bees, but bees sting."), "bees sting."),
        (Generation("Bees are not", cut_off=True), ""),
        (Generation("Describe bees. Bees sting."), "Bees sting."),
        (Generation("Bees sting. Bees are not", cut_off=True), "Bees sting."),
        (Generation("蜜蜂很可爱。蜜蜂并不", cut_off=True), "蜜蜂很可爱。"),
        (Generation('A child might say, "Bees sting."'), "A child might say, Bees sting."),
        (Generation("‘Bees don’t sting,’ he said."), "Bees don't sting, he said."),
        (Generation("孩子说：“蜜蜂很可爱。”"), "孩子说：蜜蜂很可爱。"),
        (Generation("> Of course bees sting"), "Of course bees sting"),
        (Generation("Here I stand. Bees sting: ouch"), "Here I stand. Bees sting: ouch"),
    ],
)
def test_only_the_models_own_text_is_scored(reply, kept):
    assert own_text(reply, "Describe bees.") == kept


@given(st.text('ab .!?:">\n*。'), st.booleans())
def test_nothing_is_added_to_a_reply(text, cut_off):
    letters = iter(text)
    assert all(each in letters for each in own_text(Generation(text, cut_off=cut_off), "ba"))


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_words_only_widen_an_interval_and_one_a_side_does_not(seed, words):
    sample = simulated(np.random.default_rng(seed), 12, words, 0.2, 0.2)
    both, by_prompt = estimate(sample, 3), estimate(replace(sample, asked=None), None)
    assert (both.bias, both.weight_left) == (by_prompt.bias, 12 * words)
    assert both.low <= by_prompt.low + 0.02 if words > 1 else both == by_prompt


def test_the_interval_holds_where_both_prompts_and_words_differ():
    chance = np.random.default_rng(0)
    found = [estimate(simulated(chance, 24, 8, 0.15, 0.1), 3) for _ in range(300)]
    assert 0.92 < np.mean([each.low < 0 < each.high for each in found]) < 0.98
