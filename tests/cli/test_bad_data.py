"""A folder that serves a good model meets bad data, through the command's own code."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from implicitce.components.files import sha256_of


@pytest.fixture
def out(tmp_path, pushed):
    """The good run's versions, and none of its cache."""
    for name in ("serving", "serving_scann"):
        shutil.copytree(pushed.out / name, tmp_path / "out" / name)
    return tmp_path / "out"


@pytest.fixture
def stopped(run_small, out):
    """The exit status and the words of a run that must leave the served files alone."""

    def served():
        return {path: sha256_of(path) for path in out.glob("serving*/**/*") if path.is_file()}

    def run(auxiliary, target, *extra):
        before = served()
        result = run_small(auxiliary, target, out, *extra)
        said = result.stdout + result.stderr
        assert before
        assert served() == before
        assert "Trainer" not in said
        return result.returncode, said

    return run


def test_truncated_swapped_and_shuffled_files_leave_the_old_model_served(tmp_path, files, stopped):
    bad, text = tmp_path / "follows.csv", files.target.read_text()
    half = text.index("\n", len(text) // 2) + 1
    bad.write_text(text[: half + 4])
    status, said = stopped(files.auxiliary, bad, "--accept")
    assert status == 2
    assert "ends in mid-line: the file looks truncated" in said

    bad.write_text(text[:half])
    status, said = stopped(files.auxiliary, bad)
    rows, before = (part.count("\n") - 1 for part in (text[:half], text))
    assert status == 3
    assert f"target file looks truncated: it has {rows:,} rows where there were {before:,}" in said
    assert "run once with --accept" in said

    status, said = stopped(files.target, files.auxiliary)
    assert status == 3
    assert "the two files look swapped" in said

    follows = pd.read_csv(files.target)
    follows["item_id"] = np.random.default_rng(0).permutation(follows.item_id)
    follows.to_csv(bad, index=False)
    status, said = stopped(files.auxiliary, bad)
    assert status == 3
    assert "were the rows shuffled" in said


def test_a_pinned_schema_binds_and_accept_passes_only_drift(
    tmp_path, files, pushed, out, stopped, run_small, caplog
):
    seconds, schema = tmp_path / "visits.csv", tmp_path / "schema.pbtxt"
    visits = pd.read_csv(files.auxiliary)
    visits.assign(weight=visits.weight * 60).to_csv(seconds, index=False)
    inferred, pin = (
        (pushed.out / "inferred_schema.pbtxt").read_text(),
        f"--set=schema_file={schema}",
    )

    def edit(rules, ending=""):
        name = 'name: "auxiliary_weights"'
        schema.write_text(inferred.replace(name, f"{name} {rules}") + ending)

    size = "dataset_constraints { min_examples_count: %d }"
    edit("float_domain { min: 1 max: 50 } value_count { max: 5 }", size % 5000)
    status, said = stopped(seconds, files.target, pin, "--accept")
    assert status == 3
    assert "auxiliary_weights of the train users: Unexpectedly high value" in said
    assert "auxiliary_weights of the test users: Some examples have more values" in said
    assert (said.count("count of the"), said.count("count of the train users")) == (1, 1)

    edit("float_domain { most: 50 }")
    status, said = stopped(seconds, files.target, pin, "--accept")
    assert status == 2
    assert 'no field named "most"' in said

    edit("float_domain { min: 1 max: 1e6 }", size % 500)
    status, said = stopped(seconds, files.target, pin)
    assert (status, said.count("cached")) == (3, 4)
    assert "anomalies" not in said
    assert "the auxiliary file has a typical weight" in said

    lenient = ["--accept", "--set=max_drop=null", "--set=links=false"]
    accepted = run_small(seconds, files.target, out, pin, *lenient)
    assert accepted.returncode == 0, accepted.stdout + accepted.stderr
    assert "Accepted with --accept" in caplog.text
    record = json.loads((out / "checks.json").read_text())
    assert record["accepted"]
    assert "typical weight" in record["drift"][0]

    status, said = stopped(files.auxiliary, files.target)  # the accepted data is the norm now
    assert status == 3
    assert "the auxiliary file has a typical weight" in said
