"""The two interaction files in, one `tf.Example` per user out."""

from pathlib import Path

from pydantic import BaseModel
from tfx.types.artifact_utils import encode_split_names, get_split_uri
from tfx.types.standard_artifacts import Examples

from implicitce.components.annotations import OutputArtifact, Parameter, component
from implicitce.components.documents import write_document
from implicitce.components.examples import SPLITS, TEST, TRAIN, VALIDATION, write_users
from implicitce.components.files import sha256_of
from implicitce.components.inputs import split_files
from implicitce.interactions.errors import InputError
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
    for path, expected in ((auxiliary, auxiliary_sha256), (target, target_sha256)):
        if sha256_of(Path(path)) != expected:
            raise InputError(f"{path}: changed while the run was reading it; run again")
    cohorts = {
        TRAIN: split.known.take(~split.is_validation),
        VALIDATION: split.known.take(split.is_validation),
        TEST: split.test,
    }
    examples.split_names = encode_split_names(list(SPLITS))
    for name, cohort in cohorts.items():
        write_users(cohort, Path(get_split_uri([examples], name)))
    summary = DataSummary(
        auxiliary_sha256=auxiliary_sha256,
        target_sha256=target_sha256,
        code_sha256=code_sha256,
        users={name: len(cohort) for name, cohort in cohorts.items()},
        thresholds=split.thresholds,
    )
    write_document(examples.uri, summary)
