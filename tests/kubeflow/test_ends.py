"""The first step's view of paths, and what it hands on."""

import json
import threading

import pyarrow.csv
import pytest
from filelock import FileLock

from implicitce import InputError
from implicitce.kubeflow.ends import plan_step
from implicitce.kubeflow.launcher import STAGING_ROOT, Call, local_path
from implicitce.kubeflow.recipes import RECIPES
from implicitce.kubeflow.turns import take_over, turn_in
from implicitce.pipeline.plan import RUN_LOCK

RECIPE = RECIPES["implicitce"]


@pytest.fixture
def plan(tmp_path, monkeypatch, synthetic):
    """The plan for files in a bucket that is mounted as on Vertex."""
    monkeypatch.setenv(STAGING_ROOT, str(tmp_path))
    (tmp_path / "gcs/data").mkdir(parents=True)
    for name in ("auxiliary", "target"):
        pyarrow.csv.write_csv(
            getattr(synthetic, name).to_table(), tmp_path / f"gcs/data/{name}.csv"
        )

    def make(lasting, **changes):
        values = {name: f"gs://data/{name}.csv" for name in ("auxiliary", "target")}
        values |= {"out": "gs://data/run", "accept": True, "settings": "{}"} | changes
        outputs = {"outputFile": "gs://root/step/executor_output.json"}
        call = Call(json.dumps({"inputs": {"parameterValues": values}, "outputs": outputs}))
        plan_step(call, RECIPE, lasting)
        reply = json.loads((tmp_path / "gcs/root/step/executor_output.json").read_text())
        assert "{{" not in reply["parameterValues"]["plan"]
        return RECIPE.load_plan(reply["parameterValues"]["plan"])

    return make


def test_addresses_map_to_the_launchers_folders():
    uris = ("gs://a/b", "minio://a/b", "s3://a/b", "/mnt/a")
    assert [str(local_path(uri)) for uri in uris] == ["/gcs/a/b", "/minio/a/b", "/s3/a/b", "/mnt/a"]
    with pytest.raises(InputError, match="cannot open hdfs://"):
        local_path("hdfs://a/b")


def test_a_plan_reads_a_mounted_bucket_and_remembers_which_settings_were_set(plan, tmp_path):
    made = plan(["gs://"], settings='{"model": {"dropout": 0.2}}')
    assert (made.out, made.accept) == (str(tmp_path / "gcs/data/run"), True)
    assert made.settings.search_arguments()["pinned"] == ["dropout"]


def test_a_path_that_looks_like_a_placeholder_stays_text(plan, tmp_path):
    assert plan(["gs://"], out="gs://data/{{{$}}} é").out == str(tmp_path / "gcs/data/{{{$}}} é")


@pytest.mark.parametrize("out", ["gs://unmounted/run", "gs://data/../run", "s3://data/run", "run"])
def test_a_folder_that_would_vanish_with_the_pod_is_refused(plan, tmp_path, out):
    with pytest.raises(InputError, match=f"out = '{out}': the steps share only what is under"):
        plan([str(tmp_path / "gcs/data")], out=out)
    assert not list(tmp_path.rglob("run"))


def test_a_new_run_waits_for_the_step_that_is_using_the_folder(tmp_path, capsys):
    later = threading.Thread(target=take_over, args=[tmp_path])
    mark = take_over(tmp_path)
    with turn_in(tmp_path, mark):
        with pytest.raises(TimeoutError):
            FileLock(tmp_path / RUN_LOCK).acquire(blocking=False)  # as a local run would
        later.start()
        while "Waiting" not in capsys.readouterr().out:
            assert later.is_alive()
            later.join(0.05)
    later.join()
    with pytest.raises(InputError, match="a later run"), turn_in(tmp_path, mark):
        pass
