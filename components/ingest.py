"""The two interaction files in, one `tf.Example` per user out."""

from pathlib import Path

from pydantic import BaseModel
from tfx.types.standard_artifacts import Examples

from implicitce.components.annotations import OutputArtifact, Parameter, component
from implicitce.components.documents import write_document
from implicitce.components.drift.profile import AUXILIARY, TARGET, Census
from implicitce.components.examples import TEST, TRAIN, VALIDATION, write_splits
from implicitce.components.files import require_unchanged
from implicitce.components.inputs import read_and_split
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Split, Thresholds
from implicitce.interactions.truncation import ends_mid_line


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
    split = _profile_and_split(auxiliary, target, settings, examples.uri)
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


def _profile_and_split(auxiliary: str, target: str, settings: str, folder: str) -> Split:
    """The files as they were read are freed on return."""
    paths, data = {AUXILIARY: auxiliary, TARGET: target}, DataSettings.model_validate_json(settings)
    domains, split = read_and_split(Path(auxiliary), Path(target), data)
    endings = {name: ends_mid_line(path) for name, path in paths.items()}
    Census.of(dict(zip(paths, domains, strict=True)), endings).write(folder)
    return split
