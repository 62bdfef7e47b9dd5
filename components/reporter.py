"""Gather what the run found into `metrics.json` and `report.html`."""

from pathlib import Path
from typing import Any

from tfx.types.standard_artifacts import (
    Examples,
    InfraBlessing,
    Model,
    ModelBlessing,
    ModelEvaluation,
    ModelRun,
    PushedModel,
    TunerResults,
)

from implicitce.components.annotations import InputArtifact, Parameter, component
from implicitce.components.documents import read_document
from implicitce.components.findings import write_findings
from implicitce.components.ingest import DataSummary
from implicitce.components.labelling import TopicOutcome
from implicitce.components.publishing import SERVING
from implicitce.components.release import Release, release_of
from implicitce.components.report_settings import ReportSettings
from implicitce.components.tuning import read_trials
from implicitce.evaluation.comparison import Comparison
from implicitce.evaluation.origin import Origin
from implicitce.evaluation.report.page import render_report
from implicitce.evaluation.report.showcase import Showcase
from implicitce.interactions.input_settings import InputSettings
from implicitce.models.store import read_header
from implicitce.models.training_log import TrainingLog


class RunRecord(Release):
    """The content of `metrics.json`."""

    origin: Origin
    comparison: Comparison
    topics: TopicOutcome | None  # None without labels
    tuning: list[dict[str, Any]]
    training: TrainingLog
    data: DataSummary


@component
def reporter(
    examples: InputArtifact[Examples],
    model_run: InputArtifact[ModelRun],
    exported: InputArtifact[Model],
    evaluation: InputArtifact[ModelEvaluation],
    model_blessing: InputArtifact[ModelBlessing],
    infra_blessing: InputArtifact[InfraBlessing],
    pushed_model: InputArtifact[PushedModel],
    settings: Parameter[str],
    destination: Parameter[str],
    tuner_results: InputArtifact[TunerResults] = None,  # type: ignore[assignment]
    classified: InputArtifact[Model] = None,  # type: ignore[assignment]
) -> None:
    release = release_of(exported, model_blessing, infra_blessing, pushed_model, settings)
    topics = read_document(classified.uri, TopicOutcome) if classified else None
    training = read_document(model_run.uri, TrainingLog)
    record = RunRecord(
        **dict(release),
        origin=Origin.of(read_header(Path(exported.uri, SERVING)), training),
        comparison=read_document(evaluation.uri, Comparison),
        topics=topics,
        tuning=read_trials(tuner_results) if tuner_results else [],
        training=training,
        data=read_document(examples.uri, DataSummary),
    )
    report = ReportSettings.parse(release.settings["report"])
    names = report.read_names(InputSettings.parse(release.settings["input"]))
    page = render_report(
        record.headline,
        record.verdict,
        record.comparison,
        read_document(evaluation.uri, Showcase).named(names),
        record.training,
        record.verification.scann_recall,
        topics.table if topics else None,
        topics.obstacle if topics else None,
        record.origin,
    )
    write_findings(Path(destination), record, page)
