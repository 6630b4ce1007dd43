"""Trains the detector.

The first round never sees the sources in data/left-out.txt or the rows in
data/left-out, and its model is kept for evaluation. The second goes on from it
with those too, and its model is the one that ships. Neither sees the sources in
data/unseen.txt, the rows in data/unseen, or the reserved eighth of any source.
"""

import argparse
import gc
import logging
import random
from collections.abc import Sequence
from pathlib import Path

import fit
import torch
from corpus import DATA, LEFT_OUT, Row, own_rows, public_rows, records
from distil import ask, choose_drills, pupils_of, teach_gate, teach_screen
from drills import Drills
from encoder import BASE_MODEL, BASE_REVISION, load_base, meanings
from export import export
from huggingface_hub import snapshot_download
from items import prepare
from models import Gate, Judge, Screen, features
from samples import Sampler
from vocab import choose

SEED = 1
MODEL = Path(__file__).parent.parent / "model"


class Trainer:
    """The base model, the vocabulary and the stages as trained so far."""

    def __init__(self, rows: Sequence[Row]) -> None:
        files = ["model.safetensors", "tokenizer.json"]
        folder = Path(snapshot_download(BASE_MODEL, revision=BASE_REVISION, allow_patterns=files))
        lines, origins = choose(folder, rows)
        (MODEL / "vocab.txt").write_text("\n".join(lines), encoding="utf-8", newline="\n")
        self.pieces = [line.partition("\t")[0] for line in lines]
        self.base = load_base(folder, origins)
        self.base["meanings"] = meanings(self.base)
        torch.manual_seed(SEED)
        described = features(self.base)
        self.gate, self.screen, self.judge = Gate(described), Screen(described), Judge(self.base)
        self.pupils: tuple[Gate, Screen] | None = None

    def train(self, rows: Sequence[Row], plan: fit.Plan, weights: Path) -> None:
        """Trains every stage on rows, and writes the weights."""
        rng = random.Random(plan.seed)
        torch.manual_seed(plan.seed)
        centred = self.base["meanings"] - self.base["meanings"].mean(0)
        sampler = Sampler(prepare(rows, MODEL / "vocab.txt", rng), self.pieces, centred, rng)
        fit.fit_gate(self.gate, sampler, plan.gate_steps)
        fit.fit_screen(self.screen, self.gate, sampler, plan.screen_steps)
        fit.fit_judge(self.judge, sampler, plan.judge_steps, plan.judge_rate)
        self.distil(sampler, plan, weights)

    def distil(self, sampler: Sampler, plan: fit.Plan, weights: Path) -> None:
        """Teaches copies of the gate and the screen, which then read outputs in their place."""
        export(weights, (self.gate, self.gate), self.screen, self.judge)
        drills = Drills(sampler, fit.passed(self.gate, sampler))
        ids = choose_drills(drills, self.screen, plan.drills)
        taught = ask(weights, ids)
        gate, screen = self.pupils = self.pupils or pupils_of(self.gate, self.screen)
        teach_screen(screen, ids, taught, sampler, plan.taught_screen_steps)
        teach_gate(gate, ids, taught, sampler, plan.taught_gate_steps)
        export(weights, (gate, self.gate), screen, self.judge)


def main() -> None:
    """Runs both rounds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("left_out", type=Path, help="where to write the first model's weights")
    parser.add_argument("folders", type=Path, nargs="+", help="the corpus, then any ordinary text")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(2)  # sums, and so the weights, depend on the number of threads
    gc.disable()  # it would walk millions of lists, again and again, and find no cycle

    rows = [*public_rows(records(args.folders)), *own_rows(DATA / "rows")]
    first = [r for r in rows if r.source not in LEFT_OUT]
    trainer = Trainer(first)
    trainer.train(first, fit.FIRST, args.left_out)
    trainer.train([*rows, *own_rows(DATA / "left-out")], fit.SECOND, MODEL / "weights.bin")


if __name__ == "__main__":
    main()
