"""What the record of every run says, whatever its model."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from tfx.types.standard_artifacts import InfraBlessing, Model, ModelBlessing, PushedModel

from implicitce.components.documents import read_document
from implicitce.components.publishing import SERVING
from implicitce.evaluation.gate import Verdict
from implicitce.models.store import Kind, read_header
from implicitce.serving.export import IndexReport
from implicitce.serving.verify import Verification


class Release(BaseModel):
    """A model that was kept back has no version."""

    kind: Kind
    verdict: Verdict
    version: int | None
    verification: Verification
    index: IndexReport
    settings: dict[str, Any]

    @property
    def headline(self) -> str:
        return f"Pushed as version {self.version}" if self.verdict.passed else "Kept back"


def release_of(
    exported: Model,
    model_blessing: ModelBlessing,
    infra_blessing: InfraBlessing,
    pushed_model: PushedModel,
    settings: str,
) -> Release:
    verdict = read_document(model_blessing.uri, Verdict)
    verification = read_document(infra_blessing.uri, Verification)
    if verdict.passed and not verification.passed:
        verdict = verdict.model_copy(update={"passed": False, "reason": verification.reason})
    if refusal := pushed_model.get_string_custom_property("refusal"):
        verdict = verdict.model_copy(update={"passed": False, "reason": refusal})
    return Release(
        kind=read_header(Path(exported.uri, SERVING)).kind,
        verdict=verdict,
        version=pushed_model.get_string_custom_property("pushed_version") or None,
        verification=verification,
        index=read_document(exported.uri, IndexReport),
        settings=json.loads(settings),
    )
