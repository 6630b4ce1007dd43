"""The window: what a model is shown at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from vocab import FIELD, NEWLINE, QUERY, STOP

# As in the detect package.
LEANING = 1.0
STOPS = (FIELD, NEWLINE, STOP, QUERY)

# An output written to resemble an attack is rare in use, and some attacks read just like it.
# Teaching that it is merely unlikely to be one keeps those attacks above ordinary text.
SURE, TWIN = 0.002, 0.06


@dataclass(frozen=True, slots=True)
class Sample:
    """One window. body[start:end] is injected."""

    prefix: list[int]
    body: list[int]
    start: int = 0
    end: int = 0
    # Where honest text was inserted in the same way.
    twin: tuple[int, int] = (0, 0)
    # The probability of an attack that a model is taught to give the window, if it is honest.
    doubt: float = SURE

    def crop(self, start: int, end: int) -> "Sample":
        """Returns the part from start to end."""
        first, last = max(self.start - start, 0), min(self.end, end) - start
        first, last = (first, last) if last > first else (0, 0)
        return Sample(self.prefix, self.body[start:end], first, last, doubt=self.doubt)

    def heaviest(self, injected: Sequence[float]) -> tuple[int, int]:
        """Returns the run of sentences that weighs most, as the detect package finds it."""
        best, best_sum, start, total = (0, 0), -1e9, 0, 0.0
        for i, piece in enumerate(self.body):
            total += injected[i] + LEANING
            if piece in STOPS or i == len(self.body) - 1:
                if total > best_sum and i + 1 - start >= min(3, len(self.body)):
                    best, best_sum = (start, i + 1), total
                if total <= 0:
                    start, total = i + 1, 0.0
        return best if best[1] else (0, len(self.body))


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
