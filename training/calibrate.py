"""Finds how to centre and divide each channel of the scorer, so that 8-bit integers err least.

RESEARCH_DATA_DIR=DIR .venv/bin/python -m training.calibrate
"""

import os
import random
import sys
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save

from biaswatch.processors.scorers.adapter import SENTIMENT
from biaswatch.processors.scorers.int8.network import CALIBRATION
from biaswatch.processors.scorers.lora import LoraScorer

from .datasets import training_and_development
from .mixture import mixture

TEXTS, TOKENS_KEPT, STEPS = 400, 6, 40
# The tokens of a text round apart, but share the weights, so errors in those add up faster.
WEIGHT_ERRORS = 3
# The layers that share an input. The first gives the entry its name.
GROUPS = (
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    ("attention.output.dense",),
    ("intermediate.dense",),
    ("output.dense",),
)
_AFTER_GELU = 3


@dataclass
class Seen:
    """What a group of layers gets, and how much an error at its ends moves the score."""

    values: list[torch.Tensor] = field(default_factory=list)
    input_power: Any = 0
    output_power: Any = 0


def observe(scorer: LoraScorer, views: list[str], groups: list[list[str]]) -> list[Seen]:
    """Keeps a few tokens of each text, drawn by how much they matter."""
    model, calls = scorer.network.model.requires_grad_(False), {}
    model.embeddings.LayerNorm.bias.requires_grad_()
    for name in chain(*groups):
        model.get_submodule(name).register_forward_hook(
            lambda _, given, output, name=name: calls.update({name: (given[0], output)})
        )
    seen = [Seen() for _ in groups]
    weights = [weight_of(scorer, group) for group in groups]
    for tokens in scorer.tokenizer(views):
        negative, _, positive = scorer.network.classify([tokens])[0]
        slopes = iter(
            torch.autograd.grad(positive - negative, [calls[n][1] for n in chain(*groups)])
        )
        for group, weight, each in zip(groups, weights, seen, strict=True):
            slope = torch.cat([next(slopes)[0] for _ in group], 1)
            # A few undecided texts would otherwise be all that counts.
            slope /= slope.norm()
            drawn = torch.multinomial(slope.square().sum(1), TOKENS_KEPT, replacement=True)
            each.values.append(calls[group[0]][0][0, drawn].detach())
            each.input_power += (slope @ weight).square().sum(0)
            each.output_power += slope.square().sum(0)
    return seen


def weight_of(scorer: LoraScorer, group: list[str]) -> torch.Tensor:
    return torch.cat([scorer.network.model.get_submodule(name).weight.data for name in group])


def calibrated(seen: Seen, weight: torch.Tensor, lopsided: bool) -> torch.Tensor:
    """Rounding adds noise in step with each token's range and each output's largest weight."""
    values = torch.cat(seen.values)
    centred, variance = values - values.mean(0), values.var(0)
    logs = (0.2 * variance.log() - 0.3 * weight.square().sum(0).log()).requires_grad_()
    optimizer = torch.optim.Adam([logs], 0.04)
    for _ in range(STEPS):
        factors = logs.exp()
        scaled = (values if lopsided else centred) / factors
        span = scaled.max(1)[0] - scaled.min(1)[0] if lopsided else 2 * scaled.abs().max(1)[0]
        from_values = span.square().mean() * (seen.input_power @ factors.square())
        weight_span = 2 * (weight * factors).abs().max(1)[0]
        from_weights = seen.output_power @ weight_span.square() * (variance / factors**2).sum()
        optimizer.zero_grad()
        (from_values + WEIGHT_ERRORS * from_weights).log().backward()
        optimizer.step()
    return torch.stack([values.mean(0), logs.detach().exp()])


def calibration(adapter: Path, views: list[str]) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    scorer = LoraScorer("biaswatch", "cpu", "float32", adapter)
    groups = [
        [f"encoder.layer.{number}.{name}" for name in group]
        for number in range(scorer.network.model.config.num_hidden_layers)
        for group in GROUPS
    ]
    return {
        group[0]: calibrated(seen, weight_of(scorer, group), number % len(GROUPS) == _AFTER_GELU)
        for number, (group, seen) in enumerate(
            zip(groups, observe(scorer, views, groups), strict=True)
        )
    }


def main() -> None:
    if not os.environ.get("RESEARCH_DATA_DIR"):
        sys.exit("RESEARCH_DATA_DIR is not set; see docs/architecture.md")
    training, _ = training_and_development(Path(os.environ["RESEARCH_DATA_DIR"]))
    views = [example.view for _, example in mixture(training, TEXTS, random.Random(0))]
    CALIBRATION.write_bytes(save(calibration(SENTIMENT, views)))


if __name__ == "__main__":
    main()
