"""The two domains' files in, one `tf.Example` per user out."""

from pathlib import Path

from pydantic import BaseModel
from tfx.types.artifact_utils import encode_split_names, get_split_uri
from tfx.types.standard_artifacts import Examples

from implicitce.components.annotations import OutputArtifact, Parameter, component
from implicitce.components.documents import write_document
from implicitce.components.drift.profile import AUXILIARY, TARGET, Census
from implicitce.components.examples import SPLITS, TEST, TRAIN, VALIDATION, write_splits
from implicitce.components.files import require_unchanged
from implicitce.components.inputs import Reading, looks_cut, read_and_split, split_domains
from implicitce.components.scratch import Scratch
from implicitce.components.sharded_ingest import Buckets
from implicitce.interactions.input_settings import InputSettings
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.source import Input
from implicitce.interactions.split import Cohort, Split, Thresholds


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
    layout: Parameter[str],
    settings: Parameter[str],
    examples: OutputArtifact[Examples],
) -> None:
    """TFX's cache sees parameters but not files or code: the hashes stand in for those."""
    inputs = InputSettings.model_validate_json(layout).domains(auxiliary, target)
    data, reading = DataSettings.model_validate_json(settings), Reading.current()
    split = (_on_beam if reading.beam.runner else _in_process)(*inputs, data, reading, examples)
    require_unchanged(auxiliary, auxiliary_sha256)
    require_unchanged(target, target_sha256)
    summary = DataSummary(
        auxiliary_sha256=auxiliary_sha256,
        target_sha256=target_sha256,
        code_sha256=code_sha256,
        users={
            TRAIN: int((~split.is_validation).sum()),
            VALIDATION: int(split.is_validation.sum()),
            TEST: len(split.test),
        },
        thresholds=split.thresholds,
    )
    write_document(examples.uri, summary)


def _in_process(
    auxiliary: Input, target: Input, data: DataSettings, reading: Reading, examples: Examples
) -> Split:
    domains, split = reading.kept.pop() if reading.kept else read_and_split(auxiliary, target, data)
    if reading.check:
        reading.check(split)
    endings = {AUXILIARY: looks_cut(auxiliary), TARGET: looks_cut(target)}
    Census.of(dict(zip(endings, domains, strict=True)), endings).write(examples.uri)
    del domains  # before the splits are copied
    write_splits(examples, _cohorts(split))
    return split


def _on_beam(
    auxiliary: Input, target: Input, data: DataSettings, reading: Reading, examples: Examples
) -> Split:
    """The split that is returned holds each user's totals in place of their rows."""
    inputs = {AUXILIARY: auxiliary, TARGET: target}
    with Scratch.within(Path(examples.uri)) as scratch:
        buckets = Buckets.fill(inputs, reading.beam, scratch)
        totals = {domain: buckets.totals(domain) for domain in inputs}
        split = split_domains(auxiliary, target, (totals[AUXILIARY], totals[TARGET]), data)
        if reading.check:
            reading.check(split)
        endings = {domain: looks_cut(given) for domain, given in inputs.items()}
        buckets.census(totals, endings).write(examples.uri)
        examples.split_names = encode_split_names(list(SPLITS))
        users = {
            Path(get_split_uri([examples], name)).absolute(): cohort.users
            for name, cohort in _cohorts(split).items()
        }
        buckets.write(users, reading.beam)
    return split


def _cohorts(split: Split) -> dict[str, Cohort]:
    return {
        TRAIN: split.known.take(~split.is_validation),
        VALIDATION: split.known.take(split.is_validation),
        TEST: split.test,
    }
