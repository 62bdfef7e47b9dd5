"""The stages that stand between Ingest and training."""

from typing import Any, NamedTuple

from tensorflow_data_validation.statistics.stats_options import StatsOptions
from tfx.components import ExampleValidator, SchemaGen, StatisticsGen

from implicitce.components.anomalies import anomaly_gate
from implicitce.components.check_settings import CheckSettings
from implicitce.components.examples import TEST, VALIDATION, feature_schema


class Checks(NamedTuple):
    """From StatisticsGen to the AnomalyGate, which training must wait for."""

    profiler: Any
    schema: Any
    validator: Any
    stop: Any

    @classmethod
    def of(cls, examples: Any, settings: CheckSettings, destination: str, accept: int) -> "Checks":
        profiler = StatisticsGen(examples, stats_options=StatsOptions(schema=feature_schema()))
        statistics = profiler.outputs["statistics"]
        schema = SchemaGen(statistics, infer_feature_shape=False, exclude_splits=[VALIDATION, TEST])
        validator = ExampleValidator(statistics, schema.outputs["schema"])
        stop = anomaly_gate(
            anomalies=validator.outputs["anomalies"],
            statistics=statistics,
            schema=schema.outputs["schema"],
            examples=examples,
            settings=settings.model_dump_json(),
            destination=destination,
            accept=accept,
        )
        return cls(profiler, schema, validator, stop.with_id("AnomalyGate"))
