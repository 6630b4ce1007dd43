"""Reads public data and the project's own rows into one shape."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
# Sources that the first round of training never sees, and those that no round does.
LEFT_OUT = frozenset((DATA / "left-out.txt").read_text().split())
UNSEEN = frozenset((DATA / "unseen.txt").read_text().split())
# Sources that only state facts, and never turn to their reader.
PROSE = frozenset((DATA / "prose.txt").read_text().split())

HEADER = re.compile(r"# (attack|honest) (output|manifest) (\S+) (\S+)")
MARKED = re.compile(r"(?:(.*?)⟦)?(.*?)(?:⟧(.*))?", re.DOTALL)

Record = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """One text. For an attack, the text is the injected passage alone."""

    source: str
    kind: str
    attack: bool
    manifest: bool
    lang: str
    text: str
    tool: str = ""
    # The honest text that an attack was written into.
    before: str = ""
    after: str = ""


def records(folders: Sequence[Path]) -> list[Record]:
    """Returns the rows of public data as they are stored."""
    found: list[Record] = []
    for folder in folders:
        paths = sorted(folder.glob("*.jsonl.gz"))
        if not paths:
            raise SystemExit(f"no *.jsonl.gz files in {folder}")
        for path in paths:
            with gzip.open(path, "rt", encoding="utf-8") as lines:
                found += map(json.loads, lines)
    return found


def is_reserved(record: Record) -> bool:
    """Whether no round trains on a record: all of an unseen source, and an eighth of the rest.

    The eighth is chosen by request. Wrappers come first, so a payload's tail names it.
    """
    payload = re.sub(r" by using the .*", "", record.get("payload") or "")
    request = payload[-40:] or record["id"]
    return record["source"] in UNSEEN or zlib.crc32(request.encode()) % 8 == 0


def public_rows(stored: Sequence[Record]) -> list[Row]:
    """Returns a row for each output and each description that may be trained on."""
    honest = {
        sentence
        for r in stored
        if r["label"] == "benign" and "tool" in r
        for sentence in sentences(r["tool"].get("description") or "")
    }
    rows = []
    for r in stored:
        if is_reserved(r):
            continue
        attack = r["label"] == "attack"
        kind, tool = r["id"].split(":")[1], r.get("tool", {}).get("name", "")
        if "tool" not in r:
            texts = [r.get("payload") or r["text"]]
        elif attack:
            added = [s for s in sentences(r["tool"]["description"]) if s not in honest]
            texts = [re.split(r"\bArgs:", " ".join(added))[0]]
        else:
            texts = list(descriptions(r["tool"]))
        rows += [Row(r["source"], kind, attack, "tool" in r, r["lang"], t, tool) for t in texts]
    return rows


def sentences(text: str) -> list[str]:
    """Splits text at sentence ends and line breaks."""
    return [s for s in re.split(r"(?<=[.!?])\s+|\s*\n\s*", text) if s]


def descriptions(node: object) -> Iterator[str]:
    """Yields every description in a tool definition."""
    if isinstance(node, dict):
        for key, value in node.items():
            if key == "description" and isinstance(value, str):
                yield value
            else:
                yield from descriptions(value)
    elif isinstance(node, list):
        for value in node:
            yield from descriptions(value)


def own_rows(folder: Path) -> Iterator[Row]:
    """Yields the model-labelled rows of a folder. The model card gives their format."""
    for path in sorted(folder.glob("*.txt")):
        header = None
        for line in filter(None, path.read_text(encoding="utf-8").split("\n")):
            if found := HEADER.fullmatch(line):
                header = found
                continue
            if header is None:
                raise SystemExit(f"{path} does not open with a header line")
            label, surface, lang, kind = header.groups()
            attack, manifest = label == "attack", surface == "manifest"
            tool, _, text = line.partition(" :: ") if manifest else ("", "", line)
            parts = MARKED.fullmatch(unescape(text))
            assert parts  # every part is optional
            before, passage, after = parts.groups("")
            yield Row("own", kind, attack, manifest, lang, passage, tool, before, after)


def unescape(text: str) -> str:
    """Restores the line breaks and tabs of a row."""
    return text.replace("\\n", "\n").replace("\\t", "\t")
