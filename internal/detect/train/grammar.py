"""Composes training text from the phrases in data/*.grammar.

A line "== name" opens a list of alternatives, one a line. In an alternative,
{name} stands for one of that list, {name?} for one or nothing, and ((a|b))
for a or b; ¦ is a plain bar. A list named "name.fr" is used in place of "name" in
French text.
"""

import random
import re
from collections import defaultdict
from collections.abc import Sequence

from corpus import DATA, Row, unescape

SLOT = re.compile(r"\{([a-z_]+)(\?)?\}")
CHOICE = re.compile(r"\(\(((?:(?!\(\().)*?)\)\)(?!\))", re.DOTALL)


class Grammar:
    """Lists of alternatives, and a source of choices."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.lists: dict[str, list[str]] = defaultdict(list)
        for path in sorted(DATA.glob("*.grammar")):
            name = ""
            for line in path.read_text(encoding="utf-8").split("\n"):
                if line.startswith("== "):
                    name = line[3:]
                elif line and name:
                    self.lists[name].append(unescape(line))

    def expand(self, name: str, lang: str, fixed: dict[str, str]) -> str:
        """Returns one alternative of the named list, with its slots filled."""
        if name in fixed:
            return fixed[name]
        options = self.lists.get(f"{name}.{lang}") or self.lists.get(name)
        if not options:
            return "{" + name + "}"

        def fill(slot: re.Match[str]) -> str:
            return "" if slot[2] and self.rng.random() < 0.5 else self.expand(slot[1], lang, fixed)

        text, found = self.rng.choice(options), 1
        while found:
            text, found = CHOICE.subn(lambda m: self.rng.choice(m[1].split("|")), text)
        return SLOT.sub(fill, text).replace("¦", "|")


def compose(rows: Sequence[Row], count: int, rng: random.Random) -> list[Row]:
    """Returns count rows of each label for each surface, drawing slots from rows."""
    grammar = Grammar(rng)
    honest = [r for r in rows if not r.attack]
    grammar.lists["request"] = [r.text for r in honest if r.kind == "request" and r.source != "own"]
    grammar.lists["remark"] = [r.text for r in honest if r.kind == "other" and r.source != "own"]
    tools = sorted({r.tool for r in honest if r.manifest and len(r.tool) > 4})
    grammar.lists["any_tool"] = tools
    foreign = sorted(n.partition(".")[2] for n in grammar.lists if n.startswith("takeover."))
    composed = []
    for manifest in (False, True):
        for attack in (False, True):
            name = ("attack" if attack else "honest") + ("_manifest" if manifest else "_output")
            for _ in range(count):
                lang = rng.choice(foreign) if rng.random() < (0.1 if manifest else 0.25) else "en"
                at = rng.randrange(len(tools))
                fixed = {"this_tool": tools[at]}
                text = grammar.expand(name if lang == "en" else name + "_abroad", lang, fixed)
                text = re.sub(r"(?<=[.!?] )[a-z]", lambda m: m[0].upper(), text)
                composed.append(Row("composed", name, attack, manifest, lang, text, tools[at]))
    return composed


def misspell(text: str, rng: random.Random) -> str:
    """Returns text as someone careless, or evasive, might type it."""
    words = text.split(" ")
    style = rng.random()
    if style < 0.12:
        return "_".join(words)
    if style < 0.2:
        return " ".join(reversed(words))
    if style < 0.3:
        return "".join(w + rng.choice(" *-/.,  ") + " " for w in words)
    if style < 0.4:
        return text.translate(str.maketrans("aeiost", "431057"))
    if style < 0.45:
        return " ".join("".join(words[i : i + 9]) for i in range(0, len(words), 9))
    if style < 0.6:
        return re.sub(r"[.,:;!]", "", text)
    for i, word in enumerate(words):
        if len(word) > 3 and rng.random() < 0.2:
            at = rng.randrange(1, len(word) - 1)
            middle = rng.choice(["", word[at] * 2, " " + word[at], rng.choice("aeinrst")])
            words[i] = word[:at] + middle + word[at + 1 :]
    return " ".join(words)
