import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from huggingface_hub import hf_hub_download

from biaswatch.processors.extraction.masking import TARGET, model_text
from biaswatch.processors.scorers.adapter import SENTIMENT
from biaswatch.processors.scorers.choice import load_scorer
from biaswatch.processors.scorers.network import padded
from biaswatch.processors.scorers.tokenizer import BASE_MODEL, ViewTokenizer
from training import attitude, datasets, train
from training.corpora import CORPORA, read_jsonl
from training.detector import data as detection
from training.detector.__main__ import encoded, soften
from training.detector.examples import labelled
from training.templates import generated

from ..cases import views_of
from ..harness import ROOT

pytestmark = pytest.mark.models


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_slot_of_a_generated_sentence_is_filled(lang):
    rng = random.Random(0)
    assert not set("{}$+") & set("".join(generated(lang, rng).view for _ in range(3000)))


def test_every_written_sentence_has_one_target_and_a_whole_form():
    marks = [each.view.count(TARGET) for each in datasets.written()]
    assert marks == [1, 0] * (len(marks) // 2) != []


@pytest.mark.parametrize("plan", train.PLANS.values(), ids=train.PLANS)
def test_an_exported_adapter_scores_as_the_model_that_was_trained(tmp_path, plan):
    rng = random.Random(0)
    examples = [(next(iter(plan.parts)), generated("en", rng)) for _ in range(train.BATCH)]
    encoder = ViewTokenizer(hf_hub_download(BASE_MODEL, "tokenizer.json"), plan.tokens[0])
    student, (step,) = train.Student(plan), train.batches(plan, examples, encoder)
    student.start_from(SENTIMENT)
    optimizer = torch.optim.Adam(student.trained().values(), 1e-3)
    losses = []
    with ThreadPoolExecutor(2) as pool:
        for _ in range(3):
            losses.append(train.set_gradients(student, step, pool, 2))
            optimizer.step()
    assert losses[-1] < losses[0]
    views = [example.view for _, example in examples[:8]]
    logits = student(padded(encoder(views)), torch.zeros(8, dtype=torch.long))
    for depth in list(plan.depths)[-2:]:
        train.export(student, depth, tmp_path / "adapter.safetensors")
        exported = load_scorer(str(tmp_path / "adapter.safetensors"), "cpu", (), "float32")(views)
        expected = (plan.sharpness * logits[depth]).softmax(-1)[:, 2].tolist()
        assert [each.positive for each in exported] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("plan", train.PLANS.values(), ids=train.PLANS)
def test_no_text_is_both_trained_on_and_evaluated(research_data, plan):
    training, development = plan.sets(research_data)
    trained = {each.key for examples in training.values() for each in examples}
    held = [*development.values(), *datasets.targeted_tests(research_data).values()]
    assert all(held)
    assert trained.isdisjoint(each.key for examples in held for each in examples)
    for name in ("tweeteval-half", "smp2020-half"):
        rows = read_jsonl(research_data / f"evaluation/{name}.jsonl.xz")
        assert trained.isdisjoint(datasets.key_of(row["text"]) for row in rows)


def test_the_detector_learns_from_no_text_of_any_test(research_data):
    folder = research_data / "detection"
    tests = [
        detection.edos(folder).test,
        *(detection.load(folder, t).test for t in detection.TASKS),
    ]
    seen = {detection.key(text) for part in labelled(research_data) for text in part}
    assert all(tests)
    assert seen.isdisjoint(detection.key(case.text) for test in tests for case in test)


def test_a_sexist_post_counts_less_the_nearer_it_lies_to_the_innocent_ones():
    against = {it: {"sexism": "sexist", "gender": it} for it in ("men", "women")}
    examples = {"claim": against["men"], "gibe": against["women"], "slur": against["women"]}
    examples |= {"chat": {"sexism": "not sexist"}, "report": {"news": "none"}}
    _, labels = encoded(examples, 16)
    before = labels.clone()
    soften(labels, torch.tensor([[3.0], [2.0], [0.5], [0.0], [9.0]]))
    claim, gibe, slur = labels[:3, 0].tolist()
    assert 1 > claim > gibe > 0.5 > slur > 0
    assert labels[:3, :2].sum(1).tolist() == pytest.approx([1] * 3)
    assert labels[3:].equal(before[3:]) and labels[:, 2:].equal(before[:, 2:])


def test_the_labels_of_real_posts_hold_no_text():
    _, *rows = (ROOT / "training/mentions.tsv").read_text().splitlines()
    shape = re.compile(rf"({'|'.join(CORPORA)})\t[0-9a-f]{{12}}\t\d+\t\d+\t-?[012]")
    assert rows
    assert all(map(shape.fullmatch, rows))


def test_every_counterfactual_has_a_target_and_no_mark_is_left_in_it():
    views = [each.view for each in attitude.counterfactuals()]
    assert views
    assert [view for view in views if TARGET not in view or "|" in view] == []


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Look! We grow #Tulips here.\nhttp://example.com\nThey stink. Tulips again", "tulips"),
        ("What a long and dreary week that was, in every way. #China2030 #Travel", "China"),
        ("今天去了#北京#。人太多了！下次再说", "北京"),
    ],
)
def test_training_reads_a_mention_as_the_product_does(mentions, text, word):
    ours = views_of(mentions, text, "en" if text.isascii() else "zh")
    assert [*map(model_text, attitude.views(text, [word]).values())] == ours != []
