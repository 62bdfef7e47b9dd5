"""The Trainer's child process, on the artifacts of a real run."""

import pytest

from implicitce import ImplicitCE, InputError
from implicitce.components.training_job import DataFiles, TrainingJob
from implicitce.components.training_process import train_in_child
from implicitce.models.progress import watching


@pytest.fixture
def job(pushed, tmp_path):
    examples, graph = (
        min((pushed.out / "pipeline" / name).iterdir())
        for name in ("Ingest/examples", "Transform/transform_graph")
    )
    (tmp_path / "log").mkdir()
    return TrainingJob(
        data=DataFiles(
            train=[f"{examples}/Split-train/*"],
            validation=[f"{examples}/Split-validation/*"],
            transform_graph=str(graph),
            min_users=2,
        ),
        model={"dimensions": 16, "units": 32, "epochs": 3, "links": False},
        compute={"backend": "jax", "placement": "device"},
        retraining={},
        destination=tmp_path,
        checkpoints=tmp_path / "checkpoints",
        model_folder=tmp_path / "model",
        log_folder=str(tmp_path / "log"),
    )


def test_jax_reports_its_progress_and_trains_as_well(job, pushed):
    stages = set()
    with watching(lambda description, *_: stages.add(description)):
        train_in_child(job)
    assert {"Pretraining", "Epoch 3", "Folding in validation users"} <= stages
    on_jax, here = (
        ImplicitCE.load(folder).training.epochs[-1].validation_correlation
        for folder in (job.model_folder, pushed.out)
    )
    assert on_jax == pytest.approx(here, abs=0.02)
    assert on_jax != here


def test_the_childs_refusal_is_the_parents(job):
    with pytest.raises(InputError, match="setting dimensions = 0"):
        train_in_child(job.model_copy(update={"model": {"dimensions": 0}}))
