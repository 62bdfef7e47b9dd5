import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from implicitce import InputError, Like2Vec
from implicitce.evaluation.report.like2vec import Standing
from implicitce.models.loading import load_model
from implicitce.serving.client import recommend
from implicitce.serving.server import ServerSettings, start_server

SMALL = [f"--set={one}" for one in ("dimensions=16", "walks=4", "user_graph_file=true")]


@pytest.fixture(scope="module")
def run(tmp_path_factory, synthetic, in_process):
    folder = tmp_path_factory.mktemp("like2vec")
    ratings = synthetic.target.to_table().to_pandas()
    ratings = ratings.assign(weight=np.maximum(6 - ratings.weight, 1), timestamp=ratings.index)
    file, out = folder / "ratings.csv", folder / "out"
    ratings.to_csv(file, index=False)
    arguments = ["like2vec", "--interactions", file, "--out", out, *SMALL]
    result = in_process(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    metrics = json.loads((out / "metrics.json").read_text())
    return SimpleNamespace(
        ratings=ratings, file=file, out=out, arguments=arguments, result=result, metrics=metrics
    )


def test_it_reports_the_talks_evaluation(run):
    assert run.metrics["verification"]["scann_recall"] >= 0.95
    for shown in (run.result.stdout, (run.out / "report.html").read_text()):
        for text in ("Like2Vec beats popularity", "LLR, normalised", "Recall@1", "RMSE"):
            assert text in shown


def test_the_server_answers_as_the_model_does_and_holds_no_user(run):
    rows = run.ratings[run.ratings.user_id == "user0007"]
    settings = ServerSettings(model_base_path=run.out / "serving_scann", port=0)
    with start_server(settings) as server:
        history = dict(zip(rows.item_id, rows.weight, strict=True))
        items, scores = zip(*recommend(server.address, "default", history, k=3), strict=True)
    expected = load_model(run.out).recommend(rows, k=10).set_index("item_id").score
    np.testing.assert_allclose(scores, expected[list(items)], 1e-3)
    for file in run.out.glob("serving*/**/*.*"):
        assert file.is_dir() or b"user0007" not in file.read_bytes()


def test_vectors_go_to_stamped_files(run):
    model = Like2Vec.load(run.out)
    users, items, graph = (
        pyarrow.parquet.read_table(run.out / f"{name}_vectors.parquet")
        for name in ("user", "item", "user_graph")
    )
    pd.testing.assert_frame_equal(users.to_pandas(), model.embed(run.file), atol=1e-6)
    np.testing.assert_array_equal(items.to_pandas().iloc[:, 1:], model.item_embeddings())
    assert graph["user_id"] == users["user_id"]
    assert int(users.schema.metadata[b"model_version"]) == run.metrics["version"]


def test_a_rerun_is_cached_and_restores_a_lost_file(run, in_process):
    (run.out / "item_vectors.parquet").unlink()
    again = in_process(*run.arguments)
    assert again.stdout.count("cached") == 9
    assert f"Nothing changed: still serving version {run.metrics['version']}" in again.stdout
    assert (run.out / "item_vectors.parquet").is_file()


def test_a_truncated_file_stops_the_run(tmp_path, run, in_process):
    shutil.copytree(run.out / "serving", tmp_path / "serving")
    run.ratings[: len(run.ratings) // 2].to_csv(tmp_path / "half.csv", index=False)
    result = in_process(
        "like2vec", "--interactions", tmp_path / "half.csv", "--out", tmp_path, *SMALL
    )
    assert result.returncode == 3
    assert "the interactions file looks truncated" in result.stdout
    assert "Tuner" not in result.stdout


def test_block_takes_this_model_too_and_needs_no_tensorflow(tmp_path, run):
    out = shutil.copytree(run.out, tmp_path / "out")
    history = run.ratings[run.ratings.user_id == "user0007"]
    first, *rest = load_model(out).recommend(history, 4).item_id
    code = (
        "import sys; from implicitce.cli import app; app(standalone_mode=False);"
        "assert not {'tensorflow', 'keras', 'tfx'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, "block", "--out", out, first], check=True)
    assert list(load_model(out).recommend(history, 3).item_id) == rest


def test_the_gate_needs_more_than_popularity(run):
    standing = Standing.model_validate(run.metrics["evaluation"])
    standing.exported = standing.study.method("Popularity").at
    assert not standing.verdict().passed


def test_a_folder_holds_one_kind_of_model(tmp_path, run, files, model, refusal):
    inputs = ["run", "--auxiliary", files.auxiliary, "--target", files.target, "--out"]
    assert "another kind of model (Like2Vec)" in refusal(*inputs, run.out)
    shutil.copy(run.out / "metrics.json", tmp_path)  # all that a kept-back run leaves
    assert "another kind of model (Like2Vec)" in refusal(*inputs, tmp_path)

    other = tmp_path / "other"
    model.save(other / "serving/1/assets.extra/implicitce")
    message = refusal("like2vec", "--interactions", run.file, "--out", other)
    assert "another kind of model (ImplicitCE)" in message
    with pytest.raises(InputError, match="the model is ImplicitCE, where Like2Vec is needed"):
        Like2Vec.load(other)


@pytest.mark.parametrize(
    ("rows", "extra", "cause"),
    [
        ("u,a\nv,a\n", [], "a graph needs two items"),
        ("u,a\nu,b\nv,a\nv,b\n", ["--set=min_users=1"], "too little data to evaluate"),
        ("u,a\n", ["--set=directed=true"], "needs a timestamp column"),
        ("u,a\n", ["--set=epochs=3"], "unknown setting 'epochs'"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(tmp_path, refusal, rows, extra, cause):
    file, out = tmp_path / "likes.csv", tmp_path / "out"
    file.write_text(f"user_id,item_id\n{rows}")
    assert cause in refusal("like2vec", "--interactions", file, "--out", out, *extra)
    assert not out.exists()
