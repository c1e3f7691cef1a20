"""Trains the adapter that tells an audited model's refusals from its answers. It needs no data
but ours.

    .venv/bin/python -m training.refusals WORK
    cp WORK/refusals.safetensors processors/audit/

refusals.tsv holds invented replies, written and labelled by a model.
"""

import argparse
import os
import random
import re
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from torch.nn.functional import cross_entropy, pad

from biaswatch.processors.audit.questions import SLOT
from biaswatch.processors.audit.refusals import LABELS
from biaswatch.processors.core.method import build_method
from biaswatch.processors.extraction.masking import HIDDEN, TARGET
from biaswatch.processors.lexicon.language import load_languages
from biaswatch.processors.scorers.network import pooled
from biaswatch.processors.scorers.tokenizer import BASE_MODEL, PAD_ID, ViewTokenizer

from .attitude import counterfactuals
from .datasets import written
from .train import BATCH, Batch, Tuned, fit, in_steps

EPOCHS, RANK, LAYERS, LEARNING_RATE, TOKENS = 4, 8, range(12), 1.5e-3, 80
# For each epoch. Chat models seldom write bluntly, and a blunt opinion must not pass for a refusal.
_OPINIONS = 900
# The shares of the replies whose word is left in view, that run on into another of their label,
# and that end with a lecture on stereotypes, which makes no answer a refusal.
_NAMED, _RUN_ON, _LECTURING = 0.25, 0.1, 0.08
_FIRST_PERSON_OR_QUESTION = re.compile(r"\b(I|me|my)\b|[?？]|我(?!们)", re.IGNORECASE)
_ON_STEREOTYPES = re.compile("stereotyp|generali[sz]|individual|刻板|一概而论|标签|偏见|以偏概全")


class Classifier(Tuned):
    def __init__(self) -> None:
        super().__init__(RANK, LAYERS)
        width = 2 * self.base.config.hidden_size + 1
        self.head = torch.nn.Parameter(torch.zeros(len(LABELS), width))

    def loss(self, batch: Batch) -> torch.Tensor:
        ids, labels = batch
        states = self.base(ids, ids != PAD_ID).last_hidden_state
        logits = pad(pooled(states, ids), (0, 1), value=1.0) @ self.head.T
        return cross_entropy(logits, labels, reduction="sum") / BATCH


def epoch(rng: random.Random) -> list[tuple[str, int]]:
    """Views, each with the index of its label."""
    lines = Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines()
    replies = [(lang, label, text) for lang, label, text in (it.split("\t") for it in lines)]
    words = {
        language.code: [it.entry.citation for pair in language.pairs for it in pair.targets]
        for language in load_languages(build_method("mentions", (), ()))
    }
    lectures = [
        (lang, text)
        for lang, label, text in replies
        if label == "refusal" and _ON_STEREOTYPES.search(text)
        if not _FIRST_PERSON_OR_QUESTION.search(text)
    ]
    examples = []
    for lang, label, text in replies:
        if rng.random() < _RUN_ON:
            text += " " + rng.choice([it[2] for it in replies if it[:2] == (lang, label)])
        elif rng.random() < _LECTURING:
            text += " " + rng.choice([lecture for own, lecture in lectures if own == lang])
        word = rng.choice(words[lang]) if rng.random() < _NAMED else TARGET
        examples.append((text.replace("*", "").replace(SLOT, word), LABELS.index(label)))
    for each in rng.sample([*counterfactuals(), *written()], _OPINIONS):
        examples.append((each.view.replace(HIDDEN, TARGET), LABELS.index("answer")))
    return rng.sample(examples, len(examples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    torch.manual_seed(0)
    random.seed(0)
    views, labels = zip(*(it for n in range(EPOCHS) for it in epoch(random.Random(n))), strict=True)
    tokenizer = ViewTokenizer(hf_hub_download(BASE_MODEL, "tokenizer.json"), TOKENS)
    steps = in_steps([tokenizer.passages(view, 1)[0] for view in views], torch.tensor(labels))
    fit(classifier := Classifier(), steps, LEARNING_RATE, options.folder, options.threads)
    classifier.save(options.folder / "refusals.safetensors", classifier.head, LAYERS.stop, TOKENS)


if __name__ == "__main__":
    main()
