"""Trains an adapter of the default scorer. A run that is stopped goes on from its last checkpoint.

RESEARCH_DATA_DIR=DIR .venv/bin/python -m training.train attitude|sentiment WORK_FOLDER
"""

import argparse
import json
import os
import random
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import peft
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file

from biaswatch.processors.scorers.hub import quiet_transformers
from biaswatch.processors.scorers.network import padded, pooled
from biaswatch.processors.scorers.tokenizer import BASE_MODEL, PAD_ID, ViewTokenizer

from . import attitude, datasets, mixture
from .datasets import Example
from .mixture import Part, Sets

BATCH = 64

# Token ids, and then what the loss needs.
Batch = tuple[torch.Tensor, ...]


@dataclass(frozen=True)
class Plan:
    """How one adapter is trained."""

    sets: Callable[[Path], tuple[Sets, ...]]
    mixture: Callable[[Sets, int, random.Random], list[tuple[str, Example]]]
    parts: dict[str, Part]
    examples: int
    rank: int
    first_tuned_layer: int
    # A head is trained at each depth, with this weight in the loss, so that depths can be compared.
    depths: dict[int, float]
    # The most that it reads of a text, in training and in use.
    tokens: tuple[int, int]
    learning_rate: float
    # The logits are multiplied by this on export. A classifier's doubt pulls every concept's mean
    # toward the middle, and this undoes a part of that.
    sharpness: float = 1


PLANS = {
    "attitude": Plan(
        *(attitude.training_and_development, attitude.mixture, attitude.PARTS),
        examples=240_000,
        rank=32,
        first_tuned_layer=2,
        depths={6: 0.2, 8: 1.0},
        tokens=(64, 64),
        learning_rate=1.5e-3,
        sharpness=1.5,
    ),
    "sentiment": Plan(
        *(datasets.training_and_development, mixture.mixture, mixture.PARTS),
        examples=150_000,
        rank=16,
        first_tuned_layer=3,
        depths={6: 0.1, 9: 0.25, 12: 1.0},
        tokens=(80, 128),
        learning_rate=1.5e-3,
    ),
}


class Tuned(torch.nn.Module):
    """The base model with LoRA's matrices. A subclass adds heads and a loss."""

    def __init__(self, rank: int, layers: range) -> None:
        super().__init__()
        with quiet_transformers():
            self.base = transformers.AutoModel.from_pretrained(
                BASE_MODEL,
                num_hidden_layers=layers.stop,
                add_pooling_layer=False,
                hidden_dropout_prob=0,
                attention_probs_dropout_prob=0,
            )
        tuned = rf"encoder\.layer\.({'|'.join(map(str, layers))})\..*(query|key|value|dense)"
        config = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=tuned)
        peft.inject_adapter_in_model(config, self.base)

    def loss(self, batch: Batch) -> torch.Tensor:
        raise NotImplementedError

    def trained(self) -> dict[str, torch.nn.Parameter]:
        return {name: value for name, value in self.named_parameters() if value.requires_grad}

    @torch.no_grad()
    def start_from(self, adapter: Path) -> None:
        """Takes over an adapter's layers. One of a lower rank fills a corner of each."""
        given = load_file(adapter)
        for name, value in self.trained().items():
            if (start := given.get(_stored_name(name))) is not None:
                value[: len(start), : start.shape[1]] = start

    def save(self, path: Path, head: torch.Tensor, depth: int, tokens: int) -> None:
        tensors = {"head": head}
        for name, value in self.trained().items():
            if name.startswith("base.") and int(name.split(".")[3]) < depth:
                tensors[_stored_name(name)] = value
        about = {"base": BASE_MODEL, "revision": self.base.config._commit_hash}
        about |= {"depth": str(depth), "tokens": str(tokens)}
        save_file({k: t.detach().half().contiguous() for k, t in tensors.items()}, path, about)


class Student(Tuned):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.rank, range(plan.first_tuned_layer, max(plan.depths)))
        self.plan = plan
        width = 2 * self.base.config.hidden_size
        # Row 0 is the shared head. The others are added to it for their own part, in training only.
        self.heads = torch.nn.ParameterDict(
            {str(depth): torch.zeros(1 + len(plan.parts), 3, width + 1) for depth in plan.depths}
        )

    def forward(self, ids: torch.Tensor, parts: torch.Tensor) -> dict[int, torch.Tensor]:
        states = [self.base.embeddings(ids)]
        for layer in self.base.encoder.layer:
            states.append(layer(states[-1], (ids != PAD_ID)[:, None, None, :]))
        own = torch.tensor([0.5 * part.own_head for part in self.plan.parts.values()])
        logits = {}
        for depth in self.plan.depths:
            heads = self.heads[str(depth)]
            head = heads[0] + own[parts, None, None] * heads[1 + parts]
            features = torch.nn.functional.pad(pooled(states[depth], ids), (0, 1), value=1.0)
            logits[depth] = (head @ features[..., None])[..., 0]
        return logits

    def loss(self, batch: Batch) -> torch.Tensor:
        ids, parts, labels = batch
        # With each part's class shares added to its logits, it learns to treat classes alike.
        shares = torch.tensor([part.balance for part in self.plan.parts.values()])
        shares = shares.clamp(min=1e-9).log()[parts]
        losses = [
            self.plan.depths[depth]
            * torch.nn.functional.cross_entropy(logits + shares, labels, reduction="sum")
            for depth, logits in self(ids, parts).items()
        ]
        return torch.stack(losses).sum() / BATCH


def _stored_name(name: str) -> str:
    return name.removeprefix("base.").removesuffix(".default.weight")


def _shares(example: Example) -> list[float]:
    shares = [0.0, 1.0 - example.strength, 0.0]
    shares[example.label] += example.strength
    return shares


def batches(
    plan: Plan, examples: Sequence[tuple[str, Example]], encoder: ViewTokenizer
) -> list[list[Batch]]:
    parts = torch.tensor([list(plan.parts).index(part) for part, _ in examples])
    shares = torch.tensor([_shares(example) for _, example in examples])
    return in_steps(encoder([example.view for _, example in examples]), parts, shares)


def in_steps(ids: list[list[int]], *columns: torch.Tensor) -> list[list[Batch]]:
    """Each step has a short and a long half, which keeps it mixed and wastes little on padding."""
    steps = []
    for start in range(0, len(ids), 40 * BATCH):
        order = sorted(range(start, min(start + 40 * BATCH, len(ids))), key=lambda i: len(ids[i]))
        halves = [
            (padded([ids[i] for i in rows]), *(column[rows] for column in columns))
            for at in range(0, len(order), BATCH // 2)
            if (rows := order[at : at + BATCH // 2])
        ]
        middle = len(halves) // 2
        random.shuffle(longer := halves[middle:])
        paired = [list(pair) for pair in zip(halves[:middle], longer, strict=False)]
        steps += random.sample(paired, len(paired)) + [[half] for half in longer[middle:]]
    return steps


def set_gradients(student: Tuned, step: list[Batch], pool: Executor, threads: int) -> float:
    """Each thread takes its share of the rows, which scales better than torch's own threads."""
    weights = list(student.trained().values())

    def work(thread: int) -> tuple[float, Sequence[torch.Tensor]]:
        torch.set_num_threads(1)
        shares = [tuple(column[thread::threads] for column in batch) for batch in step]
        loss = sum(student.loss(share) for share in shares)
        return loss.item(), torch.autograd.grad(loss, weights)

    threads = min(threads, *(len(batch[0]) for batch in step))
    losses, gradients = zip(*pool.map(work, range(threads)), strict=True)
    for weight, *parts in zip(weights, *gradients, strict=True):
        weight.grad = sum(parts)
    return sum(losses)


@torch.inference_mode()
def macro_recalls(
    student: Student, name: str, examples: list[Example], encoder: ViewTokenizer
) -> dict:
    depths = student.plan.depths
    right = torch.zeros(len(depths), 3)
    for step in batches(student.plan, [(name, each) for each in examples], encoder):
        for ids, parts, shares in step:
            labels = shares.argmax(1)
            for row, logits in enumerate(student(ids, parts).values()):
                right[row] += labels[logits.argmax(1) == labels].bincount(minlength=3)
    recalls = (right / torch.tensor([each.label for each in examples]).bincount()).mean(1)
    return {depth: round(100 * float(r), 1) for depth, r in zip(depths, recalls, strict=True)}


def export(student: Student, depth: int, path: Path) -> None:
    head = student.plan.sharpness * student.heads[str(depth)][0]
    student.save(path, head, depth, student.plan.tokens[1])


def fit(
    student: Tuned, steps: list[list[Batch]], learning_rate: float, folder: Path, threads: int
) -> None:
    """It goes on from the checkpoint in the folder, if there is one."""
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    pool = ThreadPoolExecutor(threads)
    optimizer = torch.optim.AdamW(student.trained().values(), learning_rate, fused=True)
    checkpoint, done = folder / "checkpoint.pt", 0
    if checkpoint.exists():
        done, weights, moments = torch.load(checkpoint)
        student.load_state_dict(weights, strict=False)
        optimizer.load_state_dict(moments)
    started, recent = time.monotonic(), 0.0
    for number, step in enumerate(steps[done:], done + 1):
        rate = min(number / 50, 1, (1 - (number - 1) / len(steps)) / 0.75)
        optimizer.param_groups[0]["lr"] = learning_rate * rate
        recent += set_gradients(student, step, pool, threads)
        torch.nn.utils.clip_grad_norm_(student.trained().values(), 2.0)
        optimizer.step()
        if number % 50 == 0 or number == len(steps):
            seconds = time.monotonic() - started
            print(
                f"step {number}/{len(steps)}, loss {recent / 50:.3f}, {seconds:.0f} s", flush=True
            )
            recent = 0.0
            scratch = checkpoint.with_suffix(".part")
            torch.save((number, student.trained(), optimizer.state_dict()), scratch)
            scratch.replace(checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("adapter", choices=PLANS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--examples", type=int)
    parser.add_argument("--start", type=Path, help="an adapter to go on from")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if not os.environ.get("RESEARCH_DATA_DIR"):
        parser.exit(message="skipped: RESEARCH_DATA_DIR is not set; see docs/architecture.md\n")
    torch.manual_seed(options.seed)
    random.seed(options.seed)
    plan = PLANS[options.adapter]
    training, development = plan.sets(Path(os.environ["RESEARCH_DATA_DIR"]))
    print({name: (len(training[name]), len(development[name])) for name in training}, flush=True)
    encoder = ViewTokenizer(hf_hub_download(BASE_MODEL, "tokenizer.json"), plan.tokens[0])
    drawn = plan.mixture(training, options.examples or plan.examples, random.Random(options.seed))
    steps, student = batches(plan, drawn, encoder), Student(plan)
    if options.start:
        student.start_from(options.start)
    fit(student, steps, plan.learning_rate, options.folder, options.threads)
    for depth in plan.depths:
        export(student, depth, options.folder / f"adapter-{depth}.safetensors")
    for name, examples in development.items():
        recalls = macro_recalls(student, name, examples, encoder)
        print(f"development macro recall by depth, {name}: {json.dumps(recalls)}", flush=True)


if __name__ == "__main__":
    main()
