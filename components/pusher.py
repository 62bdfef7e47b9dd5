"""Publish a model that passed both checks. TFX's own Pusher is not atomic, and takes one model."""

from pathlib import Path

from tfx.components.util.model_utils import is_infra_validated, is_model_blessed
from tfx.types.standard_artifacts import InfraBlessing, Model, ModelBlessing, PushedModel

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.publishing import SERVING, publish


@component
def pusher(
    exported: InputArtifact[Model],
    model_blessing: InputArtifact[ModelBlessing],
    infra_blessing: InputArtifact[InfraBlessing],
    destination: Parameter[str],
    pushed_model: OutputArtifact[PushedModel],
) -> None:
    """Sets the same properties as TFX's Pusher."""
    blessed = is_model_blessed(model_blessing) and is_infra_validated(infra_blessing)
    pushed_model.set_int_custom_property("pushed", int(blessed))
    if blessed:
        version = str(publish(Path(exported.uri), Path(destination)))
        served = Path(destination, SERVING, version)
        pushed_model.set_string_custom_property("pushed_version", version)
        pushed_model.set_string_custom_property("pushed_destination", str(served))
