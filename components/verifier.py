"""Check that both SavedModels load and answer test users as the trained model does."""

from pathlib import Path

from tfx.types.standard_artifacts import Examples, InfraBlessing, Model
from tfx.utils.path_utils import serving_model_dir

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.documents import write_document
from implicitce.components.examples import TEST, read_users, split_patterns
from implicitce.components.publishing import EXPORTS
from implicitce.models.loading import load_model
from implicitce.serving.settings import IndexSettings
from implicitce.serving.verify import verify


@component
def verifier(
    model: InputArtifact[Model],
    exported: InputArtifact[Model],
    examples: InputArtifact[Examples],
    settings: Parameter[str],
    blessing: OutputArtifact[InfraBlessing],
) -> None:
    histories = read_users(split_patterns(examples, TEST)).auxiliary
    stock, scann = (Path(exported.uri, name) for name in EXPORTS)
    trained = load_model(Path(serving_model_dir(model.uri)))
    result = verify(trained, histories, stock, scann, IndexSettings.model_validate_json(settings))
    write_document(blessing.uri, result)
    blessing.set_int_custom_property("blessed", int(result.passed))
