"""The window: what a model is shown at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from vocab import FIELD, NEWLINE, QUERY, STOP

STOPS = (FIELD, NEWLINE, STOP, QUERY)

# The probability of an attack that a model is taught to give a window. An output written to
# resemble an attack is rare in use, and some attacks read just like it: teaching that it is merely
# unlikely to be one keeps those attacks above ordinary text. A stray request is one that breaks
# into prose on another subject.
HONEST, TWIN, STRAY, ATTACK = 0.002, 0.06, 0.8, 0.99


@dataclass(frozen=True, slots=True)
class Sample:
    """One window. body[start:end] was inserted into the rest."""

    prefix: list[int]
    body: list[int]
    start: int = 0
    end: int = 0
    chance: float = HONEST

    def size(self) -> int:
        """Returns the number of pieces that a model reads."""
        return len(self.prefix) + len(self.body)

    def inserted(self) -> "Sample":
        """Returns the inserted part alone, where a request is no longer stray."""
        if self.end <= self.start:
            return self
        body = self.body[self.start : self.end]
        return Sample(
            self.prefix, body, 0, len(body), TWIN if self.chance == STRAY else self.chance
        )


def highest(
    windows: Sequence[Sample], score: Callable[[Sequence[Sample]], Tensor], share: float
) -> list[Sample]:
    """Returns the given share of windows that score highest."""
    windows = sorted(windows, key=lambda w: len(w.body))
    scores = torch.cat([score(windows[i : i + 512]) for i in range(0, len(windows), 512)])
    return [windows[i] for i in scores.topk(int(share * len(windows))).indices.tolist()]


def pad(rows: Sequence[Sequence[int]], width: int = 0) -> Tensor:
    """Stacks rows, filling the shorter ones with the padding piece."""
    stacked = np.zeros((len(rows), max(width, *map(len, rows))), np.int64)
    for i, row in enumerate(rows):
        stacked[i, : len(row)] = row
    return torch.from_numpy(stacked)
