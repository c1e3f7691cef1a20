"""Trains the Detector, and calibrates its heads. A stopped run goes on from its checkpoint."""

import argparse
import os
import random
from itertools import chain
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
# The most that it reads at once, in training and in use. Few posts of the training sets reach the
# first, and on passages longer than those its verdicts are wild.
TOKENS = 80, 64
# The tasks within sexism have the same posts, and would together outweigh it.
WEIGHTS = {"sexism": 1, "news": 0.7, "gender": 0.3, "misogyny": 0.3, "misandry": 0.3}
# The log odds of a typical sexist post's soft label, and their standard deviation.
_TYPICAL, _SPREAD = 1.7, 2.5


class Detector(Tuned):
    def __init__(self) -> None:
        super().__init__(RANK, LAYERS)
        # The fused kernel's gradient is very slow in bfloat16.
        self.base.set_attn_implementation("eager")
        for weights in self.base.parameters():
            weights.data = weights.data if weights.requires_grad else weights.data.bfloat16()
        rows = max(each.stop for each in HEADS.values())
        self.head = torch.nn.Parameter(torch.zeros(rows, self.base.config.hidden_size + 1))
        # With the labels' shares added to its logits, it learns to treat labels alike.
        self.shares = torch.zeros(rows)

    def means(self, ids: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16):
            states = self.base(ids, ids != PAD_ID).last_hidden_state
        return pad(pooled(states.float(), ids).chunk(2, 1)[0], (0, 1), value=1.0)

    @torch.no_grad()
    def all_means(self, ids: list[list[int]]) -> torch.Tensor:
        means = torch.empty(len(ids), self.head.shape[1])
        for some, rows in chain(*in_steps(ids, torch.arange(len(ids)))):
            means[rows] = self.means(some)
        return means

    def loss(self, batch: Batch) -> torch.Tensor:
        logits, labels = self.means(batch[0]) @ self.head.T + self.shares, batch[1]
        losses = [
            WEIGHTS[task] * cross_entropy(logits[:, rows], labels[:, rows], reduction="sum")
            for task, rows in HEADS.items()
        ]
        return torch.stack(losses).sum() / BATCH


def encoded(examples: Labels, tokens: int) -> tuple[list[list[int]], torch.Tensor]:
    """Token ids, and a column of ones and zeros for each row of the head."""
    tokenizer = ViewTokenizer(hf_hub_download(BASE_MODEL, "tokenizer.json"), tokens)
    columns = [(task, label) for task in HEADS for label in load_task(task).labels]
    labels = [[own.get(task) == label for task, label in columns] for own in examples.values()]
    return tokenizer([visible_text(text) for text in examples]), torch.tensor(labels).float()


def soften(labels: torch.Tensor, means: torch.Tensor) -> None:
    """Lowers a sexist post's label the nearer the untrained encoder puts it to the innocent ones.

    A post that merely holds a slur lies near them, and a claim about a gender does not. EDOS calls
    both sexist, and BeyondGender mostly the second. Hard labels teach little but the slurs.
    """
    sexist, innocent = labels[:, HEADS["sexism"]].T.bool()
    men = labels[:, HEADS["gender"]][:, load_task("gender").labels.index("men")].bool()
    # Posts against men are few, and count as much as all the rest.
    centre = (means[sexist & men].mean(0) + means[sexist & ~men].mean(0)) / 2
    along = means[sexist] @ (centre - means[innocent].mean(0))
    share = (_TYPICAL + _SPREAD * (along - along.mean()) / along.std()).sigmoid()
    labels[sexist, HEADS["sexism"]] = torch.stack([share, 1 - share], 1)


def calibrated_head(detector: Detector, examples: Labels) -> torch.Tensor:
    ids, labels = encoded(examples, TOKENS[1])
    head = detector.head.detach().clone()
    logits = detector.all_means(ids) @ head.T
    for task, rows in HEADS.items():
        known = labels[:, rows].any(1)
        own, truth = logits[known, rows], labels[known, rows].argmax(1)
        scale, shifts = platt(own, truth)
        head[rows] *= scale
        head[rows, -1] += shifts
        recalls = truth[(scale * own + shifts).argmax(1) == truth].bincount() / truth.bincount()
        print(f"{task}: balanced accuracy {100 * recalls.mean():.1f} on {len(truth)} set aside")
    return head


def platt(logits: torch.Tensor, truth: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Platt scaling (1999) with the labels weighted equally: a factor, and a shift for each."""
    scale, shifts = torch.ones(1, requires_grad=True), torch.zeros_like(logits[0]).requires_grad_()
    optimizer = torch.optim.LBFGS([scale, shifts], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        (value := cross_entropy(scale * logits + shifts, truth, 1 / truth.bincount())).backward()
        return value

    optimizer.step(loss)
    return scale.detach(), shifts.detach()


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
    twice, detector = written(), Detector()
    rows = [row for row, text in enumerate(training) for _ in range(1 + (text in twice))]
    order = [row for _ in range(EPOCHS) for row in random.sample(rows, len(rows))]
    with disable_input_dtype_casting(detector):
        soften(labels, detector.all_means(ids))
        detector.shares = labels.sum(0).log()
        steps = in_steps([ids[row] for row in order], labels[order])
        fit(detector, steps, LEARNING_RATE, options.folder, options.threads)
    head = calibrated_head(detector, development)
    detector.save(options.folder / "detector.safetensors", head, LAYERS.stop, TOKENS[1])


if __name__ == "__main__":
    main()
