import json
import shutil

import pandas as pd
import pyarrow.csv
import pytest

from implicitce import ImplicitCE, InputError
from implicitce.components.unseen import unseen_users
from implicitce.interactions.reader import read_interactions
from implicitce.models.store import find_weights

NEWCOMERS = [f"new{n}" for n in range(40)]


@pytest.fixture(scope="module")
def auxiliary(synthetic):
    """The run's users, and some who came later and have no target rows."""
    rows = synthetic.auxiliary.to_table().to_pandas()
    later = pd.DataFrame({"user_id": NEWCOMERS, "item_id": rows.item_id[:40], "weight": 1.0})
    return read_interactions(pd.concat([rows, later]))


@pytest.fixture(scope="module")
def labels(synthetic, tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"
    names = ["early" if t < "fi" else "jazz" if t == "jazz" else "" for t in synthetic.topics]
    pd.DataFrame({"user_id": synthetic.auxiliary.users, "topic": names}).to_csv(path, index=False)
    return path


@pytest.fixture
def unseen(pushed, auxiliary):
    catalogue = ImplicitCE.load(pushed.out).catalogue
    return lambda model, target=None: unseen_users(
        find_weights(model), catalogue, auxiliary, target
    )


def test_a_runs_folder_is_enough_for_the_whole_table(
    in_process, pushed, files, labels, split, tmp_path
):
    inputs = ["--model", pushed.out, "--auxiliary", files.auxiliary, "--labels", labels]
    result = in_process("topics", *inputs, "--out", tmp_path / "topics", "--set", "fits=1")
    assert (result.returncode, result.stderr) == (0, "")
    assert f"Scored {len(split.test)} of the 1,200 labelled users" in result.stdout
    assert "with their positives: jazz (" in result.stdout
    table = json.loads((tmp_path / "topics/topics.json").read_text())
    assert (table["folds"], len(table["rows"]), list(table["positives"])) == (20, 5, ["early"])
    assert f"{table['rows'][0]['mean']['mean']:.3f}".removeprefix("0") in result.stdout
    assert "| EMCDR" in (tmp_path / "topics/topics.md").read_text()


def test_the_examples_are_found_in_a_moved_run_unless_damaged(unseen, pushed, split, tmp_path):
    moved = shutil.copytree(pushed.out, tmp_path / "moved #1")
    found = unseen(moved / "serving_scann")
    assert set(found.histories.users) == {*split.test.users, *NEWCOMERS}
    assert found.dataset.users.users.tolist() == split.known.users.tolist()

    next(moved.glob("pipeline/Ingest/examples/*/Split-validation/*")).unlink()
    assert unseen(moved).dataset is None


def test_a_version_alone_knows_its_test_range_and_a_target_adds_the_rest(
    unseen, pushed, files, split, tmp_path
):
    base_path = shutil.copytree(pushed.out / "serving", tmp_path / "base")
    alone = unseen(base_path)
    assert set(alone.histories.users) - set(NEWCOMERS) == set(split.test.users)
    assert len(set(alone.histories.users) & set(NEWCOMERS)) < 15  # a tenth hash into the range
    assert alone.dataset is None
    assert "Give --target" in alone.evidence

    told = unseen(base_path, files.target)
    assert set(told.histories.users) == {*split.test.users, *NEWCOMERS}
    trained_on = told.dataset.users
    assert trained_on.users[trained_on.target.lengths > 0].tolist() == split.known.users.tolist()


def test_a_model_saved_from_python_needs_its_whole_target(unseen, pushed, files, split, tmp_path):
    saved = tmp_path / "saved"
    ImplicitCE.load(pushed.out).save(saved)
    with pytest.raises(InputError, match=r"does not record whom it was trained on.*--target"):
        unseen(saved)
    assert set(unseen(saved, files.target).histories.users) == set(NEWCOMERS)
    partial = tmp_path / "partial.csv"
    pyarrow.csv.write_csv(split.known.target.take(slice(1, None)).to_table(), partial)
    with pytest.raises(InputError, match="is not all that the model was trained on"):
        unseen(saved, partial)


def test_bad_arguments_are_named(refusal, pushed, files, labels):
    inputs = ["topics", "--model", pushed.out, "--auxiliary", files.auxiliary, "--labels"]
    assert "no topic column" in refusal(*inputs, files.target)
    assert "where the run needs a folder" in refusal(*inputs, labels, "--out", labels)
    assert "did you mean 'topics.folds'" in refusal(*inputs, labels, "--set", "fold=3")
