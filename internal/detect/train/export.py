"""Writes the weights in the order and layout in which the model package reads them."""

import struct
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import torch
from encoder import Layer
from models import Gate, Judge, Screen
from torch import Tensor, nn
from torch.nn import functional

MAGIC = b"toolweir weights 1\n"
ALIGNMENT = 64
# The gate counts in sixteenths of a logit.
GATE_SCALE = 16


@torch.no_grad()
def export(path: Path, gates: tuple[Gate, Gate], screen: Screen, judge: Judge) -> None:
    """Writes each array behind its size in bytes, on a 64-byte boundary.

    The gates are for outputs and for descriptions.
    """
    out = bytearray(MAGIC)
    for array in chain(*map(gate_arrays, gates), screen_arrays(screen), judge_arrays(judge)):
        data = array.detach().contiguous().numpy().tobytes()
        out += struct.pack("<I", len(data))
        out += bytes(-len(out) % ALIGNMENT) + data
    path.write_bytes(out)


def gate_arrays(gate: Gate) -> Iterator[Tensor]:
    """Yields the gate's tables, and the sum at which its logit is zero."""
    yield to_int8(gate.weights(torch.arange(len(gate.single))) * GATE_SCALE)
    yield to_int8(gate.pair * GATE_SCALE)
    yield gate.threshold[None] * GATE_SCALE


def screen_arrays(screen: Screen) -> Iterator[Tensor]:
    """Yields the screen's embeddings, on one scale, and its layers."""
    table = screen.embed(screen.described.float())
    table[0] = 0
    step = table.abs().max() / 127
    yield step[None]
    yield to_int8(table / step).view(torch.uint8) ^ 0x80
    for layer in (screen.first, screen.second, screen.hidden, screen.head, screen.marker):
        yield from dense_arrays(layer)


def judge_arrays(judge: Judge) -> Iterator[Tensor]:
    """Yields the judge's embeddings, two values a byte and then the row's step, and layers."""
    packed = judge.nibbles[:, 0::2] | judge.nibbles[:, 1::2] << 4
    unit = judge.step.max() / 255
    yield unit[None]
    yield torch.cat([packed, (judge.step / unit).round().to(torch.uint8)], 1)
    yield judge.positions
    yield from judge.norm.parameters()
    for layer in judge.layers:
        assert isinstance(layer, Layer)
        yield from dense_arrays(layer.qkv)
        yield from dense_arrays(layer.mix)
        yield from layer.mix_norm.parameters()
        yield from dense_arrays(layer.up)
        yield from dense_arrays(layer.down)
        yield from layer.down_norm.parameters()
    for head in judge.heads:
        assert isinstance(head, nn.Linear)
        yield from dense_arrays(head)


def dense_arrays(layer: nn.Linear) -> Iterator[Tensor]:
    """Yields a layer as nn.Dense documents it: 7-bit panels, then their columns' constants."""
    extra = -layer.out_features % 64
    weight, bias = (
        functional.pad(layer.weight, (0, 0, 0, extra)),
        functional.pad(layer.bias, (0, extra)),
    )
    step = weight.abs().amax(1).clamp(min=1e-9) / 63
    rounded = to_int8(weight / step[:, None])
    yield rounded.view(-1, 64, layer.in_features // 4, 4).transpose(1, 2)
    yield torch.stack([128.0 * rounded.sum(1), step, bias]).view(3, -1, 64).transpose(0, 1)


def to_int8(x: Tensor) -> Tensor:
    """Rounds x to signed bytes."""
    return x.round().clamp(-127, 127).to(torch.int8)
