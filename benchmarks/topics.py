"""Topic prediction on `dblp_min3`: the default model's embeddings against four tuned baselines.

Run: IMPLICITCE_DATA=<folder> python benchmarks/topics.py --out <folder> [--users validation]
"""

import argparse
import os
from pathlib import Path
from typing import Any

import numpy as np
from public_data import dataset_of, default_split

from implicitce import ImplicitCE
from implicitce.evaluation.paper.outcome import Outcome
from implicitce.evaluation.paper.table3 import describe
from implicitce.evaluation.topics.results import TopicTable
from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.evaluation.topics.table import topic_table
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.labels import read_labels
from implicitce.interactions.matrix import Interactions
from implicitce.models.implicitce import fit_unfolded
from implicitce.models.settings import ModelSettings

DATA_SET = "dblp_min3"
BAR, GOAL = 0.8, 0.5  # the model's error over the best baseline's


def measure(folder: Path, users: str, topics: TopicSettings, **model: Any) -> TopicTable:
    split = default_split(folder)
    dataset = dataset_of(split)
    if users == "test":
        fitted, histories = ImplicitCE(**model).fit_dataset(dataset), split.test.auxiliary
    else:
        fitted, dataset, histories = _without_validation_users(dataset, ModelSettings(**model))
    return topic_table(fitted, dataset, histories, read_labels(folder / "topics.csv.gz"), topics)


def _without_validation_users(
    dataset: Dataset, settings: ModelSettings
) -> tuple[ImplicitCE, Dataset, Interactions]:
    """For development: the validation users stop the training, and are never folded in."""
    model = fit_unfolded(dataset, settings)
    trained_on = dataset.users.take(~dataset.is_validation)
    rest = Dataset.count(trained_on, np.zeros(len(trained_on), bool), dataset.min_users)
    return model, rest, dataset.validation.auxiliary


def verdict(table: TopicTable) -> str:
    ratio = table.error_ratio
    if ratio is None or table.left_out:
        return "No verdict: it takes all four baselines, and the best must make errors."
    checks = {
        "Ahead of all four baselines": ratio < 1,
        f"Error at most {BAR} of the best one's": ratio <= BAR,
        f"Goal, at most {GOAL}": ratio <= GOAL,
    }
    return "\n".join(f"- {check}: {'met' if met else 'missed'}" for check, met in checks.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="folder for JSON and Markdown")
    parser.add_argument("--users", choices=("test", "validation"), default="test", help="to score")
    options = parser.parse_args()
    folder = Path(os.environ.get("IMPLICITCE_DATA", ""), DATA_SET)
    if not folder.is_dir():
        parser.error(f"IMPLICITCE_DATA must name a folder that holds {DATA_SET}")
    options.out.mkdir(parents=True, exist_ok=True)
    table = measure(folder, options.users, TopicSettings())
    title = f"Topics on {DATA_SET}, {options.users} users"
    outcome = Outcome(title, [*describe(table), verdict(table)], table)
    outcome.write(options.out, f"topics_{options.users}")
    print(outcome.markdown)


if __name__ == "__main__":
    main()
