"""The two interaction files in, one `tf.Example` per user out."""

from pathlib import Path

from pydantic import BaseModel
from tfx.types.standard_artifacts import Examples

from implicitce.components.annotations import OutputArtifact, Parameter, component
from implicitce.components.documents import write_document
from implicitce.components.examples import TEST, TRAIN, VALIDATION, write_splits
from implicitce.components.files import require_unchanged
from implicitce.components.inputs import split_files
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Thresholds


class DataSummary(BaseModel):
    auxiliary_sha256: str
    target_sha256: str
    code_sha256: str
    users: dict[str, int]
    thresholds: Thresholds


@component
def ingest(
    auxiliary: Parameter[str],
    target: Parameter[str],
    auxiliary_sha256: Parameter[str],
    target_sha256: Parameter[str],
    code_sha256: Parameter[str],
    settings: Parameter[str],
    examples: OutputArtifact[Examples],
) -> None:
    """TFX's cache sees parameters but not files or code: the hashes stand in for those."""
    split = split_files(Path(auxiliary), Path(target), DataSettings.model_validate_json(settings))
    require_unchanged(auxiliary, auxiliary_sha256)
    require_unchanged(target, target_sha256)
    cohorts = {
        TRAIN: split.known.take(~split.is_validation),
        VALIDATION: split.known.take(split.is_validation),
        TEST: split.test,
    }
    write_splits(examples, cohorts)
    summary = DataSummary(
        auxiliary_sha256=auxiliary_sha256,
        target_sha256=target_sha256,
        code_sha256=code_sha256,
        users={name: len(cohort) for name, cohort in cohorts.items()},
        thresholds=split.thresholds,
    )
    write_document(examples.uri, summary)
