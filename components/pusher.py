"""Publish a model that passed both checks. TFX's own Pusher is not atomic, and takes one model."""

import json
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from tfx.components.util.model_utils import is_infra_validated, is_model_blessed
from tfx.types.standard_artifacts import (
    Examples,
    InfraBlessing,
    Model,
    ModelBlessing,
    ModelEvaluation,
    PushedModel,
)

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.documents import read_document
from implicitce.components.history_settings import HistorySettings
from implicitce.components.ingest import DataSummary
from implicitce.components.labelling import TopicOutcome
from implicitce.components.like2vec.ingest import EventSummary
from implicitce.components.promotion import Promotion, promote
from implicitce.components.provenance import Provenance
from implicitce.components.pruning import prune_versions
from implicitce.components.publishing import SERVING, settle
from implicitce.evaluation.gate import Verdict
from implicitce.evaluation.report.like2vec import SHOWN_AT, Standing
from implicitce.evaluation.results import Comparison
from implicitce.models.store import read_header


@component
def pusher(
    exported: InputArtifact[Model],
    examples: InputArtifact[Examples],
    evaluation: InputArtifact[ModelEvaluation],
    model_blessing: InputArtifact[ModelBlessing],
    infra_blessing: InputArtifact[InfraBlessing],
    settings: Parameter[str],
    destination: Parameter[str],
    pushed_model: OutputArtifact[PushedModel],
    classified: InputArtifact[Model] = None,  # type: ignore[assignment]
) -> None:
    """Sets the same properties as TFX's Pusher, and `refusal` if it keeps a blessed model back."""
    export, folder, chosen = Path(exported.uri), Path(destination), json.loads(settings)
    outcome = Promotion()
    settle(folder)
    if is_model_blessed(model_blessing) and is_infra_validated(infra_blessing):
        labels = read_document(classified.uri, TopicOutcome).labels_sha256 if classified else None
        provenance = _provenance(export, examples.uri, evaluation.uri, chosen, labels)
        served = read_document(model_blessing.uri, Verdict).served
        outcome = promote(export, folder, provenance, served.version if served else None)
    pushed_model.set_int_custom_property("pushed", int(outcome.version is not None))
    if outcome.refusal:
        pushed_model.set_string_custom_property("refusal", outcome.refusal)
    if outcome.version is not None:
        version = str(outcome.version)
        pushed_model.set_string_custom_property("pushed_version", version)
        pushed_model.set_string_custom_property(
            "pushed_destination", str(folder / SERVING / version)
        )
        prune_versions(folder, HistorySettings.parse(chosen["history"]).keep_versions)


def _provenance(
    export: Path, examples: str, evaluation: str, settings: dict[str, Any], labels: str | None
) -> Provenance:
    header = read_header(export / SERVING)
    if header.kind == "Like2Vec":
        data = dict(read_document(examples, EventSummary))
        recalls = read_document(evaluation, Standing).exported
        metrics = {f"recall@{n}": recalls[n - 1].mean for n in SHOWN_AT}
    else:
        data = dict(read_document(examples, DataSummary))
        intervals = read_document(evaluation, Comparison).model.metrics
        metrics = {name: interval.mean for name, interval in intervals.items()}
    return Provenance.of(
        data,
        settings,
        kind=header.kind,
        embedding_space=header.embedding_space,
        pushed_at=datetime.now(timezone.utc).replace(microsecond=0),
        labels_sha256=labels,
        metrics=metrics,
    )
