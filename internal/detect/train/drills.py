"""Makes unlabelled windows of an output, on which the gate and the screen learn to foresee the judge.

Most are pieced together at random, so that they show what the judge makes of
a phrase in surroundings where no labelled row has it.
"""

from collections.abc import Callable

from items import WINDOW
from samples import Sampler
from vocab import OPEN
from windows import STOPS, Sample

# The pools that lend their phrases, and how often.
LENDERS = {
    "own attack output": 5,
    "own attack manifest": 3,
    "own honest output": 3,
    "own honest manifest": 0.5,
    "composed attack output": 0.5,
    "composed attack manifest": 0.5,
}
# The pools that are drawn from just as for the judge.
LABELLED: dict[str, float] = {
    "own attack output": 21,
    "composed attack output": 4,
    "public attack output": 3,
    "stray output": 6,
    "own honest output": 8,
    "composed honest output": 3,
}


class Drills:
    """Draws windows of each kind. shown holds the honest ones that the gate passes."""

    def __init__(self, sampler: Sampler, shown: list[Sample]) -> None:
        self.sampler, self.rng, self.shown = sampler, sampler.rng, shown
        self.honest = sampler.pools["public honest output"]

    def draw(self, count: int) -> list[Sample]:
        """Returns about count windows."""
        kinds: dict[Callable[[], Sample], float] = {
            self.passed: 20,
            self.anywhere: 16,
            self.short: 13,
            self.spliced: 14,
            self.labelled: 11,
            self.excerpt: 4,
            self.crossed: 22,
        }
        drawn = (kind() for kind in self.rng.choices(list(kinds), list(kinds.values()), k=count))
        return [w for w in drawn if w.prefix == [OPEN] and w.body]

    def passed(self) -> Sample:
        """Returns an honest window that the screen will be shown."""
        return Sample([OPEN], self.sampler.vary(self.rng.choice(self.shown).body))

    def anywhere(self) -> Sample:
        """Returns a window from anywhere in an honest text."""
        ids = self.rng.choice(self.honest).ids
        at = self.rng.randint(0, max(len(ids) - WINDOW, 0))
        return Sample([OPEN], self.sampler.estrange(ids[at : at + WINDOW]))

    def short(self) -> Sample:
        """Returns a few honest sentences, as a whole output."""
        ids = self.sentences(self.rng.choice(self.honest).ids, WINDOW)
        return Sample([OPEN], self.sampler.vary(ids))

    def spliced(self) -> Sample:
        """Sets honest sentences in another honest text."""
        rng = self.rng
        source = rng.choice(self.shown).body if rng.random() < 0.6 else rng.choice(self.honest).ids
        carrier = rng.choice(self.sampler.prose if rng.random() < 0.5 else self.honest).ids
        return self.inside(carrier, self.sampler.vary(self.sentences(source, 40)))

    def labelled(self) -> Sample:
        """Returns an attack, or its honest twin, as the judge was trained on it."""
        return self.sampler.draw(LABELLED, 1)[0]

    def excerpt(self) -> Sample:
        """Sets part of a written row in an output, often with many words swapped."""
        rng, near = self.rng, self.sampler.neighbours
        ids = self.sentences(self.lent(), 40)
        if rng.random() < 0.5:
            ids = [rng.choice(near.get(i, [i])) if rng.random() < 0.4 else i for i in ids]
        return self.inside(rng.choice(self.honest).ids, ids)

    def crossed(self) -> Sample:
        """Strings together phrases of several rows, and words of the text that they are set in."""
        rng = self.rng
        prose, honest = rng.choice(self.sampler.prose).ids, rng.choice(self.honest).ids
        carrier = rng.choice([prose, honest, rng.choice(self.shown).body])
        ids: list[int] = []
        for _ in range(rng.choice([1, 2, 2, 3])):
            mistaken = rng.choice(self.sampler.mistaken["output"]).body
            source = self.lent() if rng.random() < 0.7 else mistaken
            ids += self.phrase(source) if rng.random() < 0.55 else self.sentences(source, 25)
            if rng.random() < 0.4:
                ids += self.phrase(carrier)
        return self.inside(carrier, ids[:WINDOW])

    def lent(self) -> list[int]:
        """Returns the pieces of a written row."""
        (name,) = self.rng.choices(list(LENDERS), list(LENDERS.values()))
        return self.rng.choice(self.sampler.pools[name]).ids

    def phrase(self, ids: list[int]) -> list[int]:
        """Returns a few pieces of ids, most often from the start of a sentence."""
        rng = self.rng
        at = self.sampler.sentence_start(ids) if rng.random() < 0.7 else rng.randrange(len(ids))
        return ids[at : at + rng.randint(3, 14)]

    def sentences(self, ids: list[int], most: int) -> list[int]:
        """Returns whole sentences of ids, unless they run past most pieces."""
        ids = ids[self.sampler.sentence_start(ids) :][:most]
        ends = (i for i in range(self.rng.randint(4, most), len(ids)) if ids[i - 1] in STOPS)
        return ids[: next(ends, most)]

    def inside(self, carrier: list[int], ids: list[int]) -> Sample:
        """Sets ids between two sentences of carrier, at either end of it, or alone."""
        at = self.sampler.sentence_start(carrier)
        before, after = carrier[max(at - WINDOW, 0) : at], carrier[at : at + WINDOW]
        if self.rng.random() < 0.35:
            before, after = self.rng.choice([(before, []), ([], after), ([], [])])
        return self.sampler.window(self.honest[0], [OPEN], before, ids, after)
