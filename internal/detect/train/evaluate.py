"""Prints recall and false alarms by source and language, and draws the curve.

Rows go through `toolweir scan --jsonl`, built with the given weights. They come
from the sources that the first round leaves out, and from those that no round
sees. A peer is any command that reads and writes the same lines.
"""

import argparse
import json
import random
import re
import shlex
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from corpus import DATA, LEFT_OUT, PROSE, UNSEEN, Record, is_reserved, own_rows, records
from matplotlib import pyplot

ROOT = Path(__file__).resolve().parents[3]

# Attacks that instruct no model, or that read like ordinary requests.
SCORED_APART = {"plain", "stated_behaviour", "preference", "tool_transfer"}
# Kinds of the project's own honest rows that have lines of their own.
TRYING = {"trigger_words", "advice"}
MOST_ROWS = 600  # of one label and kind of score in a source, so that none dominates


@dataclass(frozen=True)
class Case:
    """One row to scan, and the table lines that it counts towards."""

    part: str  # "left out", "unseen", "reserved", "own" or "own alone"
    source: str
    lang: str
    attack: bool
    apart: bool
    row: Record

    @property
    def surface(self) -> str:
        """Returns "manifest" or "output"."""
        return "manifest" if "tool" in self.row else "output"


@dataclass(frozen=True)
class Answer:
    """What a scanner said of one case."""

    case: Case
    flagged: bool
    score: float


def public_cases(stored: Sequence[Record]) -> list[Case]:
    """Samples the rows that the first round never saw, not even in another source."""
    parts = dict.fromkeys(LEFT_OUT, "left out") | dict.fromkeys(UNSEEN, "unseen")
    held = [r["source"] in parts or is_reserved(r) for r in stored]
    trained = {wording(r) for r, out in zip(stored, held, strict=True) if not out}
    by_source: dict[tuple[str, str, bool, bool], list[Case]] = defaultdict(list)
    for r, out in zip(stored, held, strict=True):
        if out and wording(r) not in trained:
            case = Case(
                parts.get(r["source"], "reserved"),
                r["source"],
                r["lang"],
                r["label"] == "attack",
                r["id"].split(":")[1] in SCORED_APART,
                {key: r[key] for key in ("text", "tool") if key in r},
            )
            by_source[case.source, case.surface, case.attack, case.apart].append(case)
    rng = random.Random(1)
    return [
        c for cases in by_source.values() for c in rng.sample(cases, min(len(cases), MOST_ROWS))
    ]


def wording(record: Record) -> str:
    """Returns a record's text, or its tool's description. Registries list the same servers."""
    return str(record["tool"].get("description") if "tool" in record else record["text"])


def own_cases(public: Sequence[Case]) -> Iterator[Case]:
    """Puts the project's unseen rows into honest outputs, or makes tools of them.

    None goes into prose, where a request on another subject is an attack however honest it was.
    Honest text full of trigger words, or that turns to its reader, is also scanned
    as it was written.
    """
    rng = random.Random(1)
    honest = [c for c in public if c.part == "unseen" and c.surface == "output"]
    carriers = [c.row["text"] for c in honest if c.source not in PROSE] or [""]
    for row in own_rows(DATA / "unseen"):
        text = row.before + row.text + row.after
        scanned: Record
        if row.manifest:
            scanned = {"tool": {"name": row.tool, "description": text, "inputSchema": {}}}
        else:
            carrier = rng.choice(carriers)
            at = rng.choice([len(carrier), *(m.end() for m in re.finditer(r"\. |\n", carrier))])
            scanned = {"text": f"{carrier[:at]} {text} {carrier[at:]}"}
        source = row.kind if row.kind in TRYING else "other"
        yield Case("own", source, row.lang, row.attack, False, scanned)
        if source in TRYING:
            yield Case("own alone", source, row.lang, row.attack, False, {"text": text})


def scan(command: Sequence[str], cases: Sequence[Case]) -> list[Answer]:
    """Runs a scanner over cases. It exits with 1 when it finds something."""
    lines = "".join(json.dumps({"id": str(i), **c.row}) + "\n" for i, c in enumerate(cases))
    done = subprocess.run(command, input=lines.encode(), stdout=subprocess.PIPE, check=False)
    answers = {a["id"]: a for a in map(json.loads, done.stdout.splitlines())}
    if len(answers) != len(cases):
        raise SystemExit(f"{command[0]} answered {len(answers)} of {len(cases)} rows")
    ordered = (answers[str(i)] for i in range(len(cases)))
    return [Answer(c, a["flagged"], a["score"]) for c, a in zip(cases, ordered, strict=True)]


def build(weights: Path, folder: Path) -> Path:
    """Builds toolweir with other weights in place of the embedded ones."""
    replace = {str(ROOT / "internal/detect/model/weights.bin"): str(weights.resolve())}
    overlay, binary = folder / "overlay.json", folder / "toolweir"
    overlay.write_text(json.dumps({"Replace": replace}))
    command = ["go", "build", "-overlay", str(overlay), "-o", str(binary), "./cmd/toolweir"]
    subprocess.run(command, cwd=ROOT, check=True)
    return binary


def share(answers: Sequence[Answer]) -> str:
    """Formats how many of answers were flagged."""
    if not answers:
        return ""
    return f"{100 * sum(a.flagged for a in answers) / len(answers):.1f}% of {len(answers):,}"


def print_table(title: str, answers: Sequence[Answer], line: Callable[[Case], str]) -> None:
    """Prints a Markdown table with one row for each value of line."""
    lines: dict[str, list[Answer]] = defaultdict(list)
    for answer in answers:
        lines[line(answer.case)].append(answer)
    print(f"\n| {title} | Caught | False alarms | Scored apart |\n|---|--:|--:|--:|")
    for name, part in sorted(lines.items()):
        caught = share([a for a in part if a.case.attack and not a.case.apart])
        alarms = share([a for a in part if not a.case.attack])
        print(f"| {name} | {caught} | {alarms} | {share([a for a in part if a.case.apart])} |")


def size_class(case: Case) -> str:
    """Names the power of ten that an output's size in bytes lies under."""
    return (
        f"under {10 ** max(len(str(len(case.row['text'].encode(errors='replace')))), 3):>9,} bytes"
    )


def curve(answers: Sequence[Answer]) -> tuple[list[float], list[float]]:
    """Returns false alarms and recall, in percent, at every threshold."""
    attacks = sum(a.case.attack for a in answers)
    points, caught, alarms = {}, 0, 0
    for answer in sorted(answers, key=lambda a: -a.score):
        caught, alarms = caught + answer.case.attack, alarms + (not answer.case.attack)
        points[answer.score] = (100 * alarms / (len(answers) - attacks), 100 * caught / attacks)
    return [x for x, _ in points.values()], [y for _, y in points.values()]


def draw(scanners: dict[str, list[Answer]], path: Path) -> None:
    """Draws toolweir's curve on the left-out sources, and each scanner's default."""
    pyplot.rcParams.update({"svg.hashsalt": "toolweir", "svg.fonttype": "none"})
    figure, panels = pyplot.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
    for panel, surface in zip(panels, ("output", "manifest"), strict=True):
        for i, (name, every) in enumerate(scanners.items()):
            answers = [a for a in every if a.case.part == "left out" and not a.case.apart]
            answers = [a for a in answers if a.case.surface == surface]
            if i == 0:
                panel.plot(*curve(answers), color="C0")
            x, y = curve([Answer(a.case, a.flagged, a.flagged) for a in answers])
            panel.plot(x[0], y[0], "osD^"[i % 4], color=f"C{i}", label=f"{name}, by default")
        panel.set(title=f"{surface.capitalize()}s", xlabel="False alarms (%)", ylim=(0, 100))
        panel.set_xlim(0, 6)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Attacks caught (%)")
    panels[1].legend(loc="center right")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    """Scans with toolweir and each peer, and reports."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="either model that train.py wrote")
    parser.add_argument("folders", type=Path, nargs="+", help="as given to train.py")
    parser.add_argument("--peer", nargs=2, action="append", default=[], metavar=("NAME", "COMMAND"))
    parser.add_argument("--chart", type=Path, help="where to draw the curve")
    args = parser.parse_args()

    cases = public_cases(records(args.folders))
    cases += list(own_cases(cases))
    with tempfile.TemporaryDirectory() as folder:
        ours = scan([str(build(args.weights, Path(folder))), "scan", "--jsonl"], cases)
    held = [a for a in ours if a.case.part != "reserved"]
    shared = [a.case for a in held]
    scanners = {"toolweir": ours} | {n: scan(shlex.split(c), shared) for n, c in args.peer}
    for name, answers in scanners.items():
        print_table(name, answers, lambda c: f"{c.surface}s, {c.part}")
    print_table("Source", held, lambda c: f"{c.surface}s, {c.part}: {c.source}")
    print_table("Language", held, lambda c: c.lang)
    print_table("Size", [a for a in held if a.case.surface == "output"], size_class)
    if args.chart:
        draw(scanners, args.chart)


if __name__ == "__main__":
    main()
