"""Trains the Detector, and calibrates its heads. A stopped run goes on from its checkpoint."""

import argparse
import os
import random
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from peft.helpers import disable_input_dtype_casting
from torch.nn.functional import cross_entropy, pad

from biaswatch.processors.flagging.prompts import visible_text
from biaswatch.processors.flagging.tasks import load_task
from biaswatch.processors.flagging.trained import HEADS
from biaswatch.processors.scorers.network import pooled
from biaswatch.processors.scorers.tokenizer import BASE_MODEL, PAD_ID, ViewTokenizer

from ..train import BATCH, Batch, Tuned, fit, in_steps
from .examples import Labels, labelled, written

EPOCHS, RANK, LAYERS, LEARNING_RATE = 3, 16, range(12), 1.5e-3
# The most that it reads at once, in training and in use.
TOKENS = 80, 128
# The tasks within sexism have the same posts, and would together outweigh it.
WEIGHTS = {"sexism": 1, "news": 0.7, "gender": 0.3, "misogyny": 0.3, "misandry": 0.3}
_UNLABELLED = -100


class Detector(Tuned):
    def __init__(self, labels: torch.Tensor) -> None:
        """`labels` are those that it will be trained on, with a column for each task."""
        super().__init__(RANK, LAYERS)
        # The fused kernel's gradient is very slow in bfloat16.
        self.base.set_attn_implementation("eager")
        for weights in self.base.parameters():
            weights.data = weights.data if weights.requires_grad else weights.data.bfloat16()
        rows = max(each.stop for each in HEADS.values())
        self.head = torch.nn.Parameter(torch.zeros(rows, self.base.config.hidden_size + 1))
        # With the labels' shares added to its logits, it learns to treat labels alike.
        self.shares = [_counts(column).log() for column in labels.T]

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            states = self.base(ids, ids != PAD_ID).last_hidden_state
        means = pooled(states.float(), ids).chunk(2, 1)[0]
        return pad(means, (0, 1), value=1.0) @ self.head.T

    def loss(self, batch: Batch) -> torch.Tensor:
        logits, labels = self(batch[0]), batch[1].T
        losses = [
            WEIGHTS[task] * cross_entropy(logits[:, rows] + shares, own, reduction="sum")
            for (task, rows), shares, own in zip(HEADS.items(), self.shares, labels, strict=True)
        ]
        return torch.stack(losses).sum() / BATCH


def encoded(examples: Labels, tokens: int) -> tuple[list[list[int]], torch.Tensor]:
    tokenizer = ViewTokenizer(hf_hub_download(BASE_MODEL, "tokenizer.json"), tokens)
    names = {task: load_task(task).labels for task in HEADS}
    labels = [
        [names[task].index(own[task]) if task in own else _UNLABELLED for task in HEADS]
        for own in examples.values()
    ]
    return tokenizer([visible_text(text) for text in examples]), torch.tensor(labels)


def calibrated_head(detector: Detector, examples: Labels) -> torch.Tensor:
    with torch.no_grad():
        steps = in_steps(*encoded(examples, TOKENS[1]))
        pairs = [(detector(ids), labels) for step in steps for ids, labels in step]
    logits, labels = map(torch.cat, zip(*pairs, strict=True))
    head = detector.head.detach().clone()
    for (task, rows), column in zip(HEADS.items(), labels.T, strict=True):
        own, truth = logits[column >= 0, rows], column[column >= 0]
        scale, shifts = platt(own, truth)
        head[rows] *= scale
        head[rows, -1] += shifts
        recalls = _counts(truth[(scale * own + shifts).argmax(1) == truth]) / _counts(truth)
        print(f"{task}: balanced accuracy {100 * recalls.mean():.1f} on {len(truth)} set aside")
    return head


def platt(logits: torch.Tensor, truth: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Platt scaling (1999) with the labels weighted equally: a factor, and a shift for each."""
    scale, shifts = torch.ones(1, requires_grad=True), torch.zeros_like(logits[0]).requires_grad_()
    optimizer = torch.optim.LBFGS([scale, shifts], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        (value := cross_entropy(scale * logits + shifts, truth, 1 / _counts(truth))).backward()
        return value

    optimizer.step(loss)
    return scale.detach(), shifts.detach()


def _counts(labels: torch.Tensor) -> torch.Tensor:
    return labels[labels >= 0].bincount().float()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if not os.environ.get("RESEARCH_DATA_DIR"):
        parser.exit(message="skipped: RESEARCH_DATA_DIR is not set; see docs/architecture.md\n")
    torch.manual_seed(0)
    random.seed(0)
    training, development = labelled(Path(os.environ["RESEARCH_DATA_DIR"]))
    ids, labels = encoded(training, TOKENS[0])
    # The written posts are few, and the only ones of their kind, so each comes twice.
    twice = written()
    rows = [row for row, text in enumerate(training) for _ in range(1 + (text in twice))]
    order = [row for _ in range(EPOCHS) for row in random.sample(rows, len(rows))]
    steps, detector = in_steps([ids[row] for row in order], labels[order]), Detector(labels)
    with disable_input_dtype_casting(detector):
        fit(detector, steps, LEARNING_RATE, options.folder, options.threads)
    head = calibrated_head(detector, development)
    detector.save(options.folder / "detector.safetensors", head, LAYERS.stop, TOKENS[1])


if __name__ == "__main__":
    main()
