"""Replay five growing snapshots of `dblp_min3` through `implicitce run`, into one folder.

Run: IMPLICITCE_DATA=<folder> python benchmarks/retraining.py
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet
from public_data import dataset_of, default_split, read_domains
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from snapshots import SHARES, snapshot
from workspace import PROGRAM, SIDES

from implicitce import ImplicitCE
from implicitce.interactions.labels import Labels, read_labels
from implicitce.interactions.matrix import Interactions
from implicitce.metrics.intervals import paired_interval
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import rank_users
from implicitce.models.vectors import user_vectors

MIN_POSITIVES = 20


def replay(domains: list[Interactions], folder: Path) -> list[ImplicitCE]:
    """The model that was served after each night."""
    served = []
    files = [f"--{side}={folder / side}.parquet" for side in SIDES]
    for share in SHARES:
        for side, domain in zip(SIDES, domains, strict=True):
            pyarrow.parquet.write_table(
                snapshot(domain, share).to_table(), f"{folder / side}.parquet"
            )
        command = [PROGRAM, "run", *files, f"--out={folder / 'run'}", "--set=baselines=popularity"]
        done = subprocess.run(command, capture_output=True, text=True)
        record = json.loads((folder / "run" / "metrics.json").read_bytes())
        training = record["training"]
        print(f"{share:.0%}: exit {done.returncode}, training {training['seconds']:.1f} s")
        print(f"  {record['verdict']['reason']}\n  {training['descent']}", flush=True)
        if done.returncode:
            print(done.stdout[-600:], done.stderr[-600:])
        served.append(ImplicitCE.load(folder / "run"))
    return served


def topic_auc(models: dict[str, ImplicitCE], users: Interactions, labels: Labels) -> None:
    """Classifiers are fitted on the first model's embeddings, and tested on every model's."""
    users = users.take(labels.lists(users.users))
    truth = labels.for_users(users.users).matrix.toarray()
    truth = truth[:, truth.sum(axis=0) >= MIN_POSITIVES]
    vectors = np.array([user_vectors(model, users) for model in models.values()])
    chances = np.zeros((len(models), *truth.shape))
    for fit, test in KFold(5, shuffle=True, random_state=0).split(truth):
        classifier = OneVsRestClassifier(LogisticRegression()).fit(vectors[0, fit], truth[fit])
        chances[:, test] = [classifier.predict_proba(each[test]) for each in vectors]
    print(f"Mean AUC of {truth.shape[1]} topics on {len(users):,} test users")
    for name, each in zip(models, chances, strict=True):
        print(f"  {name}: {roc_auc_score(truth, each):.4f}")


def main() -> None:
    data = Path(os.environ["IMPLICITCE_DATA"], "dblp_min3")
    with tempfile.TemporaryDirectory() as folder:
        first, *_, fourth, fifth = replay(read_domains(data), Path(folder))

    split = default_split(data)
    dataset = dataset_of(split)
    cold = ImplicitCE().fit_dataset(dataset)
    warm = ImplicitCE().following(fourth).fit_dataset(dataset)  # again, to be timed beside it
    print(f"Training: cold {cold.training.seconds:.1f} s, warm {warm.training.seconds:.1f} s")
    theirs, ours = (
        measure(rank_users(model.scores, split.test, model.catalogue, model.block_size))
        for model in (cold, fifth)
    )
    for metric in ("correlation", "ndcg@10"):
        gain = paired_interval(ours[metric], theirs[metric])
        print(f"{metric}: cold {theirs[metric].mean():.4f}, warm {ours[metric].mean():.4f}, {gain}")
    models = {"first": first, "fifth": fifth, "from scratch, not rotated": cold}
    topic_auc(models, split.test.auxiliary, read_labels(data / "topics.csv.gz"))


if __name__ == "__main__":
    main()
