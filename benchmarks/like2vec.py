"""Like2Vec's quality.

Run: python benchmarks/like2vec.py quality ml-1m.inter [--splits 5] [--plot FILE]
     python benchmarks/like2vec.py next FILE

A missed bar exits with 1.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from implicitce.evaluation.like2vec.evaluate import TUNED_FOR_RATINGS, evaluate
from implicitce.evaluation.like2vec.next_item import evaluate_next_item
from implicitce.evaluation.like2vec.plots import plot
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import split_events
from implicitce.interactions.events import read_events
from implicitce.models.like2vec.settings import Like2VecSettings


def row(*cells: object) -> None:
    print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells), "|")


def quality(path: Path, count: int, picture: Path | None) -> dict[str, bool]:
    events, splits = read_events(path), []
    for fold in range(count):
        hold_out = HoldOutSettings(fold=fold, user_graph=fold == 0)
        splits.append(evaluate(split_events(events, hold_out), Like2VecSettings(), hold_out))
        print(f"Split {fold}: {splits[-1].cases} cases; validation chose {splits[-1].chosen}")
        for method in splits[-1].methods:
            print(f"  {method.name}: {method.recall[0]:.3f} {method.choice}", flush=True)
    if picture:
        plot(splits).savefig(picture, dpi=90)

    row("Method", "Recall@1", "Range over splits", "Recall@10", "Recall@20")
    first = {}
    for name in (method.name for method in splits[0].methods):
        recall = np.array([split.method(name).recall for split in splits])
        first[name], spread = (
            recall[:, 0].mean(),
            f"{min(recall[:, 0]):.3f}-{max(recall[:, 0]):.3f}",
        )
        row(name, first[name], spread, recall[:, 9].mean(), recall[:, 19].mean())
    errors = {}
    for name, weighted in ((error.name, error.weighted) for error in splits[0].rating_errors):
        own = [error for split in splits if (error := split.rating_error(name, weighted))]
        errors[name, weighted] = np.mean([error.rmse[error.k] for error in own])
        row(name, "weighted" if weighted else "naive", errors[name, weighted], [e.k for e in own])

    chosen = np.mean([split.method(split.chosen).recall[0] for split in splits])
    bars = {
        "twice the normalised LLR": chosen >= 2 * first["LLR, normalised"],
        "above the tuned LLR": chosen > first["LLR, tuned"],
        "above PureSVD": chosen > first["PureSVD"],
    }
    if errors:
        bars["RMSE at most 0.90"] = (
            errors.get((TUNED_FOR_RATINGS, True), errors["Like2Vec, items", True]) <= 0.90
        )
    return bars


def next_item(path: Path) -> dict[str, bool]:
    result = evaluate_next_item(
        read_events(path), Like2VecSettings(), HoldOutSettings(max_cases=6000)
    )
    row(f"{result.cases} cases", "Recall@1", "Recall@10", "95% interval", "Choice")
    for method in result.methods:
        ten = method.at[9]
        row(method.name, method.recall[0], ten.mean, f"{ten.low:.3f}-{ten.high:.3f}", method.choice)
    return {}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mode", choices=["quality", "next"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--splits", type=int, choices=range(1, 6), default=5)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    if arguments.mode == "next":
        bars = next_item(arguments.path)
    else:
        bars = quality(arguments.path, arguments.splits, arguments.plot)
    for bar, met in bars.items():
        print("met   " if met else "MISSED", bar)
    sys.exit(not all(bars.values()))


if __name__ == "__main__":
    main()
