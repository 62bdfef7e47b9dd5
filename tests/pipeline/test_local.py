"""The graph in a local run, judged by what ML Metadata recorded."""

import re
import shutil
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from ml_metadata import MetadataStore
from ml_metadata.proto.metadata_store_pb2 import Execution
from tfx.orchestration.metadata import sqlite_metadata_connection_config

from implicitce import ImplicitCE, InputError
from implicitce.components.inputs import split_files
from implicitce.components.metadata import ARTIFACTS, DATABASE
from implicitce.components.provenance import read_provenance
from implicitce.components.publishing import EXPORTS, export_id, read_thresholds
from implicitce.components.vocabularies import read_dataset
from implicitce.evaluation import tuning
from implicitce.interactions.dataset import Dataset
from implicitce.models.store import versions
from implicitce.pipeline.local import run_locally
from implicitce.pipeline.plan import plan_run
from implicitce.pipeline.settings import load_settings
from implicitce.serving.servable import Servable

SMALL = ("dimensions=16", "units=32", "epochs=3", "links=false", "baselines=popularity")
METADATA = f"{ARTIFACTS}/{DATABASE}"
ALWAYS = {"AnomalyGate", "Gate", "Pusher", "Reporter"}
FROM_TRAINER = {"Trainer", "Exporter", "Evaluator", "Verifier", *ALWAYS}
DATA = {"Ingest", "StatisticsGen", "SchemaGen", "ExampleValidator", "Transform"}
QUOTED_IDS = ["o'brien'); DROP TABLE Artifact; --", 'say "so" } feature {']
AWKWARD_IDS = ["007", "7", "12 two words", " padded ", "line\nbreak", "return\r", "日本語"]
AWKWARD_IDS += QUOTED_IDS


class Interrupted(Exception):
    pass


class Project:
    """Two input files at fixed paths, and a run folder."""

    def __init__(self, folder, visits, follows):
        self.auxiliary, self.target = folder / "visits.parquet", folder / "follows.parquet"
        self.out, self.visits, self.follows = folder / "out", visits, follows
        self.stop_at = None
        visits.to_parquet(self.auxiliary)
        follows.to_parquet(self.target)

    def plan(self, *assignments, labels=None):
        settings = load_settings(None, [*SMALL, *assignments])
        return plan_run(self.auxiliary, self.target, self.out, settings, labels)

    def run(self, plan=None):
        """The run's record, and the components that did work."""
        before = self.executions()
        self.uncached = set()
        record = run_locally(plan or self.plan(), self)
        worked = set(self.executions()[len(before) :])
        assert worked == self.uncached
        return record, worked

    def run_until(self, stage, plan=None):
        """The components that did work before this one."""
        before, self.stop_at = len(self.executions()), stage
        with pytest.raises(Interrupted):
            self.run(plan)
        return set(self.executions()[before:])

    def executions(self):
        if not (self.out / METADATA).exists():
            return []
        store = MetadataStore(sqlite_metadata_connection_config(str(self.out / METADATA)))
        done = [
            (execution.id, node.name.rpartition(".")[2])
            for node in store.get_contexts_by_type("node")
            for execution in store.get_executions_by_context(node.id)
            if execution.last_known_state == Execution.COMPLETE
        ]
        return [name for _, name in sorted(done)]

    def started(self, stage):
        if stage == self.stop_at:
            self.stop_at = None
            raise Interrupted

    def finished(self, stage, cached):
        if not cached:
            self.uncached.add(stage)

    def served(self):
        return export_id(versions(self.out / "serving")[-1])


@pytest.fixture(scope="module")
def tables(synthetic):
    def awkward(interactions):
        table = interactions.to_table().to_pandas()
        common = table.item_id.value_counts().index
        return table.replace({"item_id": dict(zip(common, AWKWARD_IDS, strict=False))})

    visits, follows = awkward(synthetic.auxiliary), awkward(synthetic.target)
    return visits[visits.user_id > "user0030"], follows[follows.user_id < "user1170"]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, tables):
    (folder := tmp_path_factory.mktemp("project") / """it's "ours"; -- %s""").mkdir()
    project = Project(folder, *tables)
    return project, *project.run(), project.served()


@pytest.fixture
def project(first_run):
    """Serving the first run's model, whatever earlier tests did."""
    project, *_, first_model = first_run
    project.follows.to_parquet(project.target)
    if project.served() != first_model:
        project.run(project.plan("max_drop=null"))
    return project


def test_a_first_run_does_everything_once(first_run):
    project, record, worked, _ = first_run
    assert worked == DATA | FROM_TRAINER
    assert record.verdict.passed
    split = split_files(project.auxiliary, project.target, project.plan().settings.data)
    assert record.data.thresholds == split.thresholds
    assert read_thresholds(project.out / f"serving/{record.version}") == split.thresholds
    assert record.comparison.users == record.data.users["test"] == len(split.test)


def test_transform_counts_what_the_python_api_counts(project):
    def first(pattern):
        return min((project.out / ARTIFACTS).glob(pattern), key=lambda path: int(path.name))

    examples, graph = first("Ingest/examples/*"), first("Transform/transform_graph/*")
    got = read_dataset(
        [f"{examples}/Split-train/*"], [f"{examples}/Split-validation/*"], str(graph), 2
    )
    split = split_files(project.auxiliary, project.target, project.plan().settings.data)
    expected = Dataset.count(split.known, split.is_validation, 2)
    for name in ("auxiliary_items", "target_items"):
        ours, theirs = getattr(got, name), getattr(expected, name)
        assert set(AWKWARD_IDS) < set(ours.ids)
        np.testing.assert_array_equal(ours.ids, theirs.ids)
        np.testing.assert_array_equal(ours.user_counts, theirs.user_counts)
    np.testing.assert_array_equal(got.idf, expected.idf)
    np.testing.assert_array_equal(got.is_validation, expected.is_validation)
    assert (got.auxiliary != expected.auxiliary).nnz == (got.target != expected.target).nnz == 0


def test_an_unchanged_run_is_cached_and_pushes_nothing(project, first_run):
    before = versions(project.out / "serving")
    record, worked = project.run()
    assert worked == ALWAYS
    assert record.comparison == first_run[1].comparison
    assert versions(project.out / "serving") == before
    assert record.version == int(before[-1].name)


def test_another_beam_runner_reruns_nothing(project):
    record, worked = project.run(project.plan("runner=DirectRunner", "num_workers=2"))
    assert worked == ALWAYS
    assert record.settings["beam"]["num_workers"] == 2


def test_an_evaluation_setting_reruns_only_the_evaluator(project):
    before = versions(project.out / "serving")
    record, worked = project.run(project.plan("metric=correlation"))
    assert worked == {"Evaluator", *ALWAYS}
    assert record.settings["evaluation"]["metric"] == "correlation"
    assert versions(project.out / "serving") == before


def test_labels_add_topics_without_retraining(project, synthetic, tmp_path):
    def plan(topics):
        labels = tmp_path / "labels.csv"
        table = pd.DataFrame({"user_id": synthetic.auxiliary.users, "topic": topics})
        table.to_csv(labels, index=False)
        return project.plan("embeddings=none", "folds=4", labels=labels)

    record, worked = project.run(plan(np.where(synthetic.topics < "gaming", "early", "late")))
    assert worked == {"TopicTrainer", *FROM_TRAINER} - {"Trainer"}
    assert record.verdict.passed
    with closing(Servable(project.out / f"serving_scann/{record.version}")) as servable:
        assert "topics" in servable.signatures
    test = split_files(project.auxiliary, project.target, project.plan().settings.data).test
    newcomers = {*test.users, *set(project.visits.user_id) - set(project.follows.user_id)}
    assert record.topics.table.users == len(newcomers)
    recorded = read_provenance(versions(project.out / "serving")[-1])
    assert recorded.labels_sha256 == record.topics.labels_sha256 != ""
    assert set(ImplicitCE.load(project.out).topics(test.auxiliary).topic) == {"early", "late"}

    assert project.run_until("Exporter", plan(synthetic.topics)) == {"AnomalyGate", "TopicTrainer"}
    assert project.run()[0].topics is None


def test_a_worse_model_is_kept_back_even_if_it_once_passed(project):
    first_model = project.served()
    worse = ("min_users=85",)
    forced, worked = project.run(project.plan(*worse, "max_drop=null"))
    assert (worked, forced.verdict.passed) == (FROM_TRAINER, True)
    assert project.served() != first_model
    again, worked = project.run(project.plan(*worse))
    assert (worked, again.verdict, again.version) == (ALWAYS, forced.verdict, forced.version)

    better, _ = project.run()
    kept_back, worked = project.run(project.plan(*worse))
    assert (worked, kept_back.version, project.served()) == (ALWAYS, None, first_model)
    assert f"2% worse than the served version {better.version}" in kept_back.verdict.reason


@pytest.fixture(scope="module")
def retrained(first_run):
    """New data, first only trained on, and then tuned and served; and the old data again."""
    project = first_run[0]
    bonuses, validate = iter([0, 10, 0]), tuning.validate  # so that the first trial cannot win

    def tilted(dataset, settings):
        means = validate(dataset, settings)
        return means | {"correlation": means["correlation"] + next(bonuses)}

    project.follows.iloc[:-50].to_parquet(project.target)
    trained = project.run_until("Exporter")
    with mock.patch.object(tuning, "validate", tilted):
        tuned = (
            *project.run(project.plan("trials=3", "dropout=0.2", "max_drop=null")),
            project.served(),
        )
    project.follows.to_parquet(project.target)
    again = *project.run(project.plan("max_drop=null")), project.served()
    return SimpleNamespace(trained=trained, tuned=tuned, again=again)


def test_the_trainer_uses_the_tuners_best_trial(retrained):
    record, worked, _ = retrained.tuned
    assert worked == {"Tuner", *FROM_TRAINER}
    best, *others = record.tuning
    assert (best["trial_id"], len(others)) == ("1", 2)
    searched = {name: best[name] for name in best.keys() - {"score", "trial_id"}}
    assert searched.keys() == tuning.SPACE.keys() - {"dimensions", "units", "dropout"}
    assert record.comparison.model.settings == record.settings["model"] | searched


def test_new_data_is_served_and_then_the_old_data_again(retrained, first_run):
    (second, _, new_model), (third, worked, old_model) = retrained.tuned, retrained.again
    assert retrained.trained == {*DATA, "AnomalyGate", "Trainer"}
    assert new_model != old_model == first_run[-1]
    assert worked == ALWAYS
    assert third.version > second.version


@pytest.mark.usefixtures("retrained")
def test_ids_reach_neither_the_database_nor_a_schema(project):
    schemas = [*project.out.rglob("*.pbtxt")]
    assert len(schemas) > 2
    for file in (project.out / METADATA, *schemas):
        assert not re.search(rb"brien|say .?.so|user0\d{3}", file.read_bytes()), file


@pytest.mark.usefixtures("retrained")
def test_no_stage_stores_a_pickle(project):
    files = [path for path in project.out.rglob("*") if path.is_file()]
    assert any("Tuner" in file.parts for file in files)
    for file in files:
        assert not re.fullmatch(rb"\x80[\x02-\x05].*\.", file.read_bytes(), re.DOTALL), file
        if file.suffix == ".npz":
            with np.load(file, allow_pickle=False) as arrays:
                assert dict(arrays)


def test_deleted_serving_folders_are_pushed_again(project):
    first_model = project.served()
    for name in EXPORTS:
        shutil.rmtree(project.out / name)
    record, worked = project.run()
    assert worked == ALWAYS
    assert all((project.out / name / str(record.version)).is_dir() for name in EXPORTS)
    assert project.served() == first_model


def test_changed_code_is_not_served_from_the_cache(project):
    edited = replace(project.plan(), code_sha256="edited")
    assert project.run_until("StatisticsGen", edited) == {"Ingest"}


def test_a_file_that_changes_after_planning_is_refused(project):
    plan = project.plan("max_held_out=9999")
    project.follows.iloc[:-1].to_parquet(project.target)
    with pytest.raises(InputError, match="changed while the run was reading it"):
        project.run(plan)
