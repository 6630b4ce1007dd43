"""Teaches the gate and screen that ship to foresee the judge, so that a scan seldom needs it."""

import copy
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import fit
import numpy as np
import torch
from drills import Drills
from items import NAME, WINDOW
from models import Gate, Refined, Screen
from samples import Sampler
from torch import Tensor
from torch.nn import functional
from windows import pad

LONGEST_INPUT = WINDOW + NAME + 2
# Logits are compared on a wide curve around the bar that a scan sets for the screen.
BAR, TEMPERATURE = -1.0, 1.5
MANIFEST_MIX = {name: n for name, n in fit.SCREEN_MIX.items() if name.endswith("manifest")}
MANIFEST_SHARE = 0.15  # of the loss


def pupils_of(gate: Gate, screen: Screen) -> tuple[Gate, Screen]:
    """Copies both stages. With so many more windows, the screen needs more room and less noise."""
    screen = copy.deepcopy(screen)
    screen.embed, screen.noise = Refined(screen.embed, screen.described.shape[1]), 0.06
    return copy.deepcopy(gate), screen


def choose_drills(drills: Drills, screen: Screen, count: int) -> Tensor:
    """Returns count inputs, passing over most of those that screen is sure of."""
    chosen: list[Tensor] = []
    while sum(map(len, chosen)) < count:
        ids = pad([w.prefix + w.body for w in drills.draw(512)], LONGEST_INPUT)
        with fit.using(screen), torch.autocast("cpu"):
            logits = screen.read(ids[:, : WINDOW + 1])[0][:, 0]
        sureness = (logits - logits.clamp(-2.5, 1.5)).abs()
        chosen.append(ids[torch.rand(len(ids)) < (-0.55 * sureness).exp()].int())
    return torch.cat(chosen)[:count]


def ask(weights: Path, ids: Tensor) -> Tensor:
    """Returns, for each input, the logit of the judge in weights and then one for each piece."""

    def answer(part: Tensor) -> bytes:
        return subprocess.run(
            ["go", "run", "./teach", str(weights.resolve())],
            input=part.numpy().astype("<u2").tobytes(),
            cwd=Path(__file__).parent,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout

    with ThreadPoolExecutor(2) as pool:
        answers = bytearray().join(pool.map(answer, ids.chunk(2)))
    return torch.from_numpy(np.frombuffer(answers, "<f4")).view(len(ids), -1)


def teach_gate(pupil: Gate, ids: Tensor, taught: Tensor, sampler: Sampler, steps: int) -> None:
    """Trains pupil on the judge's logits, and on as much ordinary text, which ids has little of."""

    def loss(_: int) -> Tensor:
        batch = torch.randint(len(ids), (256,))
        samples = sampler.draw({"public honest output": 1}, 256)
        rows = torch.cat([ids[batch, 1 : WINDOW + 1], pad([s.body for s in samples], WINDOW)])
        wanted = torch.cat([taught[batch, 0] + 0.5, fit.chances(samples).logit()])
        return soft_loss(pupil.read(rows), wanted)

    fit.descend_gate(pupil, steps, loss, penalty=1e-5, rate=1e-2)


def teach_screen(pupil: Screen, ids: Tensor, taught: Tensor, sampler: Sampler, steps: int) -> None:
    """Trains pupil on the judge's logits for outputs.

    On descriptions it keeps to the labels: there it has a large share of the
    score, and is worth most where it errs differently from the judge.
    """
    manifests = fit.batches(partial(sampler.draw, MANIFEST_MIX), 24)

    def loss(_: int) -> Tensor:
        batch, samples = torch.randint(len(ids), (256,)), next(manifests)
        inputs, wanted = ids[batch, : WINDOW + 1].long(), taught[batch, : WINDOW + 2]
        with torch.autocast("cpu"):
            logits, injected = pupil.read(inputs)
            described, marked = pupil(samples)
        whole = soft_loss((logits[:, 0] - BAR) / TEMPERATURE, (wanted[:, 0] - BAR) / TEMPERATURE)
        pieces = soft_loss(injected[:, : WINDOW + 1][inputs > 0], wanted[:, 1:][inputs > 0] / 1.5)
        labelled = fit.window_loss(described, samples) + fit.piece_loss(marked, samples)
        return TEMPERATURE * whole + 0.5 * pieces + MANIFEST_SHARE * labelled

    fit.descend([{"params": pupil.parameters(), "lr": 2.5e-3, "weight_decay": 0.05}], steps, loss)


def soft_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """Compares logits with a teacher's."""
    return functional.binary_cross_entropy_with_logits(logits, wanted.sigmoid())
