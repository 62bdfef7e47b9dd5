"""Measure the exported Like2Vec model on the test rows, and hold it against popularity."""

from pathlib import Path

from tfx.types.standard_artifacts import (
    Examples,
    Model,
    ModelBlessing,
    ModelEvaluation,
    TunerResults,
)

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.documents import read_document, write_document
from implicitce.components.like2vec.ingest import ingested_events
from implicitce.components.publishing import SERVING
from implicitce.evaluation.like2vec.evaluate import model_hits
from implicitce.evaluation.like2vec.results import Like2VecEvaluation
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import split_events
from implicitce.evaluation.report.like2vec import Standing
from implicitce.models.like2vec.model import Like2Vec


@component
def like2vec_evaluator(
    exported: InputArtifact[Model],
    examples: InputArtifact[Examples],
    study: InputArtifact[TunerResults],
    hold_out: Parameter[str],
    evaluation: OutputArtifact[ModelEvaluation],
) -> None:
    held = HoldOutSettings.model_validate_json(hold_out)
    model = Like2Vec.load(Path(exported.uri, SERVING))
    hits = model_hits(model, split_events(ingested_events(examples), held), held)
    write_document(evaluation.uri, Standing.of(hits, read_document(study.uri, Like2VecEvaluation)))


@component
def like2vec_gate(
    exported: InputArtifact[Model],
    evaluation: InputArtifact[ModelEvaluation],
    destination: Parameter[str],
    accept: Parameter[int],
    blessing: OutputArtifact[ModelBlessing],
) -> None:
    verdict = read_document(evaluation.uri, Standing).verdict()
    write_document(blessing.uri, verdict)
    blessing.set_int_custom_property("blessed", int(verdict.passed))
