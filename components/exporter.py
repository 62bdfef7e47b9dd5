"""The trained model in, its two SavedModels out."""

from pathlib import Path

from tfx.types.standard_artifacts import Examples, Model
from tfx.utils.path_utils import serving_model_dir

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.documents import read_document, write_document
from implicitce.components.drift.baseline import stamp_profile
from implicitce.components.drift.profile import Census
from implicitce.components.examples import TRAIN, VALIDATION, read_users, split_patterns
from implicitce.components.ingest import DataSummary
from implicitce.components.publishing import EXPORTS, stamp
from implicitce.models.implicitce import ImplicitCE
from implicitce.models.loading import load_model
from implicitce.serving.export import export
from implicitce.serving.settings import IndexSettings


@component
def exporter(
    model: InputArtifact[Model],
    examples: InputArtifact[Examples],
    settings: Parameter[str],
    exported: OutputArtifact[Model],
) -> None:
    chosen = IndexSettings.model_validate_json(settings)
    histories = read_users(split_patterns(examples, VALIDATION)).auxiliary
    if len(histories) < chosen.sample_users:  # else enough to tune on, at a fraction of the reading
        histories = read_users(split_patterns(examples, TRAIN, VALIDATION)).auxiliary
    stock, scann = (Path(exported.uri, name) for name in EXPORTS)
    trained = load_model(Path(serving_model_dir(model.uri)))
    index = export(trained, histories, stock, scann, chosen)
    split = read_document(examples.uri, DataSummary) if isinstance(trained, ImplicitCE) else None
    stamp([stock, scann], split.thresholds if split else None)
    stamp_profile([stock, scann], Census.read(examples.uri))
    write_document(exported.uri, index)
