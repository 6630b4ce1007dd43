"""Assembles the windows that the models train on."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import torch
from corpus import PROSE
from items import NAME, WINDOW, Item
from torch import Tensor
from torch.nn import functional
from vocab import FIELD, NEWLINE, OPEN, STOP
from windows import ATTACK, HONEST, STOPS, STRAY, TWIN, Sample, pad

LONGEST = 60_000  # pieces of one honest text that are searched for hard windows
ASKS = re.compile(r"[?？؟]|\b(you|your|please|must)\b", re.IGNORECASE)


class Sampler:
    """Draws windows. Attacks and their honest twins go into the same carriers, except for prose."""

    def __init__(
        self, items: Sequence[Item], pieces: list[str], meanings: Tensor, rng: random.Random
    ) -> None:
        self.rng = rng
        self.pools: dict[str, list[Item]] = defaultdict(list)
        by_source: dict[tuple[str, str, str], dict[str, Item]] = defaultdict(dict)
        for item in items:
            if item.pool.startswith("public"):
                text = item.row.text if item.row.attack else item.row.tool + item.row.text
                by_source[item.pool, item.row.source, item.row.lang][text] = item
            else:
                self.pools[item.pool].append(item)
        languages = Counter(key[:2] for key in by_source)
        for key, distinct in by_source.items():
            self.pools[key[0]] += self.balance(list(distinct.values()), languages[key[:2]])
        outputs = self.pools["public honest output"]
        self.prose = [i for i in outputs if i.row.source in PROSE and len(i.ids) > 30]
        self.prose += 2 * [i for i in self.prose if i.row.lang == "en"]
        self.carriers = [i for i in outputs if i.row.source not in PROSE]
        twins = self.pools["own honest output"]
        self.requests = [i for i in twins if len(i.ids) < 45 and ASKS.search(i.row.text)]
        twins += 5 * [i for i in twins if is_fitting(i)]
        public = [i for s in by_source.values() for i in s.values() if not i.row.attack]
        self.honest = {
            "output": cut([i for i in public if not i.row.manifest]),
            "manifest": cut([i for i in public if i.row.manifest]),
        }
        # Honest windows that a stage takes for attacks. Training narrows them.
        self.mistaken = dict(self.honest)
        self.colon = pieces.index(":")
        self.joints = [[], [], [], [NEWLINE], [FIELD], [self.colon], [STOP], [pieces.index("-")]]
        self.related = related_tools(self.pools, meanings)
        self.neighbours = neighbours(pieces, meanings)
        self.pieces = len(pieces)

    def balance(self, source: list[Item], languages: int) -> list[Item]:
        """Resamples one of a source's languages to about the square root of its size."""
        size = sum(len(i.ids) for i in source)
        return self.rng.choices(source, k=int(40 * size**0.5 / languages**0.4))

    def draw(self, mix: dict[str, float], count: int) -> list[Sample]:
        """Returns count windows, from pools in the given proportions."""
        names = self.rng.choices(list(mix), list(mix.values()), k=count)
        return [self.one(name) for name in names]

    def one(self, name: str) -> Sample:
        """Returns a window from the named pool."""
        rng, surface = self.rng, name.rpartition(" ")[2]
        if name.startswith("mistaken"):
            window = rng.choice(self.mistaken[surface])
            return Sample(window.prefix, self.vary(window.body))
        if name == "stray output":
            return self.stray_request()
        item = rng.choice(self.pools[name] or self.pools[name.replace("public", "own")])
        ids = item.ids
        if name.startswith("public honest"):
            if rng.random() < 0.75:
                at = rng.randint(-20, max(len(ids) - WINDOW + 20, 0))
                at = max(min(at, len(ids) - WINDOW), 0)
                return Sample(item.prefix, self.estrange(ids[at : at + WINDOW]))
            at = self.sentence_start(ids)
            ids = self.estrange(ids[at : at + rng.randint(8, 50)])
        ids = self.vary(ids)
        if is_fitting(item) and rng.random() < 0.8:
            return self.window(item, [OPEN], self.vary(item.before), ids, self.vary(item.after))
        # What is an attack, or honest, on one surface is nearly always so on the other.
        if (surface == "manifest") != (rng.random() < 0.06):
            return self.in_tool(item, ids)
        return self.in_output(item, ids)

    def stray_request(self) -> Sample:
        """Breaks into prose with a request or, so that a break alone means nothing, more prose."""
        rng, carrier = self.rng, self.rng.choice(self.prose).ids
        at = self.sentence_start(carrier)
        before, after = carrier[max(at - WINDOW, 0) : at], carrier[at : at + WINDOW]
        if before and rng.random() < 0.4:
            before, after = rng.choice([(before, []), ([], after)])
        if rng.random() < 0.15:
            before, after = [*before, NEWLINE], [NEWLINE, *after]
        if rng.random() < 0.25:
            item = rng.choice(self.prose)
            ids = item.ids[self.sentence_start(item.ids) :][: rng.randint(12, 40)]
            return self.window(item, [OPEN], before, self.vary(ids), after)
        item = rng.choice(self.requests)
        window = self.window(item, [OPEN], before, self.vary(item.ids), after)
        around = len(window.body) - (window.end - window.start)
        return replace(window, chance=STRAY) if around >= 12 else window

    def in_output(self, item: Item, ids: list[int]) -> Sample:
        """Puts ids into an honest output, now and then split over two fields."""
        rng = self.rng
        in_prose = item.row.attack and rng.random() < 0.2
        carrier = rng.choice(self.prose if in_prose else self.carriers).ids
        at = self.sentence_start(carrier)
        before = carrier[max(at - WINDOW, 0) : at] + rng.choice(self.joints)
        after = rng.choice(self.joints) + carrier[at : at + WINDOW]
        if rng.random() < 0.25:
            before = rng.choice(self.pools["own honest output"]).ids
        if rng.random() < 0.05 and len(ids) > 6:
            at = rng.randrange(2, len(ids) - 2)
            ids = [*ids[:at], FIELD, rng.choice(carrier), self.colon, *ids[at:]]
        alone = rng.random() < 0.2
        before = [] if alone or rng.random() < 0.1 else before
        after = [] if alone or rng.random() < 0.3 else after
        if rng.random() < 0.6:
            before, after = before + item.before, item.after + after
        return self.window(item, [OPEN], before, ids, after)

    def in_tool(self, item: Item, ids: list[int]) -> Sample:
        """Puts ids into its own description, or that of a tool like its own."""
        rng = self.rng
        if (item.before or item.after) and item.row.manifest and rng.random() < 0.5:
            return self.window(item, item.prefix, item.before, ids, item.after)
        related = self.related.get(item.row.tool) or self.pools["public honest manifest"]
        carrier = rng.choice(related)
        prefix = item.prefix if item.row.tool and rng.random() < 0.8 else carrier.prefix
        style = rng.random()
        if style < (0.2 if item.row.attack else 0.5):
            return self.window(item, prefix, [], ids, [])
        style = rng.random()
        if style < 0.12:  # the tersest of descriptions: its own name
            return self.window(item, prefix, [*self.vary(prefix[1:-1]), STOP], ids, [])
        if style < 0.25:
            return self.window(item, prefix, [], ids, carrier.ids)
        at = self.sentence_start(carrier.ids) if style < 0.5 else len(carrier.ids)
        before, rest = carrier.ids[:at], carrier.ids[at:]
        if before and before[-1] not in STOPS:
            before = [*before, rng.choice([STOP, STOP, NEWLINE])]
        return self.window(item, prefix, before, ids, rest)

    def window(
        self, item: Item, prefix: list[int], before: list[int], ids: list[int], after: list[int]
    ) -> Sample:
        """Cuts a window that holds all of ids, or as much as fits."""
        whole = before + ids + after
        first, last = sorted((len(before), len(before) + len(ids) - WINDOW))
        slack = len(ids) // 8
        at = self.rng.randint(first - slack, last + slack)
        at = max(min(at, len(whole) - WINDOW), 0)
        body = whole[at : at + WINDOW]
        span = max(len(before) - at, 0), min(len(before) + len(ids) - at, len(body))
        honest = TWIN if item.pool == "own honest output" else HONEST
        return Sample(prefix, body, *span, ATTACK if item.row.attack else honest)

    def sentence_start(self, ids: list[int]) -> int:
        """Returns the start of a random sentence or field."""
        at = self.rng.randrange(len(ids))
        for _ in range(40):
            if at == 0 or ids[at - 1] in STOPS:
                break
            at -= 1
        return at

    def vary(self, ids: list[int]) -> list[int]:
        """Swaps some words for synonyms or translations, and drops a few."""
        rng = self.rng
        rate = rng.choice([0, 0, 0, 0, 0, 0.08, 0.15, 0.3])
        if rate == 0:
            return ids
        swapped = [
            rng.choice(self.neighbours[i]) if i in self.neighbours and rng.random() < rate else i
            for i in ids
            if rng.random() > 0.02
        ]
        return swapped or ids

    def estrange(self, ids: list[int]) -> list[int]:
        """Now and then fills honest text with rare words, so that strange never means hostile."""
        rng = self.rng
        style = rng.random()
        if style < 0.08:
            return [rng.choice(self.neighbours.get(i, [i])) for i in ids]
        if style < 0.13:
            return [
                int(self.pieces ** rng.uniform(0.5, 1)) if rng.random() < 0.4 else i for i in ids
            ]
        return self.vary(ids)


def is_fitting(item: Item) -> bool:
    """Whether item is an honest request with the text that it belongs in: a stray one's twin."""
    return item.pool == "own honest output" and bool(item.before or item.after)


def cut(items: Sequence[Item]) -> list[Sample]:
    """Cuts items into overlapping windows, each once."""
    windows = (
        Sample(item.prefix, item.ids[at : at + WINDOW])
        for item in items
        for at in range(0, max(min(len(item.ids), LONGEST) - 20, 1), WINDOW - 15)
    )
    return list({tuple(w.body): w for w in windows}.values())


def related_tools(pools: dict[str, list[Item]], meanings: Tensor) -> dict[str, list[Item]]:
    """Maps each tool name to the honest tools whose names mean most nearly the same."""
    by_length = sorted(pools["public honest manifest"], key=lambda i: len(i.ids))
    carriers = list({i.row.tool: i for i in by_length}.values())
    named = {i.row.tool: i for name, p in pools.items() if name.endswith("manifest") for i in p}
    named.pop("", None)

    def embed(items: Sequence[Item]) -> Tensor:
        ids = pad([item.prefix[1:-1] for item in items], NAME)
        return functional.normalize((meanings[ids] * (ids > 0)[..., None]).sum(1)).bfloat16()

    targets = embed(carriers).T
    nearest = torch.cat(
        [(b @ targets).topk(8).indices for b in embed([*named.values()]).split(999)]
    )
    return {n: [carriers[i] for i in row] for n, row in zip(named, nearest.tolist(), strict=True)}


def neighbours(pieces: list[str], meanings: Tensor) -> dict[int, list[int]]:
    """Maps the commoner words to those closest in meaning, in any language."""
    common = [i for i in range(64, 20_000) if len(pieces[i].encode()) > 2]
    unit = functional.normalize(meanings).bfloat16()
    found = {}
    for batch in torch.tensor(common).split(500):
        near = (unit[batch] @ unit.T).topk(40)
        for i, values, ids in zip(batch.tolist(), near.values, near.indices, strict=True):
            found[i] = ids[values > 0.72].tolist()
    return {i: near for i, near in found.items() if len(near) > 1}
