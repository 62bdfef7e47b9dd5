"""A folder of release 0.1.0 lives on: through kills, a full disk, a blocklist and rollbacks.

The stored folder holds two models of the data below, with `epochs` 3 and then 4, and the second
run's `metrics.json`. Never regenerate it.
"""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pyarrow.csv
import pytest

from implicitce.cli import running
from implicitce.components.files import sha256_of
from implicitce.components.lineage import training_users
from implicitce.components.provenance import PROVENANCE
from implicitce.components.publishing import EXPORTS, export_id, newest_versions
from implicitce.interactions.synthetic import generate
from implicitce.models.loading import load_model
from implicitce.models.store import versions
from implicitce.serving.client import Client
from implicitce.serving.servable import Servable
from implicitce.serving.server import ServerSettings, start_server

FIRST, SECOND = 1798903703, 1798903715
SETTINGS = (
    "dimensions=8 units=8 epochs=5 links=false baselines=popularity max_drop=null keep_runs=1"
)
STAGES = (
    "Ingest StatisticsGen SchemaGen ExampleValidator AnomalyGate Transform Trainer Exporter "
    "Evaluator Verifier Gate Pusher Reporter"
)


def unpack(folder):
    shutil.unpack_archive(Path(__file__).parent / "stored/run_0.1.0.tar.xz", folder)
    return folder


def numbers(out):
    (both,) = {tuple(int(one.name) for one in versions(out / name)) for name in EXPORTS}
    return both


@pytest.fixture
def old(tmp_path):
    return unpack(tmp_path / "old")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    made = generate(users=600, auxiliary_items=100, target_items=120, items_per_user=10)
    pyarrow.csv.write_csv(made.auxiliary.to_table(), folder / "visits.csv")
    pyarrow.csv.write_csv(made.target.to_table(), folder / "follows.csv")
    inputs = ["--auxiliary", folder / "visits.csv", "--target", folder / "follows.csv"]
    return SimpleNamespace(
        auxiliary=inputs[1],
        target=inputs[3],
        run=["run", *inputs, *(f"--set={one}" for one in SETTINGS.split())],
    )


@pytest.fixture(scope="module")
def killed(tmp_path_factory, data):
    out = unpack(tmp_path_factory.mktemp("killed"))
    program = [sys.executable, Path(__file__).with_name("stages.py"), out, *data.run, "--out", out]
    result = subprocess.run(program, capture_output=True, text=True, timeout=1200)
    runs = [SimpleNamespace(**json.loads(line)) for line in result.stdout.splitlines()]
    assert runs[-1].status == 0, result.stderr
    return SimpleNamespace(out=out, runs=runs)


def test_a_kill_in_every_stage_leaves_a_whole_model_and_the_next_run_finishes(killed, old):
    *kills, last = killed.runs
    assert [run.stage for run in kills] == STAGES.split()
    assert {run.status for run in kills} == {-signal.SIGKILL}
    new = json.loads((killed.out / "metrics.json").read_text())["version"]
    assert numbers(killed.out)[:3] == (FIRST, SECOND, new)
    expected = [(SECOND, SECOND)] * 11 + [(new, SECOND), (new, new), (new, new)]
    for run, pair in zip(killed.runs, expected, strict=True):
        assert list(run.served) == [f"{name}/{n}" for name, n in zip(EXPORTS, pair, strict=True)]
        for version, hashes in run.served.items():
            root = killed.out if version in last.served else old
            files = sorted(filter(Path.is_file, (root / version).rglob("*")))
            assert hashes == list(map(sha256_of, files))
    for version in last.served:
        with closing(Servable(killed.out / version)) as servable:
            assert "recommend" in servable.signatures


def test_the_killed_runs_leave_nothing_behind_and_lineage_holds(killed, data):
    for output in (killed.out / "pipeline").glob("[A-Z]*/[!.]*"):
        if output.parent.name not in ("Gate", "Pusher"):
            assert len(list(output.iterdir())) <= 1, output
    assert len(list(killed.out.glob("pipeline/Gate/blessing/*"))) == 1
    assert not [*killed.out.glob("serving*/.*"), *killed.out.glob(".*.partial")]
    report = json.loads((killed.out / "metrics.json").read_text())
    version = killed.out / f"serving/{report['version']}"
    assert len(training_users(version)) == 600 - report["data"]["users"]["test"]
    text = (version / PROVENANCE).read_text()
    record = json.loads(text)
    assert record["data"]["target_sha256"] == sha256_of(data.target)
    assert record["settings"]["model"] == report["settings"]["model"]
    measured = report["comparison"]["rows"][0]["metrics"]
    assert record["metrics"] == {name: interval["mean"] for name, interval in measured.items()}
    assert "/" not in text


def test_a_server_takes_up_a_rollback_and_the_run_does_not_undo_it(killed, data, in_process):
    out, new = killed.out, numbers(killed.out)[-1]
    item = load_model(out).catalogue.ids[0]
    assert in_process("block", "--out", out, item).returncode == 0
    refused = in_process("rollback", "--out", out)
    assert (refused.returncode, "would recommend the 1 listed" in refused.stderr) == (2, True)
    in_process("block", "--out", out, "--clear")

    settings = ServerSettings(model_base_path=out / "serving_scann", port=0)
    with start_server(settings) as server, Client(server.address) as client:
        result = in_process("rollback", "--out", out)
        restored, deadline = numbers(out)[-1], time.monotonic() + 120
        assert f"Pushed version {restored}, which is the model of version {SECOND}" in result.stdout
        while client.recommend([], 5).version != restored:
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert export_id(out / f"serving/{restored}") == export_id(out / f"serving/{SECOND}")

    listing = in_process("rollback", "--out", out, "--list").stdout
    assert listing.startswith(f"{restored}  served, the model of version {SECOND}\n")
    for fact in (f"{new}  withdrawn\n", sha256_of(data.target)[:12], "ndcg@10 0.", "epochs=5"):
        assert fact in listing

    again = in_process(*data.run, "--out", out)
    assert (again.returncode, numbers(out)[-1]) == (3, restored)
    assert "Kept back: A rollback withdrew version" in again.stdout
    assert json.loads((out / "metrics.json").read_text())["version"] is None
    assert "no longer withdrawn" in in_process("rollback", "--out", out, "--to", str(new)).stdout


def test_an_old_folder_rolls_back_without_tensorflow_and_recommends(
    old, data, in_process, tmp_path
):
    code = (
        "import sys; from implicitce.cli import app; app(standalone_mode=False);"
        "assert not {'tensorflow', 'keras', 'tfx'} & sys.modules.keys()"
    )
    said = subprocess.check_output(
        [sys.executable, "-c", code, "rollback", "--out", old], text=True
    )
    spaces = [load_model(old / f"serving/{number}").embedding_space for number in (SECOND, FIRST)]
    assert "The embedding space changed from {} to {}".format(*spaces) in said
    (withdrawn,) = json.loads((old / "withdrawn.json").read_text())
    assert (withdrawn["version"], withdrawn["recipe"]["model.epochs"]) == (SECOND, 4)
    in_process(
        "recommend", "--model", old, "--auxiliary", data.auxiliary, "--out", tmp_path / "a.csv"
    )
    expected = load_model(old / f"serving/{FIRST}").recommend(data.auxiliary, 10)
    assert list(pd.read_csv(tmp_path / "a.csv").item_id) == list(expected.item_id)


def test_a_run_with_bad_input_still_completes_a_killed_push(old, refusal):
    (old / f"serving_scann/{SECOND}").rename(old / f"serving_scann/.ready-{SECOND}")
    assert "no such file" in refusal("run", "--auxiliary", "a", "--target", "b", "--out", old)
    assert numbers(old) == (FIRST, SECOND)


def test_bad_arguments_change_nothing(old, refusal):
    assert "no such folder" in refusal("rollback", "--out", old / "absent")
    assert "has no version 3" in refusal("rollback", "--out", old, "--to", 3)
    assert "only one of" in refusal("rollback", "--out", old, "--to", FIRST, "--list")
    assert numbers(old) == (FIRST, SECOND)


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.EDQUOT, os.strerror(errno.EDQUOT)),
        OSError("4000 requested and 1024 written"),
        RuntimeError("variables.data; No space left on device [while running 'Write']"),
        RuntimeError("Error when executing query: database or disk is full"),
    ],
)
def test_a_full_disk_in_any_library_is_one_line(old, data, refusal, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(running, "_run", fail)
    assert "is full" in refusal(*data.run, "--out", old)


def test_a_log_that_cannot_be_written_is_a_full_disk_too(old, data, command):
    if not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    (old / "run.log").symlink_to("/dev/full")
    result = command("run", "--auxiliary", data.auxiliary, "--target", data.target, "--out", old)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "is full (No space left on device)" in result.stderr
    assert newest_versions(old)["serving"].name == str(SECOND)
