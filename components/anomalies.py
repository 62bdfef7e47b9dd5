"""Stop a run on anomalous data: ExampleValidator only reports it."""

from collections.abc import Iterator
from pathlib import Path

from tensorflow_metadata.proto.v0 import anomalies_pb2
from tfx.components.example_validator.executor import DEFAULT_FILE_NAME
from tfx.components.statistics_gen.stats_artifact_utils import load_statistics
from tfx.types.artifact_utils import get_split_uri
from tfx.types.standard_artifacts import ExampleAnomalies, ExampleStatistics

from implicitce.components.annotations import InputArtifact, Parameter, component
from implicitce.components.examples import SPLITS, WEIGHT_FEATURES
from implicitce.interactions.reader import MAX_WEIGHT

# SchemaGen fixes a list's length if all training users happen to share it. Any length is ordinary.
_LIST_LENGTHS = (
    anomalies_pb2.AnomalyInfo.FEATURE_TYPE_LOW_NUMBER_VALUES,
    anomalies_pb2.AnomalyInfo.FEATURE_TYPE_HIGH_NUMBER_VALUES,
)


class AnomalousData(Exception):
    """The data was readable, but not fit to train on."""


@component
def anomaly_gate(
    anomalies: InputArtifact[ExampleAnomalies],
    statistics: InputArtifact[ExampleStatistics],
    settings: Parameter[str],
    destination: Parameter[str],
    accept: Parameter[int],
) -> None:
    faults = [
        f"{feature} of the {split} users: {cause}"
        for split in SPLITS
        for feature, cause in (*_against_schema(anomalies, split), *_too_heavy(statistics, split))
    ]
    if faults:
        raise AnomalousData("the data has anomalies. " + "; ".join(faults))


def _against_schema(anomalies: ExampleAnomalies, split: str) -> Iterator[tuple[str, str]]:
    report = Path(get_split_uri([anomalies], split), DEFAULT_FILE_NAME).read_bytes()
    found = anomalies_pb2.Anomalies.FromString(report).anomaly_info
    for feature in sorted(found):
        for reason in found[feature].reason:
            if reason.type not in _LIST_LENGTHS:
                yield feature, reason.description.strip(". ")


def _too_heavy(statistics: ExampleStatistics, split: str) -> Iterator[tuple[str, str]]:
    """The reader bounds each row's weight, but not the sum of a repeated pair.

    As a custom validation of ExampleValidator, this rule would not compile for Kubeflow.
    """
    for dataset in load_statistics(statistics, split).proto().datasets:
        for feature in dataset.features:
            (name,) = feature.path.step
            if name in WEIGHT_FEATURES and feature.num_stats.max > MAX_WEIGHT:
                yield name, f"repeated rows add up to a weight above {MAX_WEIGHT:g}"
