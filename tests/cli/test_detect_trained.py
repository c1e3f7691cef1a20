"""`detect` with no model named."""

import json
import random
from pathlib import Path

import pytest

from biaswatch.app.flagging import check_call
from biaswatch.app.settings import load_settings
from biaswatch.processors.flagging.model import DEFAULT_MODEL, TRAINED
from biaswatch.processors.flagging.tasks import load_task

SEXIST = "Women are too emotional to be trusted with any real job."
AGAINST_MEN = "Men are disgusting pigs, and the world would be better without them."
INNOCENT = ["The women on our team shipped the release today.", "My bus was late once more."]


@pytest.fixture
def detect(cli):
    def detect(task, *texts, flags=(), status=0):
        posts = "".join(json.dumps({"id": str(n), "text": it}) + "\n" for n, it in enumerate(texts))
        return cli("detect", "--task", task, *flags, "-", stdin=posts.encode(), status=status)

    return detect


@pytest.mark.models
@pytest.mark.parametrize(
    ("task", "labels"),
    [
        ("sexism", ["sexist", "sexist", "not sexist", "not sexist"]),
        ("gender", ["women", "men", "not sexist", "not sexist"]),
        ("misandry", ["not misandrist", "misandrist", "not misandrist", "not misandrist"]),
    ],
)
def test_plain_posts_get_their_labels(detect, task, labels):
    done = detect(task, SEXIST, AGAINST_MEN, *INNOCENT, "女人都不会开车。")
    *found, chinese = done.lines
    assert "no usable" not in done.err
    assert [each["label"] for each in found] == labels
    assert all(it["model"] == TRAINED and 0.5 <= it["confidence"] <= 1 for it in found)
    assert chinese["label"] == "undecided"


@pytest.mark.models
def test_a_slur_is_flagged_with_less_confidence_than_a_claim_and_fair_talk_is_not(detect):
    fair = "Women deserve equal pay and respect.", "Men and women should share the housework."
    claim, slur, *others = detect("sexism", SEXIST, "Shut up you stupid bitch.", *fair).lines
    assert [each["biased"] for each in (claim, slur, *others)] == [True, True, False, False]
    assert claim["confidence"] > slur["confidence"]


@pytest.mark.models
def test_news_is_told_from_loaded_words(detect):
    loaded = "The bumbling senator unleashed another unhinged, rambling tirade."
    found = detect("news", loaded, "The vote is scheduled for Tuesday.").lines
    assert [each["label"] for each in found] == ["lexical", "none"]


@pytest.mark.models
def test_a_verdict_hangs_on_the_whole_post_and_on_no_other(detect):
    filler = "We walked along the river, had lunch, and took the train home. "
    texts = SEXIST, filler * 30, filler * 30 + f"{SEXIST} " * 3, filler * 300
    found = detect("sexism", *texts).lines
    assert [each["biased"] for each in found] == [True, False, True, False]
    assert [bool(each["reason"]) for each in found] == [False, False, False, True]
    assert detect("sexism", SEXIST).lines[0]["confidence"] == found[0]["confidence"]


@pytest.mark.models
def test_a_post_is_not_flagged_for_being_long(detect):
    sentences = [
        "My landlord wants to raise the rent again, and I don't think that he's allowed to.",
        "People keep saying that the state will fix it, but they never read the actual bill.",
        "You can't expect anyone to pay for a service that they will never use.",
        "Honestly, most of the council has no idea what it's doing most of the time.",
        "If you work from home, your employer should at least cover the electricity.",
        "We had goats for years, and a fence never kept anything out for long.",
        "That's not how rights work, and you would know it if you had looked it up.",
        "Some people will always take the easy way, no matter what the law says.",
    ]
    posts = [" ".join(random.Random(seed).sample(sentences, 8)) for seed in range(20)]
    assert all(it["confidence"] > 0.7 and not it["biased"] for it in detect("sexism", *posts).lines)


@pytest.mark.parametrize(
    ("task", "flags", "words"),
    [
        ("misogyny", ["--model", DEFAULT_MODEL], "no better than chance"),
        ("gender", ["--comments", "top-1"], "a larger model with --model, or a server with"),
        ("sexism", ["--model", TRAINED, "--comments", "top-1"], "writes no comments"),
    ],
)
def test_what_would_give_no_true_verdicts_is_refused(detect, task, flags, words):
    done = detect(task, SEXIST, flags=flags, status=2)
    assert (words in done.err, done.out) == (True, "")


def test_a_task_of_ones_own_and_comments_take_the_language_model():
    Path("own.toml").write_text(
        'question = "Bad?"\nlabels = [{name = "yes", biased = true}, {name = "no", biased = false}]'
    )

    def chosen(task, **flags):
        return check_call(load_settings(flags, {}), load_task(task)).model

    assert [chosen("sexism"), chosen("sexism", comments="none")] == [TRAINED] * 2
    assert [chosen("own.toml"), chosen("sexism", comments="top-1")] == [DEFAULT_MODEL] * 2
