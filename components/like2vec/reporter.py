"""Gather what a Like2Vec run found into `metrics.json` and `report.html`."""

from pathlib import Path

from tfx.types.standard_artifacts import (
    Examples,
    InfraBlessing,
    Model,
    ModelBlessing,
    ModelEvaluation,
    PushedModel,
)

from implicitce.components.annotations import InputArtifact, Parameter, component
from implicitce.components.documents import read_document
from implicitce.components.findings import write_findings
from implicitce.components.like2vec.ingest import EventSummary
from implicitce.components.publishing import SERVING
from implicitce.components.release import Release, release_of
from implicitce.evaluation.origin import Origin
from implicitce.evaluation.report.like2vec import Standing, render_like2vec
from implicitce.models.store import read_header


class Like2VecRecord(Release):
    """The content of `metrics.json`."""

    origin: Origin
    evaluation: Standing
    data: EventSummary


@component
def like2vec_reporter(
    examples: InputArtifact[Examples],
    exported: InputArtifact[Model],
    evaluation: InputArtifact[ModelEvaluation],
    model_blessing: InputArtifact[ModelBlessing],
    infra_blessing: InputArtifact[InfraBlessing],
    pushed_model: InputArtifact[PushedModel],
    settings: Parameter[str],
    destination: Parameter[str],
) -> None:
    record = Like2VecRecord(
        **dict(release_of(exported, model_blessing, infra_blessing, pushed_model, settings)),
        origin=Origin.of(read_header(Path(exported.uri, SERVING))),
        evaluation=read_document(evaluation.uri, Standing),
        data=read_document(examples.uri, EventSummary),
    )
    recall, items = record.verification.scann_recall, record.index.items
    page = render_like2vec(
        record.headline, record.verdict, record.evaluation, items, recall, record.origin
    )
    write_findings(Path(destination), record, page)
