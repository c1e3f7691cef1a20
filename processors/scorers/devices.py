"""Runs a torch model on the chosen device, in batches of like length."""

import re
from collections.abc import Callable, Iterator

import torch

from ..errors import BiaswatchError, UsageError, first_line
from .base import Shares

BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise UsageError(f"--device {name} is unknown; use auto, cpu, cuda or cuda:N")
    if name != "cpu" and int(name.partition(":")[2] or 0) >= torch.cuda.device_count():
        raise UsageError(f"--device {name} is not present on this machine; use --device cpu")
    return torch.device(name)


def describe_device(name: str) -> str:
    """Does a sum on the device, since a driver can list a card that it cannot use."""
    device = choose_device(name)
    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        raise BiaswatchError(f"{device} fails ({first_line(error)}); use --device cpu") from error
    if device.type == "cuda":
        return f"{device}, {torch.cuda.get_device_name(device)}, torch {torch.__version__}"
    return f"cpu, {torch.get_num_threads()} threads, torch {torch.__version__}"


def in_batches(
    tokens: list[list[int]], budget: int, run: Callable[[list[list[int]]], torch.Tensor]
) -> Iterator[dict[int, Shares]]:
    """Texts of like length go together, since padding costs as much as text."""
    batches: list[list[int]] = [[]]
    for index in sorted(range(len(tokens)), key=lambda index: len(tokens[index])):
        if batches[-1] and (len(batches[-1]) + 1) * len(tokens[index]) > budget:
            batches.append([])
        batches[-1].append(index)
    for batch in batches:
        with torch.inference_mode():
            shares = run([tokens[index] for index in batch]).cpu()
        if not shares.isfinite().all():
            raise BiaswatchError("the scorer gave a result that is not a number")
        yield dict(zip(batch, shares.tolist(), strict=True))
