"""The trained model and labels in; the same model with topic classifiers, and their table, out."""

from pathlib import Path

from tfx.types.standard_artifacts import Examples, Model, TransformGraph
from tfx.utils.path_utils import serving_model_dir

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.documents import read_document, write_document
from implicitce.components.examples import TRAIN, VALIDATION, split_patterns
from implicitce.components.files import require_unchanged
from implicitce.components.ingest import DataSummary
from implicitce.components.labelling import add_classifier
from implicitce.components.vocabularies import read_dataset
from implicitce.evaluation.topics.settings import TopicSettings
from implicitce.interactions.input_settings import InputSettings
from implicitce.interactions.labels import read_labels
from implicitce.interactions.reader import read_interactions
from implicitce.models.implicitce import ImplicitCE


@component
def topic_trainer(
    model: InputArtifact[Model],
    examples: InputArtifact[Examples],
    transform_graph: InputArtifact[TransformGraph],
    auxiliary: Parameter[str],
    labels: Parameter[str],
    labels_sha256: Parameter[str],
    layout: Parameter[str],
    min_users: Parameter[int],
    settings: Parameter[str],
    classified: OutputArtifact[Model],
) -> None:
    """Reads the auxiliary file itself: the examples lack some users who have no target rows."""
    reading = InputSettings.model_validate_json(layout)
    histories = read_interactions(reading.auxiliary(auxiliary))
    known = read_labels(reading.plain(labels))
    require_unchanged(auxiliary, read_document(examples.uri, DataSummary).auxiliary_sha256)
    require_unchanged(labels, labels_sha256)
    train, validation = (split_patterns(examples, name) for name in (TRAIN, VALIDATION))
    dataset = read_dataset(train, validation, transform_graph.uri, min_users)
    trained = ImplicitCE.load(Path(serving_model_dir(model.uri)))
    chosen = TopicSettings.model_validate_json(settings)
    outcome = add_classifier(trained, dataset, histories, known, chosen)
    trained.save(Path(serving_model_dir(classified.uri)))
    write_document(classified.uri, outcome.model_copy(update={"labels_sha256": labels_sha256}))
