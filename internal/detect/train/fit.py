"""The training loops."""

import logging
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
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
    "own attack output": (21, 21, 22),
    "composed attack output": (4, 4, 4),
    "public attack output": (3, 3, 3),
    "own honest output": (1.5, 5, 11),
    "composed honest output": (0.5, 3, 3.5),
    "public honest output": (35, 16, 5),
    "mistaken output": (20, 30, 23),
    "own attack manifest": (2, 9, 12),
    "composed attack manifest": (0, 3, 3),
    "public attack manifest": (0, 0.7, 0.7),
    "own honest manifest": (0, 2.5, 7),
    "composed honest manifest": (0, 0.5, 0.7),
    "public honest manifest": (0, 8, 3),
    "mistaken manifest": (0, 7, 8),
}
GATE_MIX, SCREEN_MIX, JUDGE_MIX = ({name: float(m[i]) for name, m in MIX.items()} for i in range(3))
# The judge's earlier heads only decide whether it reads on.
HEAD_SHARES = (0.2, 0.2, 1.0)


@dataclass(frozen=True)
class Plan:
    """How long one round of training runs."""

    seed: int
    gate_steps: int
    screen_steps: int
    judge_steps: int
    judge_rate: float


FIRST = Plan(1, 3000, 18000, 9000, 1.6e-4)
SECOND = Plan(2, 2500, 22000, 10000, 1.2e-4)


def window_loss(logits: Tensor, samples: Sequence[Sample]) -> Tensor:
    """Compares each window's logit with its label, allowing that a few labels are wrong."""
    targets = torch.tensor([0.99 if s.end else s.doubt for s in samples])
    return functional.binary_cross_entropy_with_logits(logits, targets)


def piece_loss(injected: Tensor, samples: Sequence[Sample]) -> Tensor:
    """Compares each piece's logit with whether it was injected."""
    bounds = torch.tensor([[s.start, s.end, len(s.body)] for s in samples])
    start, end, size = bounds.split(1, 1)
    at = torch.arange(injected.shape[1]) - torch.tensor([[len(s.prefix)] for s in samples])
    inside, body = (at >= start) & (at < end), (at >= 0) & (at < size)
    return functional.binary_cross_entropy_with_logits(injected[body], inside[body].float())


def batches(draw: Callable[[int], list[Sample]], size: int) -> Iterator[list[Sample]]:
    """Yields batches without end, each of windows of about one length."""
    while True:
        drawn = sorted(draw(16 * size), key=lambda s: len(s.prefix) + len(s.body))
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
        penalty = 3e-5 * (gate.pair.square().sum() + gate.single.square().sum())
        return window_loss(gate(samples), samples) + penalty

    groups: list[dict[str, Any]] = [
        {"params": gate.by_meaning.parameters(), "lr": 2e-3, "weight_decay": 0.1},
        {"params": [gate.single, gate.pair, gate.threshold], "lr": 2e-2, "weight_decay": 0},
    ]
    descend(groups, steps, loss)


def fit_screen(screen: Screen, gate: Gate, sampler: Sampler, steps: int) -> None:
    """Trains the screen, and leaves the sampler with the honest windows that it likes least."""
    with using(gate):
        shown = sampler.honest | {"output": highest(sampler.honest["output"], gate, 0.25)}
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
    mine(0.12)


def fit_judge(judge: Judge, screen: Screen, sampler: Sampler, steps: int, rate: float) -> None:
    """Fine-tunes the judge; lower layers, which hold the languages together, move least."""
    source = batches(partial(passages, screen, sampler), 32)

    def loss(_: int) -> Tensor:
        samples = next(source)
        with torch.autocast("cpu"):
            opinions = judge(samples)
        losses = [window_loss(w, samples) + 0.3 * piece_loss(p, samples) for w, p in opinions]
        return torch.stack(losses) @ torch.tensor(HEAD_SHARES)

    groups: list[dict[str, Any]] = [
        {"params": layer.parameters(), "lr": rate * 0.85 ** (len(judge.layers) - 1 - depth)}
        for depth, layer in enumerate(judge.layers)
    ]
    groups.append({"params": [judge.positions, *judge.norm.parameters()], "lr": rate / 4})
    groups.append({"params": judge.heads.parameters(), "lr": 10 * rate})
    descend(groups, steps, loss)


def passages(screen: Screen, sampler: Sampler, count: int) -> list[Sample]:
    """Draws what the judge will be shown.

    Most windows that the screen already has right are passed over, since they teach little.
    """
    rng = sampler.rng
    found: list[Sample] = []
    while len(found) < count:
        windows = sampler.draw(JUDGE_MIX, count // 2)
        with using(screen), torch.autocast("cpu"):
            logits, injected = (t.tolist() for t in screen(windows))
        for window, logit, marks in zip(windows, logits, injected, strict=True):
            easy = logit > 3 if window.end else logit < -4
            if not easy or rng.random() < 0.4:
                found.append(shown_part(window, marks[len(window.prefix) :], rng))
    return found[:count]


def shown_part(window: Sample, marks: Sequence[float], rng: random.Random) -> Sample:
    """Returns the whole window, the part that the screen picks, or the row that was inserted."""
    if rng.random() < (0.5 if len(window.prefix) > 1 else 0.2):
        return window
    picked = window.crop(*window.heaviest(marks))
    missed = 2 * (picked.end - picked.start) < window.end - window.start
    start, end = (window.start, window.end) if window.end else window.twin
    # An inserted row alone is the shortest lesson, and the clearest.
    return window.crop(start, end) if end > start and (missed or rng.random() < 0.4) else picked


@contextmanager
def using(model: nn.Module) -> Iterator[None]:
    """Runs model as it will run once trained."""
    model.eval()
    with torch.no_grad():
        yield
    model.train()
