"""Choose Like2Vec's settings beside its baselines, then train the model that is served."""

import json
from pathlib import Path

from tfx.types.standard_artifacts import Examples, Model, TunerResults
from tfx.utils.path_utils import serving_model_dir

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.documents import read_document, write_document
from implicitce.components.like2vec.ingest import ingested_events
from implicitce.components.predecessor import served_model
from implicitce.evaluation.like2vec.evaluate import evaluate
from implicitce.evaluation.like2vec.results import Like2VecEvaluation
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import split_events
from implicitce.models.like2vec.model import Like2Vec
from implicitce.models.like2vec.settings import Like2VecSettings


@component
def like2vec_tuner(
    examples: InputArtifact[Examples],
    settings: Parameter[str],
    hold_out: Parameter[str],
    min_users: Parameter[int],
    study: OutputArtifact[TunerResults],
) -> None:
    held = HoldOutSettings.model_validate_json(hold_out)
    split = split_events(ingested_events(examples), held)
    start = Like2VecSettings.model_validate_json(settings)
    write_document(study.uri, evaluate(split, start, held, min_users))


@component
def like2vec_trainer(
    examples: InputArtifact[Examples],
    study: InputArtifact[TunerResults],
    hold_out: Parameter[str],
    min_users: Parameter[int],
    destination: Parameter[str],
    retraining: Parameter[str],
    model: OutputArtifact[Model],
) -> None:
    """The validation rows are folded in; the test rows never are."""
    split = split_events(ingested_events(examples), HoldOutSettings.model_validate_json(hold_out))
    chosen = read_document(study.uri, Like2VecEvaluation).settings
    trained = Like2Vec(**chosen.model_dump()).fit(split.known, min_users=min_users)
    if champion := served_model(Path(destination), Like2Vec.load):
        trained.align_to(champion, split.known.totals(), **json.loads(retraining))
    trained.save(Path(serving_model_dir(model.uri)))
