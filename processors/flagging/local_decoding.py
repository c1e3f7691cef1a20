"""Greedy writing, and the likelihood of given answers."""

from collections.abc import Collection

import torch
from torch import Tensor

from .local_passes import Pass

NOTHING = -1
# Greedy decoding falls into loops, so no run of this many tokens is written twice.
_REPEAT = 3


def greedy(run: Pass, most_tokens: int, ends: Collection[int]) -> Tensor:
    """Each row's tokens, filled up with NOTHING."""
    logits = run.logits
    written: list[list[int]] = [[] for _ in logits]
    rows, ended = list(range(len(written))), set[int]()
    for step in range(most_tokens):
        for place, row in enumerate(rows):
            if banned := _repeats(written[row]):
                logits[place, banned] = -torch.inf
        tokens = logits.argmax(-1)
        for row, token in zip(rows, tokens.tolist(), strict=True):
            if token in ends:
                ended.add(row)
            elif row not in ended:
                written[row].append(token)
        going = [place for place, row in enumerate(rows) if row not in ended]
        if not going or step == most_tokens - 1:
            break
        # Dropping rows copies the whole cache, so it waits until there are enough of them.
        if len(going) <= 0.8 * len(rows):
            run.keep(torch.tensor(going, device=tokens.device))
            rows, tokens = [rows[place] for place in going], tokens[going]
        logits = run.advance(tokens[:, None])[:, -1]
    return torch.tensor([each + [NOTHING] * (most_tokens - len(each)) for each in written])


def likelihoods(run: Pass, options: list[list[tuple[int, ...]]]) -> Tensor:
    """The log of the chance that each row's answer begins with each option."""
    first = run.logits.log_softmax(-1)
    count, device = len(first), first.device
    likelihood = {ids: first[:, ids[0]] for spellings in options for ids in spellings}
    if longer := [ids for ids in likelihood if len(ids) > 1]:
        width = max(map(len, longer)) - 1
        fed = torch.tensor([[*ids[:-1], *[0] * width][:width] for ids in longer], device=device)
        run.keep(torch.arange(count, device=device).repeat_interleave(len(longer)))
        later = run.advance(fed.repeat(count, 1)).log_softmax(-1).unflatten(0, (count, -1))
        for place, ids in enumerate(longer):
            rest = later[:, place, range(len(ids) - 1), list(ids[1:])]
            likelihood[ids] = likelihood[ids] + rest.sum(1)
    totals = [torch.stack([likelihood[ids] for ids in each]).logsumexp(0) for each in options]
    return torch.stack(totals, 1)


def _repeats(tokens: list[int]) -> list[int]:
    lead = _REPEAT - 1
    last = tokens[-lead:]
    return [tokens[at] for at in range(lead, len(tokens)) if tokens[at - lead : at] == last]
