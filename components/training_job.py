"""What the Trainer does, as a document that another process can be handed."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from implicitce.components.documents import read_document, write_document
from implicitce.components.ingest import DataSummary
from implicitce.components.predecessor import served_model, why_not_warm
from implicitce.components.vocabularies import read_dataset
from implicitce.interactions.dataset import Dataset
from implicitce.models.compute import ComputeSettings
from implicitce.models.implicitce import ImplicitCE


class DataFiles(BaseModel):
    train: list[str]
    validation: list[str]
    transform_graph: str
    min_users: int

    def read(self) -> Dataset:
        return read_dataset(self.train, self.validation, self.transform_graph, self.min_users)


class TrainingJob(BaseModel):
    data: DataFiles
    model: dict[str, Any]
    compute: ComputeSettings
    retraining: dict[str, Any]
    destination: Path
    checkpoints: Path
    model_folder: Path
    log_folder: str

    def run(self) -> None:
        model = ImplicitCE(**self.model).using(**self.compute.model_dump())
        dataset = self.data.read()
        # The splits' folders stand beside the summary.
        summary = read_document(str(Path(self.data.train[0]).parents[1]), DataSummary)
        model.following(
            served_model(self.destination, ImplicitCE.load),
            checkpoints=self.checkpoints,
            why_cold=why_not_warm(self.destination, summary.thresholds),
            **self.retraining,
        )
        model.fit_dataset(dataset)
        model.save(self.model_folder)
        write_document(self.log_folder, model.training)
