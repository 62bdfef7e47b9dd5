"""Measure the exported Like2Vec model on the test rows, and hold it against its rivals."""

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
from implicitce.components.gate import pronounce
from implicitce.components.like2vec.champion import Like2VecChallenger
from implicitce.components.like2vec.ingest import ingested_events
from implicitce.components.publishing import SERVING
from implicitce.evaluation.like2vec.evaluate import model_hits
from implicitce.evaluation.like2vec.results import Like2VecEvaluation
from implicitce.evaluation.like2vec.served import GATE_METRIC, HeldOut, popularity_hits
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import split_events
from implicitce.evaluation.report.like2vec import Standing
from implicitce.evaluation.settings import ServedSettings
from implicitce.models.like2vec.model import Like2Vec


@component
def like2vec_evaluator(
    exported: InputArtifact[Model],
    examples: InputArtifact[Examples],
    study: InputArtifact[TunerResults],
    hold_out: Parameter[str],
    min_users: Parameter[int],
    evaluation: OutputArtifact[ModelEvaluation],
) -> None:
    held = HoldOutSettings.model_validate_json(hold_out)
    split = split_events(ingested_events(examples), held)
    found = read_document(study.uri, Like2VecEvaluation)
    hits = model_hits(Like2Vec.load(Path(exported.uri, SERVING)), split, held)
    popularity = popularity_hits(split, found, held, min_users)
    write_document(evaluation.uri, Standing.of(hits, popularity, found))
    write_document(evaluation.uri, HeldOut.of(split))


@component
def like2vec_gate(
    exported: InputArtifact[Model],
    examples: InputArtifact[Examples],
    evaluation: InputArtifact[ModelEvaluation],
    hold_out: Parameter[str],
    settings: Parameter[str],
    destination: Parameter[str],
    memories: Parameter[str],
    accept: Parameter[int],
    blessing: OutputArtifact[ModelBlessing],
) -> None:
    challenger = Like2VecChallenger(
        export=Path(exported.uri, SERVING),
        destination=Path(destination),
        hold_out=HoldOutSettings.model_validate_json(hold_out),
        read_events=lambda: ingested_events(examples),
    )
    challenge = challenger.challenge(
        Path(destination), Path(memories), GATE_METRIC, Path(blessing.uri), bool(accept)
    )
    standing = read_document(evaluation.uri, Standing)
    verdict = standing.verdict(ServedSettings.model_validate_json(settings), *challenge)
    if verdict.passed:
        challenger.leave_record(read_document(evaluation.uri, HeldOut))
    pronounce(verdict, blessing)
