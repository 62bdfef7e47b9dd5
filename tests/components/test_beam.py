"""Beam's runners against one process."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from tfx.types.standard_artifacts import Examples

from implicitce.cli.batch import write_embeddings, write_recommendations
from implicitce.components import bulk
from implicitce.components.beam_jobs import check_runner
from implicitce.components.beam_settings import BeamSettings
from implicitce.components.documents import read_document
from implicitce.components.drift.profile import Census, FileProfile
from implicitce.components.examples import SPLITS, read_users, split_patterns
from implicitce.components.files import sha256_of
from implicitce.components.ingest import DataSummary, ingest
from implicitce.components.inputs import Reading
from implicitce.components.scratch import Scratch
from implicitce.components.sharded_ingest import Buckets
from implicitce.interactions.errors import InputError
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.source import Input
from implicitce.pipeline.plan import plan_run
from implicitce.pipeline.settings import load_settings
from implicitce.serving.export import export
from implicitce.serving.settings import IndexSettings

ONE_PROCESS = BeamSettings()
TWO_PROCESSES = BeamSettings(runner="DirectRunner", num_workers=2)
IN_MEMORY = BeamSettings(
    runner="DirectRunner", num_workers=1, flags=("--direct_running_mode=in_memory",)
)
DATA = DataSettings(min_interactions=8.5, max_held_out=50)


@pytest.fixture(scope="module")
def dask():
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as cluster:
        address = f"--dask_client_address={cluster.scheduler_address}"
        yield BeamSettings(runner="DaskRunner", flags=(address,))


@pytest.fixture(params=["direct", "dask"])
def beam(request):
    return TWO_PROCESSES if request.param == "direct" else request.getfixturevalue("dask")


@pytest.fixture(scope="module")
def shards(tmp_path_factory, synthetic):
    """Users and repeated pairs lie across shards; some users have one domain, or no weight."""
    root, rng = tmp_path_factory.mktemp("shards"), np.random.default_rng(0)
    for name, users in (("auxiliary", slice(1100)), ("target", slice(50, None))):
        rows = getattr(synthetic, name).take(users).to_table().to_pandas()
        rows = rows.sample(frac=1.5, replace=True, random_state=0, ignore_index=True)
        rows["weight"] *= rng.uniform(0.1, 1, len(rows))
        rows.loc[len(rows)] = ["idle", "only weightless", 0.0]
        (root / name).mkdir()
        rows[::3].to_csv(root / name / "0.csv", index=False)
        rows[1::3].to_csv(root / name / "1.csv.gz", index=False)
        rows[2::3].to_parquet(root / name / "2.parquet", index=False)
        rows[:0].to_csv(root / name / "3.csv", index=False)
    return root / "auxiliary", root / "target"


def ingested(folder, auxiliary, target, reading, data=DATA, layout="{}"):
    examples = Examples()
    examples.uri = str(folder)
    folder.mkdir()
    hashes = sha256_of(auxiliary), sha256_of(target)
    with reading.in_force():
        parameters = str(auxiliary), str(target), *hashes, "", layout, data.model_dump_json()
        ingest.test_call(*parameters, examples)
    return examples


def test_ingest_gives_the_rows_of_one_process(tmp_path, shards, beam):
    one = ingested(tmp_path / "one", *shards, Reading())
    many = ingested(tmp_path / "many", *shards, Reading(beam))
    summary = read_document(one.uri, DataSummary)
    assert read_document(many.uri, DataSummary) == summary
    assert summary.users["test"] == 50
    assert many.split_names == one.split_names
    for split in SPLITS:
        ours, theirs = (read_users(split_patterns(each, split)) for each in (many, one))
        assert ours.users.tolist() == theirs.users.tolist()
        assert ours.auxiliary.to_table() == theirs.auxiliary.to_table()
        assert ours.target.to_table() == theirs.target.to_table()
    ours, theirs = Census.read(many.uri), Census.read(one.uri)
    assert ours.profile == theirs.profile
    for name, items in theirs.items.items():
        assert ours.items[name].ids.tolist() == items.ids.tolist()
        assert ours.items[name].user_counts.tolist() == items.user_counts.tolist()
    assert len(list(Path(many.uri).glob("Split-train/*"))) > 1
    assert not list(Path(many.uri).glob(".*"))


def test_a_sharded_log_is_cut_and_decayed_as_in_one_process(tmp_path, synthetic):
    rows = synthetic.auxiliary.to_table().to_pandas()
    rows["domain"] = np.resize(["web", "app"], len(rows))
    (tmp_path / "log").mkdir()
    for day in range(3):
        rows[day::3].assign(date=f"2024-01-1{day}").to_parquet(tmp_path / f"log/{day}.parquet")
    for told in ('"target_domain": "app"', '"cut": "2024-01-12"'):
        log, layout, read = tmp_path / "log", f'{{{told}, "half_life_days": 1}}', []
        for beam in (ONE_PROCESS, IN_MEMORY):
            folder = tmp_path / f"{told[1]}{beam.runner}"
            examples = ingested(folder, log, log, Reading(beam), DataSettings(), layout)
            users = read_users(split_patterns(examples, "train"))
            read.append((users.auxiliary.to_table(), users.target.to_table()))
        assert read[0] == read[1]
        assert min(read[0][0]["weight"].to_pylist()) == 0.25


def test_the_profiles_of_large_buckets_add_up(tmp_path):
    rng, size, file = np.random.default_rng(0), 700_000, tmp_path / "rows.parquet"
    users, items = rng.integers(4000, size=(2, size))
    rows = {"user_id": users, "item_id": items, "weight": rng.lognormal(users / 4000)}
    pd.DataFrame(rows).to_parquet(file)
    paths = {"auxiliary": Input(file), "target": Input(file)}
    with Scratch.within(tmp_path) as scratch:
        buckets = Buckets.fill(paths, IN_MEMORY, scratch)
        assert min(buckets.matrix("target", n).weights.nnz for n in range(buckets.count)) > 2**17
        totals = {name: buckets.totals(name) for name in paths}
        merged = buckets.census(totals, dict.fromkeys(paths, True)).profile.files["target"]
    whole = FileProfile.of(read_interactions(file), True)
    assert merged.sketch == whole.sketch
    numbers = [each.model_dump(exclude={"sketch"}) for each in (merged, whole)]
    assert numbers[0] == pytest.approx(numbers[1], rel=1e-12)


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        ("a,x,1\nb,x,many\n", "0.csv, line 3: weight 'many' is not a number"),
        ("", "has a header but no rows"),
        ("nobody,x,1\n", "no user has interactions in both domains"),
        ("nobody,x,0\n", "no user has interactions in both domains"),
    ],
)
def test_ingest_refuses_as_one_process_does(tmp_path, shards, shard, cause):
    target = tmp_path / "target"
    target.mkdir()
    for name in ("0.csv", "1.csv"):
        (target / name).write_text(f"user_id,item_id,weight\n{shard}")
    messages = set()
    for name, beam in (("one", ONE_PROCESS), ("many", IN_MEMORY)):
        with pytest.raises(InputError, match=cause) as refusal:
            ingested(tmp_path / name, shards[0], target, Reading(beam))
        messages.add(str(refusal.value))
    assert len(messages) == 1


def test_the_rows_are_read_once_by_the_plan_or_by_ingest(tmp_path, shards, monkeypatch):
    for module in ("components.ingest", "pipeline.plan"):
        on_beam = module == "pipeline.plan"
        monkeypatch.setattr(f"implicitce.{module}.read_and_split", None)
        settings = load_settings(assignments=["runner=DirectRunner"] * on_beam)
        plan = plan_run(*shards, tmp_path / "out", settings)
        assert len(plan.kept) == (not on_beam)
        reading = plan.reading(IN_MEMORY if on_beam else ONE_PROCESS)
        examples = ingested(tmp_path / module, *shards, reading, settings.data)
        assert read_document(examples.uri, DataSummary).users["train"] > 800
        assert not plan.kept


def test_ingest_makes_the_checks_that_the_plan_left(tmp_path, shards):
    settings = load_settings(None, ["runner=DirectRunner", "tuning.trials=2", "validation_share=0"])
    reading = plan_run(*shards, tmp_path / "out", settings).reading(IN_MEMORY)
    with pytest.raises(InputError, match="needs validation users"):
        ingested(tmp_path / "examples", *shards, reading, settings.data)


@pytest.fixture(scope="module")
def version(tmp_path_factory, model, split):
    root = tmp_path_factory.mktemp("export")
    export(model, split.known.auxiliary, root / "stock", root / "scann", IndexSettings())
    return root / "scann"


@pytest.fixture
def lists(tmp_path, shards, model):
    """One user in the second part has nothing allowed; the last part has no lists."""
    users, items = read_interactions(shards[0]).users[:700], model.catalogue.ids
    exclude, allow = tmp_path / "exclude.csv", tmp_path / "allow.csv"
    rows = {"user_id": np.repeat(users[::-7], 100), "item_id": np.resize(items, 10_000)}
    pd.DataFrame(rows).to_csv(exclude, index=False)
    allow.write_text(f"user_id,item_id\n{users[600]},unknown\n{users[1]},{items[5]}\n")
    return exclude, allow


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_embed_writes_the_files_of_one_process(tmp_path, shards, version, dask, monkeypatch):
    monkeypatch.setattr(bulk, "PART_USERS", 400)
    for name, settings in (("one", ONE_PROCESS), ("many", dask)):
        (folder := tmp_path / name).mkdir()
        write_embeddings(version, shards[0], folder / "users.npy", settings)
    assert contents(tmp_path / "one") == contents(tmp_path / "many") != {}


def test_recommend_writes_the_file_of_one_process(
    tmp_path, shards, version, model, lists, beam, monkeypatch
):
    monkeypatch.setattr(bulk, "PART_USERS", 400)
    for name, settings in (("one", ONE_PROCESS), ("many", beam)):
        (folder := tmp_path / name).mkdir()
        write_recommendations(version, shards[0], folder / "top.csv", 5, *lists, beam=settings)
    assert contents(tmp_path / "one") == contents(tmp_path / "many")
    expected = model.recommend(shards[0], 5, exclude=lists[0], allow=lists[1])
    written = pd.read_csv(tmp_path / "many/top.csv", dtype={"user_id": str, "item_id": str})
    pd.testing.assert_frame_equal(written, expected, check_dtype=False, atol=1e-5)


def test_approximate_answers_and_refusals_are_those_of_one_process(
    tmp_path, shards, version, lists, dask, monkeypatch
):
    monkeypatch.setattr(bulk, "PART_USERS", bulk.BLOCK_USERS)
    (folder := tmp_path / "out").mkdir()
    for name, beam in (("one.csv", ONE_PROCESS), ("many.csv", dask)):
        write_recommendations(version, shards[0], folder / name, 5, *lists, True, beam)
    monkeypatch.setattr("implicitce.serving.bulk_requests.MAX_FILTER", 99)
    with pytest.raises(InputError, match="100 known items in exclude"):
        write_recommendations(version, shards[0], folder / "many.csv", 3, *lists, True, dask)
    assert sorted(file.name for file in folder.iterdir()) == ["many.csv", "one.csv"]
    assert (folder / "one.csv").read_bytes() == (folder / "many.csv").read_bytes()


@pytest.mark.parametrize(
    ("assignments", "cause"),
    [
        (["runner=Direct"], "DirectRunner"),
        (["num_workers=2"], "need a Beam runner"),
        (["runner=DaskRunner"], "--dask_client_address"),
        (["runner=SparkRunner", "num_workers=2"], "takes no number of workers"),
        (["runner=DirectRunner", "flags=--runner=FlinkRunner"], "not among its flags"),
        (["runner=DirectRunner", "flags=--direct_wokers=2"], "no flag --direct_wokers"),
        (["runner=DirectRunner", "flags=--direct_num_workers=two"], "invalid int"),
    ],
)
def test_bad_settings_are_refused(assignments, cause):
    with pytest.raises(InputError, match=cause):
        check_runner(load_settings(None, assignments).beam)
