"""Gather what the run found into `metrics.json` and `report.html`."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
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
from implicitce.components.tuning import read_trials
from implicitce.evaluation.comparison import Comparison
from implicitce.evaluation.gate import Verdict
from implicitce.evaluation.report.page import render_report
from implicitce.evaluation.report.showcase import Showcase
from implicitce.models.training_log import TrainingLog
from implicitce.serving.export import IndexReport
from implicitce.serving.verify import Verification


class RunRecord(BaseModel):
    """The content of `metrics.json`. A model that was kept back has no version."""

    verdict: Verdict
    version: int | None
    comparison: Comparison
    verification: Verification
    index: IndexReport
    tuning: list[dict[str, Any]]
    training: TrainingLog
    data: DataSummary
    settings: dict[str, Any]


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
) -> None:
    verdict = read_document(model_blessing.uri, Verdict)
    verification = read_document(infra_blessing.uri, Verification)
    if verdict.passed and not verification.passed:
        verdict = verdict.model_copy(update={"passed": False, "reason": verification.reason})
    record = RunRecord(
        verdict=verdict,
        version=pushed_model.get_string_custom_property("pushed_version") or None,
        comparison=read_document(evaluation.uri, Comparison),
        verification=verification,
        index=read_document(exported.uri, IndexReport),
        tuning=read_trials(tuner_results) if tuner_results else [],
        training=read_document(model_run.uri, TrainingLog),
        data=read_document(examples.uri, DataSummary),
        settings=json.loads(settings),
    )
    page = render_report(
        f"Pushed as version {record.version}" if verdict.passed else "Kept back",
        verdict,
        record.comparison,
        read_document(evaluation.uri, Showcase),
        record.training,
        verification.scann_recall,
    )
    write_findings(Path(destination), record, page)
