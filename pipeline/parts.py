"""The stretches of graph that both kinds of model go through."""

from typing import Any, NamedTuple

from tensorflow_data_validation.statistics.stats_options import StatsOptions
from tfx.components import ExampleValidator, SchemaGen, StatisticsGen
from tfx.orchestration.pipeline import Pipeline

from implicitce.components.anomalies import anomaly_gate
from implicitce.components.examples import TEST, VALIDATION, feature_schema
from implicitce.components.exporter import exporter
from implicitce.components.pusher import pusher
from implicitce.components.verifier import verifier
from implicitce.serving.settings import IndexSettings

# They read or write the run's folder, which the cache cannot see change.
NEVER_CACHED = ("Gate", "Pusher", "VectorWriter", "Reporter")


def assemble(name: str, nodes: list[Any], root: str, metadata_connection: Any) -> Pipeline:
    return Pipeline(
        pipeline_name=name,
        pipeline_root=root,
        components=nodes,
        metadata_connection_config=metadata_connection,
        enable_cache=True,
    )


class Checks(NamedTuple):
    """From StatisticsGen to the AnomalyGate, which training must wait for."""

    profiler: Any
    schema: Any
    validator: Any
    stop: Any

    @classmethod
    def of(cls, examples: Any) -> "Checks":
        profiler = StatisticsGen(examples, stats_options=StatsOptions(schema=feature_schema()))
        statistics = profiler.outputs["statistics"]
        schema = SchemaGen(statistics, infer_feature_shape=False, exclude_splits=[VALIDATION, TEST])
        validator = ExampleValidator(statistics, schema.outputs["schema"])
        stop = anomaly_gate(anomalies=validator.outputs["anomalies"], statistics=statistics)
        return cls(profiler, schema, validator, stop.with_id("AnomalyGate"))


class Export(NamedTuple):
    exporter: Any
    verifier: Any

    @classmethod
    def of(cls, model: Any, examples: Any, settings: IndexSettings) -> "Export":
        shared = {"model": model, "examples": examples, "settings": settings.model_dump_json()}
        export = exporter(**shared).with_id("Exporter")
        verify = verifier(exported=export.outputs["exported"], **shared).with_id("Verifier")
        return cls(export, verify)

    @property
    def exported(self) -> Any:
        return self.exporter.outputs["exported"]

    def pushed(self, gate: Any, destination: str) -> tuple[Any, dict[str, Any]]:
        """The Pusher, and the inputs from which a Reporter tells what became of the model."""
        inputs = {
            "exported": self.exported,
            "model_blessing": gate.outputs["blessing"],
            "infra_blessing": self.verifier.outputs["blessing"],
            "destination": destination,
        }
        push = pusher(**inputs).with_id("Pusher")
        return push, inputs | {"pushed_model": push.outputs["pushed_model"]}
