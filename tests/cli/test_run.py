import hashlib
import json
import os
from types import SimpleNamespace

import pandas as pd
import pytest
from filelock import FileLock
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

HEADER = "user_id,item_id,weight\n"


def closing(result):
    """What follows the list of stages."""
    return result.stdout.partition("\n\n")[2]


def test_a_run_pushes_both_models_and_records_it(pushed, files):
    metrics = json.loads((pushed.out / "metrics.json").read_text())
    for name in ("serving", "serving_scann"):
        (version,) = (pushed.out / name).iterdir()
        assert version.name == str(metrics["version"])
        assert (version / "saved_model.pb").is_file()
    assert metrics["verdict"]["passed"]
    assert metrics["verification"]["scann_recall"] >= 0.95
    assert metrics["settings"]["model"]["dimensions"] == 16
    assert metrics["training"]["epochs"]
    assert metrics["data"]["target_sha256"] == hashlib.sha256(files.target.read_bytes()).hexdigest()
    assert f"Pushed as version {metrics['version']}" in (pushed.out / "report.html").read_text()


def test_the_terminal_shows_stages_and_a_table_and_the_log_takes_the_rest(pushed):
    assert pushed.result.stderr == ""
    stages = pushed.result.stdout.partition("\n\n")[0].splitlines()
    assert [stage.split()[0] for stage in (stages[0], stages[-1])] == ["Ingest", "Reporter"]
    assert len(stages) == 13
    assert all(text in closing(pushed.result) for text in ("NDCG@10", "Pushed version"))
    assert all(text in pushed.log for text in ("=== Trainer ===", "WARNING:absl:"))


def test_an_unchanged_run_ends_as_it_did(pushed, files, run_small):
    metrics = (pushed.out / "metrics.json").read_text()
    again = run_small(files.auxiliary, files.target, pushed.out)
    assert again.returncode == 0
    assert again.stdout.count("cached") == 9
    expected = closing(pushed.result).replace("Pushed", "Nothing changed: still serving")
    assert closing(again) == expected
    assert (pushed.out / "metrics.json").read_text() == metrics


@pytest.fixture(scope="module")
def unpromising(tmp_path_factory, synthetic, split, run_small):
    """One run on data with every fault that lets it reach the Gate, and that run again."""
    folder, (longer, shorter) = tmp_path_factory.mktemp("unpromising"), split.test.users[20:22]
    # Everyone has the same ten favourites, so popularity's top ten is perfect.
    rows = [
        (user, item, weight)
        for n, user in enumerate(synthetic.auxiliary.users)
        for item, weight in [*((f"hit{rank}", 5) for rank in range(10)), (f"rare{n % 50}", 1)]
    ]
    # All lists of a domain have one length, but for a test user's.
    follows = pd.DataFrame([*rows, (longer, "extra", 1)], columns=["user_id", "item_id", "weight"])
    visits = synthetic.auxiliary.to_table().to_pandas().groupby("user_id").head(3)
    visits = visits.groupby("user_id").filter(lambda rows: len(rows) == 3)
    visits = visits.drop(visits.index[visits.user_id == shorter][0])
    tables = {
        "visits.csv": visits,
        "follows.csv": follows[follows.user_id.isin(visits.user_id)],
        "labels.csv": pd.DataFrame(
            {"user_id": synthetic.auxiliary.users, "topic": synthetic.topics}  # too few for any
        ),
    }
    for name, table in tables.items():
        table.to_csv(folder / name, index=False)
    auxiliary, target, labels, out = (folder / name for name in (*tables, "out"))
    extra = ["--labels", labels, "--set=validation_share=0", "--set=links=false"]
    first, again = (run_small(auxiliary, target, out, *extra) for _ in range(2))
    assert (first.returncode, again.returncode) == (3, 3), first.stderr
    metrics, page = (out / "metrics.json").read_text(), (out / "report.html").read_text()
    return SimpleNamespace(
        out=out, first=first, again=again, metrics=json.loads(metrics), page=page
    )


def test_a_model_that_cannot_beat_popularity_is_kept_back(unpromising):
    assert "Kept back: ImplicitCE does not beat popularity" in unpromising.first.stdout
    assert closing(unpromising.again) == closing(unpromising.first)
    assert not list(unpromising.out.glob("serving*/*"))
    assert unpromising.metrics["version"] is None
    assert "Kept back" in unpromising.page


def test_a_run_needs_no_validation_users_nor_test_users_like_the_others(unpromising):
    assert unpromising.metrics["data"]["users"]["validation"] == 0
    assert unpromising.metrics["verification"]["passed"]


def test_too_few_labels_cost_only_the_topics_signature(unpromising):
    assert unpromising.metrics["topics"]["table"] is None
    for shown in (unpromising.first.stdout, unpromising.page):
        assert "no topic has 20 positives" in shown
    (export,) = unpromising.out.glob("pipeline/Exporter/exported/*/serving_scann")
    (graph,) = SavedModel.FromString((export / "saved_model.pb").read_bytes()).meta_graphs
    assert {"recommend", "topics"} & set(graph.signature_def) == {"recommend"}


def test_anomalies_stop_the_run_before_training(tmp_path, files, split, run_small):
    target = tmp_path / "follows.csv"
    target.write_text(files.target.read_text() + f"{split.test.users[0]},runaway,9e14\n" * 2)
    result = run_small(files.auxiliary, target, tmp_path / "out")
    assert result.returncode == 3
    assert "target_weights of the test users: repeated rows add up" in result.stdout
    assert "Trainer" not in result.stdout
    assert not list(tmp_path.glob("out/serving*"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "bad.csv: no such file"),
        ("", "bad.csv: the file is empty"),
        (HEADER, "bad.csv: has a header but no rows"),
        ("who,item_id\nu,i\n", "bad.csv, line 1: no user_id column"),
        (HEADER + "u,i,1\nu,j,-1\n", "bad.csv, line 3: weight '-1' is negative"),
        (HEADER + "u,i,lots\n", "bad.csv, line 2: weight 'lots' is not a number"),
        (HEADER + "stranger,i,1\n", "bad.csv: no user has interactions in both domains"),
        (HEADER + "user0001,i,1\nuser0002,i,1\nuser0003,i,1\n", "too few users for a test split"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_written(tmp_path, files, refusal, text, cause):
    bad, out = tmp_path / "bad.csv", tmp_path / "out"
    if text is not None:
        bad.write_text(text)
    assert cause in refusal("run", "--auxiliary", files.auxiliary, "--target", bad, "--out", out)
    assert not out.exists()


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (["--set", "dimension=3"], "unknown setting 'dimension'"),
        (["--set", "test_share=0"], "too few users for a test split"),
        (["--set", "min_users=5000"], "nothing to learn from"),
        (["--config", "absent.toml"], "absent.toml: no such file"),
    ],
)
def test_bad_settings_leave_an_earlier_run_alone(pushed, files, refusal, extra, cause):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in pushed.out.rglob("*")}

    before, inputs = snapshot(), ["--auxiliary", files.auxiliary, "--target", files.target]
    assert cause in refusal("run", *inputs, "--out", pushed.out, *extra)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "labels.csv: no such file"),
        ("user_id,genre\nuser0001,a\n", "no topic column"),
        ("user_id,topic\n1,chess\n", "labels.csv: no labelled user is in the data"),
    ],
)
def test_bad_labels_are_refused_and_nothing_is_written(tmp_path, files, refusal, text, cause):
    labels, out = tmp_path / "labels.csv", tmp_path / "out"
    if text is not None:
        labels.write_text(text)
    inputs = ["--auxiliary", files.auxiliary, "--target", files.target, "--labels", labels]
    assert cause in refusal("run", *inputs, "--out", out)
    assert not out.exists()


def test_an_unusable_folder_is_refused(tmp_path, files, refusal):
    run = ["run", "--auxiliary", files.auxiliary, "--target", files.target, "--out"]
    assert "is a file" in refusal(*run, files.target)
    assert "is a file" in refusal(*run, files.target / "out")
    assert "file pattern" in refusal(*run, tmp_path / "run[1]")
    assert "file pattern" in refusal(*run, tmp_path / "runs\\first")
    with FileLock(tmp_path / ".run.lock"):
        assert "another run is using this folder" in refusal(*run, tmp_path)


def imported(result):
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_and_refusals_import_nothing_heavy(tmp_path, files, command):
    listing = {"env": os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}}
    helped = command("--help", **listing)
    assert all(name in helped.stdout for name in ("run", "recommend", "embed", "serve", "demo"))
    assert "typer" in imported(helped)
    assert not imported(helped) & {"numpy", "pandas", "pyarrow", "keras", "tensorflow", "tfx"}

    inputs = ["--auxiliary", files.auxiliary, "--target", tmp_path / "absent.csv"]
    refused = command("run", *inputs, "--out", tmp_path / "out", **listing)
    assert refused.returncode == 2
    assert "Traceback" not in refused.stderr
    assert not imported(refused) & {"keras", "tensorflow", "tfx"}
