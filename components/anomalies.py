"""What ExampleValidator checks, and the gate that acts on it: the validator only reports."""

from pathlib import Path
from typing import Any

from tensorflow_data_validation import StatsOptions
from tensorflow_data_validation.anomalies.proto.custom_validation_config_pb2 import (
    CustomValidationConfig,
)
from tensorflow_metadata.proto.v0 import anomalies_pb2
from tfx.components.example_validator.executor import DEFAULT_FILE_NAME
from tfx.types.artifact_utils import decode_split_names, get_split_uri
from tfx.types.standard_artifacts import ExampleAnomalies

from implicitce.components.annotations import InputArtifact, component
from implicitce.components.examples import WEIGHT_FEATURES, feature_schema
from implicitce.interactions.reader import MAX_WEIGHT


class AnomalousData(Exception):
    """The data was readable, but not fit to train on."""


def statistics_options() -> Any:
    return StatsOptions(schema=feature_schema())


def weight_rules() -> Any:
    """The reader bounds each row's weight; only here are the sums of repeated pairs seen."""
    rules = CustomValidationConfig()
    for name in WEIGHT_FEATURES:
        rule = rules.feature_validations.add(feature_path={"step": [name]})
        rule.validations.add(
            sql_expression=f"feature.num_stats.max <= {MAX_WEIGHT:g}",
            severity=anomalies_pb2.AnomalyInfo.ERROR,
            description=f"repeated rows add up to a weight above {MAX_WEIGHT:g}",
        )
    return rules


@component
def anomaly_gate(anomalies: InputArtifact[ExampleAnomalies]) -> None:
    faults = []
    for split in decode_split_names(anomalies.split_names):
        report = Path(get_split_uri([anomalies], split), DEFAULT_FILE_NAME).read_bytes()
        found = anomalies_pb2.Anomalies.FromString(report).anomaly_info
        faults += [
            f"{feature} of the {split} users: {_in_words(reason)}"
            for feature in sorted(found)
            for reason in found[feature].reason
        ]
    if faults:
        raise AnomalousData("the data has anomalies. " + "; ".join(faults))


def _in_words(reason: Any) -> str:
    ours = reason.type == anomalies_pb2.AnomalyInfo.CUSTOM_VALIDATION
    return str(reason.short_description if ours else reason.description).strip(". ")
