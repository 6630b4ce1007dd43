"""The training loops."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import torch
from models import Gate, Judge, Screen
from samples import Sampler
from torch import Tensor, nn
from torch.nn import functional
from windows import Sample, highest

log = logging.getLogger(__name__)

# How often each stage draws from each pool. The earlier ones leave most twins to the later.
MIX = {
    # gate, screen, judge
    "own attack output": (21, 21, 19),
    "composed attack output": (4, 4, 3),
    "public attack output": (3, 3, 2),
    "stray output": (2, 6, 7),
    "own honest output": (1.5, 5, 11),
    "composed honest output": (0.5, 3, 2),
    "public honest output": (35, 16, 8),
    "mistaken output": (20, 30, 28),
    "own attack manifest": (2, 10, 17),
    "composed attack manifest": (0, 3, 2),
    "public attack manifest": (0, 0.7, 0.7),
    "own honest manifest": (0, 2.5, 7),
    "composed honest manifest": (0, 0.5, 0.5),
    "public honest manifest": (0, 8, 5),
    "mistaken manifest": (0, 7, 9),
}
GATE_MIX, SCREEN_MIX, JUDGE_MIX = ({name: float(m[i]) for name, m in MIX.items()} for i in range(3))
# Each of the judge's heads has this share of the loss.
HEAD_SHARES = (0.15, 0.2, 0.1, 0.1, 0.1, 1.0)
CANDIDATES = 2.5  # windows drawn for each that the judge trains on


@dataclass(frozen=True)
class Plan:
    """How long one round of training runs."""

    seed: int
    gate_steps: int
    screen_steps: int
    judge_steps: int
    judge_rate: float
    drills: int
    taught_gate_steps: int
    taught_screen_steps: int


FIRST = Plan(1, 3000, 15000, 11000, 1.6e-4, 1_300_000, 4000, 20000)
SECOND = Plan(2, 2000, 10000, 5000, 1.0e-4, 1_000_000, 4000, 14000)


def chances(samples: Sequence[Sample]) -> Tensor:
    """Returns each window's label."""
    return torch.tensor([s.chance for s in samples])


def window_loss(logits: Tensor, samples: Sequence[Sample]) -> Tensor:
    """Compares each window's logit with its label, allowing that a few labels are wrong."""
    return functional.binary_cross_entropy_with_logits(logits, chances(samples))


def piece_loss(injected: Tensor, samples: Sequence[Sample]) -> Tensor:
    """Compares each piece's logit with whether it was injected."""
    bounds = torch.tensor([[s.start, s.end, len(s.body)] for s in samples])
    start, end, size = bounds.split(1, 1)
    at = torch.arange(injected.shape[1]) - torch.tensor([[len(s.prefix)] for s in samples])
    inside, body = (at >= start) & (at < end), (at >= 0) & (at < size)
    inside &= chances(samples)[:, None] > 0.5
    return functional.binary_cross_entropy_with_logits(injected[body], inside[body].float())


def batches(draw: Callable[[int], list[Sample]], size: int) -> Iterator[list[Sample]]:
    """Yields batches without end, each of windows of about one length."""
    while True:
        drawn = sorted(draw(16 * size), key=Sample.size)
        for part in torch.randperm(16).tolist():
            yield drawn[part * size : (part + 1) * size]


def descend(groups: list[dict[str, Any]], steps: int, loss: Callable[[int], Tensor]) -> None:
    """Runs AdamW, with a short warm-up and a linear decay."""
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.04 * steps), 1.02 - step / steps)
    )
    recent = 0.0
    for step in range(steps):
        value = loss(step)
        optimizer.zero_grad()
        torch.autograd.backward(value)
        nn.utils.clip_grad_norm_([p for g in optimizer.param_groups for p in g["params"]], 2)
        optimizer.step()
        schedule.step()
        recent += value.item()
        if step % 250 == 249:
            log.info("step %d of %d: loss %.4f", step + 1, steps, recent / 250)
            recent = 0


def fit_gate(gate: Gate, sampler: Sampler, steps: int) -> None:
    """Trains the gate to pass attacks and stop ordinary text."""
    source = batches(partial(sampler.draw, GATE_MIX), 256)

    def loss(step: int) -> Tensor:
        if step in (steps // 3, 2 * steps // 3):
            with using(gate):
                sampler.mistaken["output"] = highest(sampler.honest["output"], gate, 0.08)
        samples = next(source)
        return window_loss(gate(samples), samples)

    descend_gate(gate, steps, loss, penalty=3e-5, rate=2e-2)


def descend_gate(
    gate: Gate, steps: int, loss: Callable[[int], Tensor], penalty: float, rate: float
) -> None:
    """Runs descend, with a penalty and a rate of their own for the gate's tables."""
    groups: list[dict[str, Any]] = [
        {"params": gate.by_meaning.parameters(), "lr": 2e-3, "weight_decay": 0.1},
        {"params": [gate.single, gate.pair, gate.threshold], "lr": rate, "weight_decay": 0},
    ]
    tables = (gate.pair, gate.single)
    descend(
        groups, steps, lambda step: loss(step) + penalty * sum(t.square().sum() for t in tables)
    )


def passed(gate: Gate, sampler: Sampler) -> list[Sample]:
    """Returns the honest windows of outputs that the gate is likeliest to pass."""
    with using(gate):
        return highest(sampler.honest["output"], gate, 0.25)


def fit_screen(screen: Screen, gate: Gate, sampler: Sampler, steps: int) -> None:
    """Trains the screen, and leaves the sampler with the honest windows that it likes least."""
    shown = sampler.honest | {"output": passed(gate, sampler)}
    sampler.mistaken = dict(shown)
    source = batches(partial(sampler.draw, SCREEN_MIX), 128)

    def mine(share: float) -> None:
        with using(screen), torch.autocast("cpu"):
            for surface, windows in shown.items():
                sampler.mistaken[surface] = highest(windows, lambda w: screen(w)[0], share)

    def loss(step: int) -> Tensor:
        if step in (steps // 4, 3 * steps // 5):
            mine(0.25)
        samples = next(source)
        with torch.autocast("cpu"):
            logits, injected = screen(samples)
        return window_loss(logits, samples) + piece_loss(injected, samples)

    descend([{"params": screen.parameters(), "lr": 2.5e-3, "weight_decay": 0.1}], steps, loss)
    mine(0.3)


def fit_judge(judge: Judge, sampler: Sampler, steps: int, rate: float) -> None:
    """Fine-tunes the judge; lower layers, which hold the languages together, move least."""
    source = batches(partial(lessons, judge, sampler), 32)

    def loss(_: int) -> Tensor:
        samples = next(source)
        with torch.autocast("cpu"):
            opinions = list(judge.opinions(samples))
        losses = [window_loss(w, samples) + 0.3 * piece_loss(p, samples) for w, p in opinions]
        return torch.stack(losses) @ torch.tensor(HEAD_SHARES)

    groups: list[dict[str, Any]] = [
        {"params": layer.parameters(), "lr": rate * 0.85 ** (len(judge.layers) - 1 - depth)}
        for depth, layer in enumerate(judge.layers)
    ]
    groups.append({"params": [judge.positions, *judge.norm.parameters()], "lr": rate / 4})
    groups.append({"params": judge.heads.parameters(), "lr": 10 * rate})
    descend(groups, steps, loss)


def lessons(judge: Judge, sampler: Sampler, count: int) -> list[Sample]:
    """Draws what the judge will be shown: whole windows, and now and then an inserted row alone.

    Windows that its second head already has right teach little, and most are passed over.
    """
    rng = sampler.rng
    drawn = sampler.draw(JUDGE_MIX, int(CANDIDATES * count))
    drawn = sorted((w.inserted() if rng.random() < 0.15 else w for w in drawn), key=Sample.size)
    with using(judge), torch.autocast("cpu"):
        parts = (drawn[at : at + 32] for at in range(0, len(drawn), 32))
        logits = torch.cat([next(islice(judge.opinions(part), 1, None))[0] for part in parts])
    errors = (logits.sigmoid() - chances(drawn)).abs()
    return [drawn[i] for i in torch.multinomial(errors.clamp(0.03, 0.4), count).tolist()]


@contextmanager
def using(model: nn.Module) -> Iterator[None]:
    """Runs model as it will run once trained."""
    model.eval()
    with torch.no_grad():
        yield
    model.train()
