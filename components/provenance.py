"""What a version records of its making. It ships with the model: no user ids, no local paths."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import BaseModel, ValidationError

from implicitce.interactions.input_settings import InputSettings, OneDomainSettings
from implicitce.interactions.layout import Layout
from implicitce.interactions.settings import flatten
from implicitce.models.store import Kind

FORMAT_VERSION = 1
PROVENANCE = "assets.extra/provenance.json"

Recipe: TypeAlias = dict[str, Any]  # data hashes and settings, by dotted name

# The groups of settings that shape the weights. Like2Vec is tuned and trained on `evaluation`'s
# split of the rows.
_TRAINING: dict[Kind, tuple[str, ...]] = {
    "ImplicitCE": ("input", "data", "model", "tuning", "retraining"),
    "Like2Vec": ("input", "min_users", "model", "evaluation", "retraining"),
}
_READING: dict[Kind, type[Layout]] = {"ImplicitCE": InputSettings, "Like2Vec": OneDomainSettings}
_WITHOUT_EFFECT = "retraining.checkpoint_seconds"
_NOT_RECORDED = ("checks", "history", "report")  # they shape no model, and may name files


class Provenance(BaseModel):
    format_version: int = FORMAT_VERSION
    kind: Kind
    first_version: int = 0  # under which a run pushed it; `block` and `rollback` add later ones
    pushed_at: datetime | None = None
    embedding_space: str | None = None
    data: dict[str, str]  # SHA-256 of each interaction file
    labels_sha256: str | None = None
    code_sha256: str
    metrics: dict[str, float | None] = {}  # means on the test split
    settings: dict[str, Any]

    @classmethod
    def of(cls, data: Mapping[str, Any], settings: Mapping[str, Any], **rest: Any) -> "Provenance":
        """`data` is Ingest's summary."""
        hashes = {name: value for name, value in data.items() if name.endswith("_sha256")}
        code = hashes.pop("code_sha256", None)
        kept = {name: value for name, value in settings.items() if name not in _NOT_RECORDED}
        return cls(data=hashes, code_sha256=code, settings=kept, **rest)

    @property
    def training(self) -> Recipe:
        """All that the weights were made from."""
        return self.data | self._settings(*_TRAINING[self.kind])

    @property
    def recipe(self) -> Recipe:
        """And all that was added to them."""
        added = ("index", "topics") if self.labels_sha256 else ("index",)
        return self.training | {"labels_sha256": self.labels_sha256} | self._settings(*added)

    def _settings(self, *groups: str) -> Recipe:
        # A version that records no `input` read its files as the defaults do.
        settings = {"input": _READING[self.kind]().model_dump(mode="json")} | self.settings
        chosen = {name: value for name, value in settings.items() if name in groups}
        return {name: value for name, value in flatten(chosen) if name != _WITHOUT_EFFECT}


def agree(one: Recipe, other: Recipe) -> bool:
    """A setting that only one of them has came with another release, and makes no difference."""
    shared = one.keys() & other.keys()
    return bool(shared) and all(one[name] == other[name] for name in shared)


def write_provenance(draft: Path, provenance: Provenance) -> None:
    (draft / PROVENANCE).write_text(provenance.model_dump_json(indent=1), "utf-8")


def read_provenance(version: Path) -> Provenance | None:
    """None unless the version has a record that this release can read."""
    try:
        provenance = Provenance.model_validate_json((version / PROVENANCE).read_bytes())
    except (OSError, ValidationError):
        return None
    return provenance if provenance.format_version <= FORMAT_VERSION else None
