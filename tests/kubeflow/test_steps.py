"""The compiled spec's commands, run in order with nothing in common but the volume."""

import hashlib
import json
import shutil
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from implicitce import ImplicitCE, Like2Vec
from implicitce.components.publishing import EXPORTS, newest_versions

from .backend import Processes, Run

SMALL_MODEL = ("dimensions=16", "units=32", "layers=1", "epochs=3", "links=false")
SMALL = [f"--set={one}" for one in (*SMALL_MODEL, "baselines=popularity", "embeddings=none")]


@pytest.fixture(scope="module")
def processes():
    with closing(Processes()) as started:
        yield started


@pytest.fixture(scope="module")
def site(tmp_path_factory, synthetic, compiled, processes):
    """A volume, and specs that were compiled before there was any data on it."""
    folder = tmp_path_factory.mktemp("cluster")
    volume = folder / "volume"
    flags = [f"--volume=data={volume}", "--beam-arg=--direct_num_workers=1"]
    spec, labelled = compiled(*flags, *SMALL), compiled(*flags, *SMALL, "--labels")
    files = {name: volume / f"{name}.csv" for name in ("auxiliary", "target", "labels")}
    volume.mkdir()
    topics = np.where(synthetic.topics < "gaming", "early", "late")
    labels = pd.DataFrame({"user_id": synthetic.auxiliary.users, "topic": topics})
    labels.to_csv(files["labels"], index=False)

    def write(users):
        for name in ("auxiliary", "target"):
            rows = getattr(synthetic, name).to_table().to_pandas()
            rows[rows.user_id < f"user{users:04}"].to_csv(files[name], index=False)

    def run(out, with_labels=False, **changes):
        return Run(labelled if with_labels else spec, processes, folder, out=out, **files | changes)

    return SimpleNamespace(folder=folder, volume=volume, files=files, write=write, run=run)


@pytest.fixture(scope="module")
def first(site):
    site.write(users=1100)
    out = site.volume / "first run"
    run = site.run(out, with_labels=True, fresh=["Trainer"])
    ended = run.finish()
    assert ended[:2] == ("Outcome", 0), ended.log
    return SimpleNamespace(out=out, run=run, ended=ended, record=record_in(out))


@pytest.fixture
def out(site, first, tmp_path):
    """A copy of the first run's folder, and its data."""
    site.write(users=1100)
    return shutil.copytree(first.out, site.volume / tmp_path.name, symlinks=True)


def record_in(out):
    return json.loads((out / "metrics.json").read_text())


def without_times(value):
    if isinstance(value, dict):
        return {key: without_times(one) for key, one in value.items() if "seconds" not in key}
    return value


def test_it_pushes_the_model_that_a_local_run_does(site, first, processes, synthetic, tmp_path):
    site.write(users=1100)
    flags = [f"--{name}={path}" for name, path in site.files.items()]
    command = ["implicitce", "run", *flags, f"--out={tmp_path / 'out'}", *SMALL]
    status, log = processes.run(command, tmp_path)
    assert status == 0, log
    local = record_in(tmp_path / "out")
    for part in ("comparison", "topics", "data", "settings"):
        assert without_times(first.record[part]) == without_times(local[part]), part
    assert first.record["topics"]["table"]
    ours, theirs = (ImplicitCE.load(out) for out in (first.out, tmp_path / "out"))
    pd.testing.assert_frame_equal(*(one.recommend(synthetic.auxiliary) for one in (ours, theirs)))

    version = first.record["version"]
    assert newest_versions(first.out) == {name: first.out / name / str(version) for name in EXPORTS}
    assert f"Pushed version {version}" in first.ended.log
    report = first.run.store[first.run.artifacts["Outcome", "report"]["uri"]]
    assert report == (first.out / "report.html").read_bytes()


def test_a_second_run_sees_the_new_data_and_finds_the_champion(site, first, out):
    site.write(users=1200)
    ended = site.run(out).finish()
    assert ended[:2] == ("Outcome", 0), ended.log
    record, digest = record_in(out), hashlib.sha256(site.files["target"].read_bytes()).hexdigest()
    assert record["data"]["target_sha256"] == digest != first.record["data"]["target_sha256"]
    served = record["verdict"]["served"]
    assert (served["version"], served["obstacle"]) == (first.record["version"], None)
    assert record["version"] > first.record["version"]
    assert ImplicitCE.load(out).embedding_space == ImplicitCE.load(first.out).embedding_space


def test_drift_ends_the_run_before_training_unless_it_is_accepted(site, first, out):
    site.write(users=400)
    run = site.run(out)
    ended = run.finish()
    assert ended[:2] == ("AnomalyGate", 3), ended.log
    assert "target" in ended.log.partition("Stopped before training: ")[2]
    assert newest_versions(out)["serving"].name == str(first.record["version"])

    accepting = site.run(out, accept=True)
    accepting.store, accepting.artifacts = run.store, run.artifacts  # of the same data
    assert [accepting.step(name).status for name in ("Plan", "AnomalyGate")] == [0, 0]


def test_a_model_that_is_kept_back_fails_the_run_with_the_reason(site, first, out):
    """The first run's steps from the Pusher on, after a Gate that said no."""
    run = site.run(out, with_labels=True)
    run.store, run.artifacts = dict(first.run.store), dict(first.run.artifacts)
    blessing = run.artifacts["Gate", "blessing"]
    run.artifacts["Gate", "blessing"] = blessing | {"metadata": {"blessed": 0.0}}
    refusal = first.record["verdict"] | {"passed": False, "reason": "Worse than popularity."}
    run.store[f"{blessing['uri']}/Verdict.json"] = json.dumps(refusal).encode()
    *before, ended = map(run.step, ("Plan", "Pusher", "Reporter", "Outcome"))
    assert [step.status for step in (*before, ended)] == [0, 0, 0, 3]
    assert ended.log.splitlines()[-1] == "Kept back: Worse than popularity."
    assert record_in(out)["version"] is None


def test_a_run_that_was_overtaken_may_not_touch_the_folder(site, first, out):
    earlier = site.run(out, with_labels=True)
    earlier.store, earlier.artifacts = first.run.store, first.run.artifacts
    assert earlier.step("Plan").status == site.run(out).step("Plan").status == 0
    for name in ("Trainer", "Pusher"):
        ended = earlier.step(name)
        assert ended.status == 2
        assert ended.log.endswith("a later run has taken this folder over\n")


def test_bad_input_ends_the_first_step(site, out):
    (site.volume / "empty.csv").write_text("user_id,item_id,weight\n")
    ended = site.run(out, target=site.volume / "empty.csv").finish()
    assert ended[:2] == ("Plan", 2)
    assert ended.log.splitlines()[-1].startswith(f"error: {site.volume}/empty.csv: ")


def test_a_spec_of_another_version_is_refused(site, out):
    run = site.run(out)
    container = run.spec["deploymentSpec"]["executors"]["Ingest_executor"]["container"]
    container["args"].append("--shape=0123")
    ended = run.finish()
    assert ended[:2] == ("Ingest", 2)
    assert "compile it with the image" in ended.log


def test_like2vec_is_pushed_too(site, compiled, processes):
    site.write(users=500)
    small = ("--set=dimensions=16", "--set=walks=4", "--set=min_recall=1")  # no index to tune
    spec = compiled("--model=like2vec", f"--volume=data={site.volume}", *small)
    out = site.volume / "like2vec"
    ended = Run(spec, processes, site.folder, interactions=site.files["target"], out=out).finish()
    assert ended[:2] == ("Outcome", 0), ended.log
    assert Like2Vec.load(out).embedding_space
    assert len(pd.read_parquet(out / "item_vectors.parquet")) > 100
