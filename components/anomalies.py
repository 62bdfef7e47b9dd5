"""Stop a run on anomalous or drifted data: ExampleValidator only reports the first."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from tensorflow_data_validation.api.validation_api import validate_statistics
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2
from tfx.components.example_validator.executor import DEFAULT_FILE_NAME
from tfx.components.schema_gen.executor import DEFAULT_FILE_NAME as SCHEMA_FILE_NAME
from tfx.components.statistics_gen.stats_artifact_utils import load_statistics
from tfx.types.artifact_utils import get_split_uri
from tfx.types.standard_artifacts import ExampleAnomalies, Examples, ExampleStatistics, Schema

from implicitce.components import schemas
from implicitce.components.annotations import InputArtifact, Parameter, component
from implicitce.components.check_settings import CheckSettings
from implicitce.components.drift.baseline import served_baseline
from implicitce.components.drift.causes import drift_causes
from implicitce.components.drift.profile import Census
from implicitce.components.examples import SPLITS, TRAIN, WEIGHT_FEATURES
from implicitce.components.files import write_whole
from implicitce.components.findings import CHECKS
from implicitce.interactions.limits import MAX_WEIGHT

# As in `schemas.without_lengths`: only a pinned schema bounds the length of a list.
_LIST_LENGTHS = (
    anomalies_pb2.AnomalyInfo.FEATURE_TYPE_LOW_NUMBER_VALUES,
    anomalies_pb2.AnomalyInfo.FEATURE_TYPE_HIGH_NUMBER_VALUES,
)


class AnomalousData(Exception):
    """The data was readable, but not fit to train on."""


class CheckRecord(BaseModel):
    """A stopped run writes no `metrics.json`, so this has a file of its own."""

    compared_with: int | None  # the served version
    anomalies: list[str]
    drift: list[str]
    accepted: bool

    def enforce(self, pinned: Path | None) -> None:
        drift = "".join(f"\n- {cause}" for cause in self.drift)
        unlike = f"the data is unlike that of the served version {self.compared_with}.{drift}"
        if self.anomalies:
            way_out = f"Repair the data{f' or edit {pinned}' if pinned else ''}"
            raise AnomalousData(
                f"the data has anomalies. {'; '.join(self.anomalies)}.\n"
                f"{way_out}: --accept does not pass anomalies." + f"\nAlso, {unlike}" * bool(drift)
            )
        if self.accepted:
            logging.warning("Accepted with --accept: %s", unlike)
        elif drift:
            raise AnomalousData(
                f"{unlike}\nRepair the input, or run once with --accept if the change is intended."
            )


@component
def anomaly_gate(
    anomalies: InputArtifact[ExampleAnomalies],
    statistics: InputArtifact[ExampleStatistics],
    schema: InputArtifact[Schema],
    examples: InputArtifact[Examples],
    settings: Parameter[str],
    destination: Parameter[str],
    accept: Parameter[int],
) -> None:
    """It is never cached, so an edit of the pinned schema takes effect and retrains nothing."""
    checks, folder = CheckSettings.model_validate_json(settings), Path(destination)
    pinned = Path(checks.schema_file) if checks.schema_file else None
    inferred = schemas.read_schema(Path(schema.uri, SCHEMA_FILE_NAME))
    folder.mkdir(parents=True, exist_ok=True)
    schemas.write_inferred(schemas.without_lengths(inferred), folder, pinned)
    rules = schemas.read_pinned(pinned, inferred) if pinned else None
    faults = []
    for split in SPLITS:
        measured = load_statistics(statistics, split).proto()
        found = violations(measured, rules, split) if rules else _reported(anomalies, split)
        for feature, cause in (*found, *_too_heavy(measured)):
            faults.append(f"{feature} of the {split} users: {cause}")
    today = Census.read(examples.uri)
    served = served_baseline(folder, today)
    drift = drift_causes(today, served, checks) if served else []
    record = CheckRecord(
        compared_with=served.version if served else None,
        anomalies=faults,
        drift=drift,
        accepted=bool(accept and drift and not faults),
    )
    write_whole(folder / CHECKS, record.model_dump_json(indent=2).encode())
    record.enforce(pinned)


def violations(measured: Any, pinned: Any, split: str) -> Iterator[tuple[str, str]]:
    """Held-out splits may be small or empty, so a rule on size binds the training users alone."""
    rules = schema_pb2.Schema.FromString(pinned.SerializeToString())
    if split != TRAIN:
        rules.ClearField("dataset_constraints")
    if any(dataset.num_examples for dataset in measured.datasets):
        yield from _causes(validate_statistics(measured, rules))


def _reported(anomalies: ExampleAnomalies, split: str) -> Iterator[tuple[str, str]]:
    report = Path(get_split_uri([anomalies], split), DEFAULT_FILE_NAME).read_bytes()
    return _causes(anomalies_pb2.Anomalies.FromString(report), _LIST_LENGTHS)


def _causes(report: Any, ignored: tuple[int, ...] = ()) -> Iterator[tuple[str, str]]:
    for name, found in (
        *sorted(report.anomaly_info.items()),
        ("count", report.dataset_anomaly_info),
    ):
        for reason in found.reason:
            if reason.type not in ignored:
                yield name, reason.description.strip(". ")


def _too_heavy(measured: Any) -> Iterator[tuple[str, str]]:
    """The reader bounds each row's weight, but not the sum of a repeated pair.

    As a custom validation of ExampleValidator, this rule would not compile for Kubeflow.
    """
    for dataset in measured.datasets:
        for feature in dataset.features:
            (name,) = feature.path.step
            if name in WEIGHT_FEATURES and feature.num_stats.max > MAX_WEIGHT:
                yield name, f"repeated rows add up to a weight above {MAX_WEIGHT:g}"
