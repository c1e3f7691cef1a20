"""Prunes the attitude teacher to a third of its work, while training it to score as before.

RESEARCH_DATA_DIR=DIR .venv/bin/python -m training.distil WORK_FOLDER

This is knowledge distillation (Hinton et al. 2015) with gradual structured pruning: attention heads
and feed-forward neurons go in the order of their Fisher information for what they cost (Molchanov
et al. 2019). A run that is stopped goes on from its last checkpoint.
"""

import argparse
import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.nn.functional import gelu, kl_div, layer_norm, linear, pad

from biaswatch.processors.scorers.adapter import Adapter
from biaswatch.processors.scorers.network import TorchNetwork, padded, pooled
from biaswatch.processors.scorers.tokenizer import PAD_ID, ViewTokenizer

from . import calibrate, transfer

TEACHER = Path(__file__).with_name("teacher.safetensors")
# Multiplications for a token. The teacher has 14.2 million.
BUDGET = 4_800_000
STEPS, BATCH, LEARNING_RATE = 4000, 128, 3e-4
PRUNING_STEPS, PRUNE_EVERY = 750, 30
# Units go in blocks as wide as a head, which the 8-bit products take without waste.
BLOCK = 32
TEMPERATURE, FEATURE_WEIGHT = 2, 0.15
SET_ASIDE, SHARD = 4000, 4000


class Units:
    """A layer's heads, or its neurons: what some linear layers make, and another takes."""

    def __init__(self, makers: list[torch.nn.Linear], output: Any) -> None:
        self.makers, self.taker, self.norm = makers, (taker := output.dense), output.LayerNorm
        self.together = BLOCK if len(makers) > 1 else 1
        self.block_cost = BLOCK * taker.out_features * (len(makers) + 1)
        self.mean = torch.zeros(taker.in_features)
        self.fisher = torch.zeros(taker.in_features // self.together)

    @property
    def cost(self) -> int:
        return len(self.mean) // BLOCK * self.block_cost

    def halved(self) -> list[torch.Tensor]:
        """The weights in bfloat16, with the makers' joined."""
        made = (
            torch.cat(each) for each in zip(*(it.parameters() for it in self.makers), strict=True)
        )
        return [
            each.bfloat16() for each in (*made, *self.taker.parameters(), *self.norm.parameters())
        ]

    def watch(self, given: torch.Tensor) -> None:
        """Learns how much each example's loss would move, were a unit held at its mean."""
        values = given.detach()

        def learn(slope: torch.Tensor) -> None:
            moved = (slope * (values - self.mean.to(values.dtype))).sum(1).float()
            self.fisher *= 0.95
            self.fisher += moved.unflatten(1, (-1, self.together)).sum(2).square().sum(0)

        self.mean.lerp_(values.mean((0, 1)).float(), 0.1)
        given.register_hook(learn)

    def weakest(self) -> float:
        least = self.fisher.sort().values[: BLOCK // self.together].sum()
        return float(least) / self.block_cost if len(self.mean) > BLOCK else torch.inf

    @torch.no_grad()
    def drop_block(self, optimizer: torch.optim.Optimizer) -> None:
        stays = self.fisher.argsort().argsort() >= BLOCK // self.together
        self.fisher, stays = self.fisher[stays], stays.repeat_interleave(self.together)
        self.taker.bias += self.taker.weight[:, ~stays] @ self.mean[~stays]
        self.mean = self.mean[stays]
        made = ((weight, 0) for maker in self.makers for weight in maker.parameters())
        for weight, axis in (*made, (self.taker.weight, 1)):
            weight.grad, state = None, optimizer.state[weight]
            for tensor in (weight, state["exp_avg"], state["exp_avg_sq"]):
                tensor.data = tensor.data.index_select(axis, stays.nonzero()[:, 0])


class Student(torch.nn.Module):
    """It starts as a copy of its teacher. The embeddings stay the base model's."""

    def __init__(self, teacher: Adapter) -> None:
        super().__init__()
        self.model = TorchNetwork(teacher, "cpu", "float32").model
        self.model.embeddings.requires_grad_(False)
        self.head = torch.nn.Parameter(torch.from_numpy(teacher.head))
        self.units = []
        for layer in self.model.encoder.layer:
            own = layer.attention.self
            self.units.append(Units([own.query, own.key, own.value], layer.attention.output))
            self.units.append(Units([layer.intermediate.dense], layer.output))

    @property
    def cost(self) -> int:
        return sum(each.cost for each in self.units)

    def forward(self, batches: list[list[list[int]]]) -> torch.Tensor:
        """The library's own pass would spend more time on converting numbers than on products."""
        weights, found = [each.halved() for each in self.units], []
        for rows in batches:
            # Each new shape has kernels compiled for it.
            ids = pad(ids := padded(rows), (0, -ids.shape[1] % 4), value=PAD_ID)
            states, mask = self.model.embeddings(ids).bfloat16(), (ids == PAD_ID) * -1e9
            for units, own in zip(self.units, weights, strict=True):
                made = linear(states, *own[:2])
                made = _attention(made, mask) if units.together > 1 else gelu(made)
                if made.requires_grad and self.cost > BUDGET:
                    units.watch(made)
                added = states + linear(made, *own[2:4])
                states = layer_norm(added, added.shape[2:], *own[4:], units.norm.eps)
            found.append(pooled(states.float(), ids))
        return torch.cat(found)

    @torch.no_grad()
    def features(self, tokens: list[list[int]]) -> torch.Tensor:
        order = torch.tensor([len(each) for each in tokens]).argsort()
        found = torch.cat([self([[tokens[i] for i in rows]]) for rows in order.split(32)])
        return found[order.argsort()].half()


def _attention(made: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    parts = made.unflatten(2, (3, -1, BLOCK)).permute(2, 0, 3, 1, 4)
    query, key, value = parts.to(torch.float32, memory_format=torch.contiguous_format)
    shares = (query @ key.mT * BLOCK**-0.5 + mask[:, None, None]).softmax(3)
    return (shares @ value).bfloat16().transpose(1, 2).flatten(2)


def logits(features: torch.Tensor, head: torch.Tensor) -> torch.Tensor:
    return linear(features.float(), head[:, :-1], head[:, -1])


def loss(
    student: Student, batches: list, taught: torch.Tensor, head: torch.Tensor, spread: torch.Tensor
) -> torch.Tensor:
    """`taught` and `head` are the teacher's features and head, and `spread` is their variance."""
    features = student(batches)
    own, wanted = (
        (logits(*each) / TEMPERATURE).log_softmax(1)
        for each in ((features, student.head), (taught, head))
    )
    divergence = TEMPERATURE**2 * kl_div(own, wanted, reduction="sum", log_target=True)
    return (divergence + FEATURE_WEIGHT * (features - taught).square().sum() / spread) / BATCH


def steps(lengths: Sequence[int], rng: random.Random) -> Iterator[list[list[int]]]:
    """Each has a batch from every quarter by length, so it is mixed and has little padding."""
    order = list(range(SET_ASIDE, len(lengths)))
    while True:
        for start in range(0, len(order) - 20 * BATCH, 20 * BATCH):
            rows = sorted(order[start : start + 20 * BATCH], key=lengths.__getitem__)
            batches = [rows[at : at + BATCH // 4] for at in range(0, len(rows), BATCH // 4)]
            quarters = (rng.sample(batches[at : at + 20], 20) for at in range(0, 80, 20))
            yield from map(list, zip(*quarters, strict=True))
        rng.shuffle(order)


def train(teacher: Adapter, tokens: list, taught: torch.Tensor, folder: Path, count: int) -> None:
    head, spread = torch.from_numpy(teacher.head.copy()), taught[:SET_ASIDE].float().var(0).sum()
    done, student = 0, Student(teacher)
    weights = [each for each in student.parameters() if each.requires_grad]
    optimizer, full = torch.optim.AdamW(weights, weight_decay=0, fused=True), student.cost
    if (checkpoint := folder / "checkpoint.pt").exists():
        done, saved, moments, watched = torch.load(checkpoint)
        for weight, value in zip(weights, saved, strict=True):
            weight.data = value.data
        for units, own in zip(student.units, watched, strict=True):
            units.mean, units.fisher = own
        optimizer.load_state_dict(moments)
    drawn, started = steps([len(each) for each in tokens], random.Random(0)), time.monotonic()
    for number, step in zip(range(1, count + 1), drawn, strict=False):
        if number <= done:
            continue
        rate = min(number / 100, (1 - (number - 1) / count) / 0.8, 1)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * rate
        optimizer.zero_grad()
        batches = [[tokens[i] for i in rows] for rows in step]
        loss(student, batches, taught[[*chain(*step)]], head, spread).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        allowed = BUDGET + (full - BUDGET) * max(1 - number / PRUNING_STEPS, 0) ** 3
        while number % PRUNE_EVERY == 0 and student.cost > allowed:
            min(student.units, key=Units.weakest).drop_block(optimizer)
        if number % 150 == 0 or number == count:
            ours = logits(student.features(tokens[:1500]), student.head.detach()).softmax(1)
            error = (ours - logits(taught[:1500], head).softmax(1)) @ torch.tensor([-1.0, 0, 1])
            print(
                f"step {number}/{count}, {time.monotonic() - started:.0f} s, cost {student.cost:,}"
                f", scores set aside differ by {error.abs().mean():.3f} ({error.mean():+.3f})",
                flush=True,
            )
            watched = [(each.mean, each.fisher) for each in student.units]
            save((number, weights, optimizer.state_dict(), watched), checkpoint)
            export(student, teacher, folder / "student.safetensors")


def export(student: Student, teacher: Adapter, path: Path) -> None:
    tensors = {"head": student.head, **dict(student.model.encoder.named_parameters("encoder"))}
    about = {"base": teacher.base, "revision": teacher.base_revision}
    about |= {"depth": str(teacher.depth), "tokens": str(teacher.tokens)}
    save_file({name: it.detach().half().contiguous() for name, it in tensors.items()}, path, about)


def add_calibration(student: Path, views: list[str], path: Path) -> None:
    found = calibrate.calibration(student, views[: calibrate.TEXTS])
    with safe_open(student, "torch") as file:
        about = file.metadata()
    save_file(load_file(student) | {f"{k}.calibration": it for k, it in found.items()}, path, about)


def save(value: Any, path: Path) -> None:
    torch.save(value, path.with_suffix(".part"))
    path.with_suffix(".part").replace(path)


def kept(path: Path, make: Callable[[], Any]) -> Any:
    if not path.exists():
        save(make(), path)
    return torch.load(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    options = parser.parse_args()
    if not (data := os.environ.get("RESEARCH_DATA_DIR")):
        parser.exit(message="skipped: RESEARCH_DATA_DIR is not set; see docs/architecture.md\n")
    (folder := options.folder).mkdir(parents=True, exist_ok=True)
    os.environ["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = os.environ["LRU_CACHE_CAPACITY"] = "6000"
    teacher = Adapter(TEACHER)
    encode = ViewTokenizer(teacher.base_file("tokenizer.json"), teacher.tokens)
    views = kept(folder / "views.pt", lambda: transfer.views(Path(data), random.Random(0)))
    tokens, copy = encode(views), Student(teacher)
    taught = [
        kept(folder / f"taught-{at}.pt", lambda at=at: copy.features(tokens[at : at + SHARD]))
        for at in range(0, len(tokens), SHARD)
    ]
    train(teacher, tokens, torch.cat(taught), folder, options.steps)
    add_calibration(folder / "student.safetensors", views, folder / "attitude.safetensors")


if __name__ == "__main__":
    main()
