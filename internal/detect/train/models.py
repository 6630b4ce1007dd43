"""The three stages. Each has a twin in the model package, which runs it."""

from collections.abc import Iterator, Sequence

import torch
from encoder import WIDTH, Layer, Weights, layer_norm
from items import NAME, WINDOW
from torch import Tensor, nn
from torch.nn import functional
from windows import Sample, pad

PAIR_BITS = 17
JUDGE_LAYERS = 6


def features(base: Weights) -> Tensor:
    """Describes each piece by its meaning and by its input embedding."""
    parts = [functional.normalize(base[k] - base[k].mean(0)) for k in ("meanings", "pieces")]
    return torch.cat([14 * parts[0], 10 * parts[1]], 1)


def inputs(samples: Sequence[Sample]) -> Tensor:
    """Stacks windows behind their prefixes."""
    return pad([s.prefix + s.body for s in samples])


class Gate(nn.Module):
    """Weighs each piece and pair of pieces; a window scores its heaviest stretch."""

    def __init__(self, described: Tensor) -> None:
        super().__init__()
        self.described = described
        self.by_meaning = nn.Sequential(
            nn.Linear(described.shape[1], 32), nn.ReLU(), nn.Linear(32, 1)
        )
        self.single = nn.Parameter(torch.zeros(len(described)))
        self.pair = nn.Parameter(torch.zeros(1 << PAIR_BITS))
        self.threshold = nn.Parameter(torch.tensor(6.0))

    def weights(self, ids: Tensor) -> Tensor:
        """Returns the weight of each piece alone."""
        learned: Tensor = self.by_meaning(self.described[ids])[:, 0]
        return learned + self.single[ids] - 0.3

    def forward(self, samples: Sequence[Sample]) -> Tensor:
        """Returns a logit for each window."""
        return self.read(pad([s.body for s in samples]))

    def read(self, ids: Tensor) -> Tensor:
        """Returns a logit for each row of pieces."""
        distinct, where = ids.unique(return_inverse=True)
        pairs = (functional.pad(ids, (1, -1)) << 16 | ids) * 0x9E3779B1 % 2**32 >> (32 - PAIR_BITS)
        paired = functional.dropout(self.pair[pairs], 0.3, self.training)
        steps = functional.dropout(self.weights(distinct)[where] + paired, 0.15, self.training)
        total = functional.pad(steps.masked_fill(ids == 0, -9).cumsum(1), (1, 0))
        return (total - total.cummin(1).values).amax(1) - self.threshold


class Screen(nn.Module):
    """Two convolutions over small embeddings, pooled over the window."""

    EMBEDDING, CHANNELS = 64, 128

    def __init__(self, described: Tensor) -> None:
        super().__init__()
        self.described = described.bfloat16()
        self.noise = 0.15  # the share of values that training drops
        self.embed: nn.Module = nn.Linear(described.shape[1], self.EMBEDDING, bias=False)
        self.first = nn.Linear(5 * self.EMBEDDING, self.CHANNELS)
        self.second = nn.Linear(4 * self.CHANNELS, self.CHANNELS)
        self.hidden = nn.Linear(self.CHANNELS, 64)
        self.head = nn.Linear(64, 2)
        self.marker = nn.Linear(self.CHANNELS, 1)

    def forward(self, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        """Returns a logit for each window, and one for each piece."""
        logits, injected = self.read(inputs(samples))
        manifest = torch.tensor([len(s.prefix) > 1 for s in samples])
        return torch.where(manifest, logits[:, 1], logits[:, 0]), injected

    def read(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each input's logits as an output and as a description, and each piece's."""
        ids = functional.pad(ids, (3, 4))
        distinct, where = ids.unique(return_inverse=True)
        kept = ids > 0
        if self.training:
            kept = kept & (torch.rand(ids.shape) > 0.4 * self.noise)
        table = self.embed(self.described[distinct])
        table = functional.dropout(table, self.noise, self.training).float()
        x = functional.embedding(where, table).bfloat16() * kept[..., None]
        x = self.first(stack_rows(x, 5, 1)).relu()
        x = self.second(stack_rows(x, 4, 2)).relu()
        inside = 2 * torch.arange(x.shape[1]) < (ids > 0).sum(1, keepdim=True)
        pooled = (x * inside[..., None]).max(1).values
        pooled = functional.dropout(pooled, self.noise, self.training)
        logits: Tensor = self.head(self.hidden(pooled).relu()).float()
        return logits, self.marker(x)[..., 0].float().repeat_interleave(2, 1)


class Refined(nn.Module):
    """Adds a hidden layer to the screen's embeddings. A scan reads them from a table either way."""

    def __init__(self, plain: nn.Module, inputs: int) -> None:
        super().__init__()
        self.plain = plain
        self.up = nn.Linear(inputs, 384)
        self.down = nn.Linear(384, Screen.EMBEDDING)
        nn.init.zeros_(self.down.weight)

    def forward(self, described: Tensor) -> Tensor:
        """Returns a row for each piece."""
        rows: Tensor = self.plain(described) + self.down(self.up(described).relu())
        return rows


def stack_rows(x: Tensor, size: int, step: int) -> Tensor:
    """Joins each run of size rows into one, so that a convolution is a dense layer."""
    stop = x.shape[1] - size + 1
    return torch.cat([x[:, i : stop + i : step] for i in range(size)], 2)


class Judge(nn.Module):
    """The base model's first layers, which score a window and each of its pieces."""

    def __init__(self, base: Weights) -> None:
        super().__init__()
        # Frozen, and rounded as they will be stored, so training allows for the rounding.
        pieces = base["pieces"]
        self.step = pieces.std(1, keepdim=True) * 0.36
        self.nibbles = (pieces / self.step + 7.5).round().clamp(0, 15).to(torch.uint8)
        self.positions = nn.Parameter(base["positions"][: WINDOW + NAME + 2].clone())
        self.norm = layer_norm(base, "embeddings.LayerNorm")
        self.layers = nn.ModuleList(Layer(base, n) for n in range(JUDGE_LAYERS))
        # For each piece: its evidence, its share of attention, and whether it is injected.
        self.heads = nn.ModuleList(nn.Linear(WIDTH, 3) for _ in self.layers)
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)

    def opinions(self, samples: Sequence[Sample]) -> Iterator[tuple[Tensor, Tensor]]:
        """Yields, from each head in turn, a logit for each window and one for each piece."""
        ids = inputs(samples)
        x = self.norm((self.nibbles[ids] - 7.5) * self.step[ids] + self.positions[: ids.shape[1]])
        x = functional.dropout(x, 0.05, self.training).bfloat16()
        mask = torch.zeros(ids.shape).masked_fill(ids == 0, -1e4)
        for layer, head in zip(self.layers, self.heads, strict=True):
            x = layer(x, mask[:, None, None, :].bfloat16())
            evidence, share, injected = head(x).float().unbind(2)
            yield ((share + mask).softmax(1) * evidence).sum(1), injected
