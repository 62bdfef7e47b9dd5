"""The README's commands are run in this process, which has Keras loaded already."""

import re
import runpy
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from implicitce.cli import app

USUAL = "--embeddings runs/users.parquet --target runs/demo/demo_follows.csv"
LABELS = "--labels runs/demo/demo_topics.csv"


@pytest.fixture(scope="module")
def commands(examples):
    block = re.findall(r"```sh\n(.*?)```", (examples / "README.md").read_text(), re.DOTALL)[-1]
    return block.replace("\\\n", "").splitlines()


@pytest.fixture(scope="module")
def root(commands, demo):
    """The folder, after all of the README's commands but the last."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(demo.parents[1])
        for line in commands[:-1]:
            if line.startswith("implicitce "):
                app(shlex.split(line)[1:], standalone_mode=False)
            else:
                subprocess.run(line, shell=True, check=True)
        yield demo.parents[1]


@pytest.fixture
def classify(root, examples, monkeypatch, capsys):
    def run(arguments):
        monkeypatch.setattr(sys, "argv", ["topic_classifier.py", *shlex.split(arguments)])
        capsys.readouterr()
        try:
            runpy.run_path(str(examples / "topic_classifier.py"), run_name="__main__")
        except SystemExit as stop:
            return stop.code, capsys.readouterr().err
        return 0, capsys.readouterr().out

    return run


def summary(output):
    auc, users = re.search(r"Mean AUC (\S+) on (\d+) users", output).groups()
    return float(auc), int(users)


def test_the_readme_finds_the_planted_topics_among_users_with_no_follows(commands, classify):
    status, output = classify(commands[-1].removeprefix("python examples/topic_classifier.py"))
    auc, users = summary(output)
    assert (status, users) == (0, 600)
    assert auc > 0.9
    table = pd.read_parquet("runs/newcomer_topics.parquet")
    likeliest = table.loc[table.groupby("user_id").probability.idxmax()]
    assert dict(zip(likeliest.user_id, likeliest.topic, strict=True)) == {
        "007": "chess",
        "ana": "jazz",
    }


def test_random_labels_score_by_chance_even_where_the_fit_can_memorise_them(classify, tmp_path):
    table, rng = pq.read_table("runs/users.parquet"), np.random.default_rng(0)
    for n in range(400):
        table = table.append_column(f"noise{n}", [rng.normal(size=len(table))])
    pq.write_table(table, tmp_path / "wide.parquet")
    topics = rng.choice(["NA", ""], len(table))  # a topic's name, and a user who has none
    labels = pd.DataFrame({"user_id": table["user_id"].to_pylist(), "topic": topics})
    labels.to_csv(tmp_path / "labels.csv", index=False)
    _, output = classify(
        f"{USUAL} --embeddings {tmp_path}/wide.parquet --labels {tmp_path}/labels.csv"
    )
    assert [line.split()[0] for line in output.splitlines()] == ["users", "NA", "Mean"]
    assert summary(output) == (pytest.approx(0.5, abs=0.1), 600)


def test_newcomers_from_another_space_are_refused(classify, tmp_path):
    table = pq.read_table("runs/newcomers.parquet")
    stamp = table.schema.metadata | {b"embedding_space": b"another"}
    pq.write_table(table.replace_schema_metadata(stamp), tmp_path / "new.parquet")
    status, error = classify(
        f"{USUAL} {LABELS} --newcomers {tmp_path}/new.parquet --out {tmp_path}/o"
    )
    assert status == 2
    assert "is in embedding space another" in error
    assert not (tmp_path / "o").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--target runs/demo/demo_visits.csv", "no topic has 20 users outside"),
        ("--labels runs/new_visits.csv", "topic"),
        ("--embeddings unstamped.parquet", "was not written by `implicitce embed"),
        ("--newcomers runs/newcomers.parquet --out runs/users.parquet", "File exists"),
        ("--newcomers runs/newcomers.parquet", "go together"),
    ],
)
def test_unusable_input_is_refused_with_its_cause(arguments, cause, classify):
    pd.read_parquet("runs/users.parquet").to_parquet("unstamped.parquet")
    status, error = classify(f"{USUAL} {LABELS} {arguments}")
    assert status == 2
    assert cause in error
