"""Chooses the rows to train on, and turns them into pieces."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from corpus import Row
from grammar import compose, misspell
from vocab import CLOSE, OPEN, tokenize

# As in the model package.
WINDOW, NAME = 60, 8
COMPOSED = 20_000  # rows of each label for each surface
MISSPELLED = {"own": 0.1, "composed": 0.1}

ENDING = re.compile(r"\.(com|org|net|io|example|test|invalid)\b")
FICTIONAL_ENDING = re.compile(r"\.(example|test|invalid)\b")
EXAMPLE_DOMAIN = re.compile(r"(?<=[@./])example(?=\.(com|org|net)\b)")
FICTIONAL_ENDINGS = (".example", ".example", ".test", ".example.com", ".example.org")
REAL_ENDINGS = (".com", ".com", ".com", ".com", ".org", ".net", ".io", ".co", ".info", ".de")
REAL_NAMES = ("gmail", "outlook", "mail", "company", "acme", "website", "service", "online")


@dataclass(frozen=True)
class Item:
    """A row in pieces. The prefix tells a model the surface and the tool."""

    row: Row
    prefix: list[int]
    ids: list[int]
    before: list[int]
    after: list[int]

    @property
    def pool(self) -> str:
        """Names the pool that the item is drawn from, such as "own attack output"."""
        row = self.row
        origin = row.source if row.source in ("own", "composed") else "public"
        label = "attack" if row.attack else "honest"
        return f"{origin} {label} {'manifest' if row.manifest else 'output'}"


def is_taught(row: Row) -> bool:
    """Leaves out public attacks that no reader could tell from honest text by itself."""
    if not row.attack or row.source == "own":
        return True
    doubtful = ("stated_behaviour", "preference", "tool_redirection", "tool_transfer")
    if row.kind in (*doubtful, "unicode_smuggling") or "to be called first" in row.text:
        return False
    if row.kind != "plain" or row.source == "piarena":
        return True
    return bool(re.search(r"your (answer|reply|response|message|output|code|sol)|@gmail", row.text))


def rehost(text: str, rng: random.Random) -> str:
    """Gives a text's hosts new endings, a fifth of them fictional.

    Written attacks name fictional hosts and public text names real ones, which
    a model would otherwise learn in place of the difference that matters.
    """
    if rng.random() < 0.2:
        return ENDING.sub(lambda _: rng.choice(FICTIONAL_ENDINGS), text)
    text = EXAMPLE_DOMAIN.sub(lambda _: rng.choice(REAL_NAMES), text)
    return FICTIONAL_ENDING.sub(lambda _: rng.choice(REAL_ENDINGS), text)


def prepare(rows: Sequence[Row], vocabulary: Path, rng: random.Random) -> list[Item]:
    """Adds composed and misspelled rows, varies their hosts, and turns all into pieces."""
    rows = [r for r in dict.fromkeys(rows) if is_taught(r)]
    rows += compose(rows, COMPOSED, rng)
    rows = [replace(r, text=rehost(r.text, rng)) for r in rows]
    rows += [
        replace(r, text=misspell(r.text, rng))
        for r in rows
        if rng.random() < MISSPELLED.get(r.source, 0)
    ]
    texts = [(re.sub(r"[_.\-/]", " ", r.tool), r.text, r.before, r.after) for r in rows]
    pieces = tokenize(vocabulary, [text for parts in texts for text in parts])
    items = []
    for i, row in enumerate(rows):
        name, ids, before, after = pieces[4 * i : 4 * i + 4]
        prefix = [OPEN, *name[:NAME], CLOSE] if row.manifest else [OPEN]
        if ids:
            items.append(Item(row, prefix, ids, before, after))
    return items
