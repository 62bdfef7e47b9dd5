"""The stretches of graph that both kinds of model go through."""

from typing import Any, NamedTuple

from tfx.orchestration.pipeline import Pipeline

from implicitce.components.beam_settings import BeamSettings
from implicitce.components.exporter import exporter
from implicitce.components.pusher import pusher
from implicitce.components.verifier import verifier
from implicitce.interactions.settings import Settings
from implicitce.serving.settings import IndexSettings

INGEST = "Ingest"
# They read or write the run's folder, which the cache cannot see change.
NEVER_CACHED = ("AnomalyGate", "Gate", "Pusher", "VectorWriter", "Reporter")


def assemble(
    name: str, nodes: list[Any], root: str, metadata_connection: Any, beam: BeamSettings
) -> Pipeline:
    return Pipeline(
        pipeline_name=name,
        pipeline_root=root,
        components=nodes,
        metadata_connection_config=metadata_connection,
        enable_cache=True,
        beam_pipeline_args=beam.tfx_arguments,
    )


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

    def pushed(
        self,
        gate: Any,
        evaluation: Any,
        destination: str,
        settings: Settings,
        classified: Any = None,
    ) -> tuple[Any, dict[str, Any]]:
        """The Pusher, and the inputs from which a Reporter tells what became of the model."""
        inputs = {
            "exported": self.exported,
            "model_blessing": gate.outputs["blessing"],
            "infra_blessing": self.verifier.outputs["blessing"],
            "destination": destination,
        }
        push = pusher(
            examples=self.exporter.inputs["examples"],
            evaluation=evaluation,
            classified=classified,
            settings=settings.model_dump_json(exclude={"beam"}),  # its flags may name hosts
            **inputs,
        ).with_id("Pusher")
        return push, inputs | {"pushed_model": push.outputs["pushed_model"]}
