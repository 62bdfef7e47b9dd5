"""From a command's options to its files, and to the settings that they are read with."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from implicitce.interactions.errors import InputError

if TYPE_CHECKING:
    from implicitce.interactions.input_settings import InputSettings


def two_domains(auxiliary: Path | None, target: Path | None, log: Path | None) -> tuple[Path, Path]:
    if log and not (auxiliary or target):
        return log, log
    if auxiliary and target and not log:
        return auxiliary, target
    raise InputError("give --auxiliary and --target, or --interactions with one log of both")


def with_item_names(assignments: Sequence[str] | None, item_names: Path | None) -> list[str]:
    named = [f"report.item_names={json.dumps(str(item_names))}"] if item_names else []
    return [*(assignments or ()), *named]


def as_in_its_run(weights: Path, *more: str) -> dict[str, Any]:
    """What of the run's `input` settings also holds for the files that its model is asked with.

    Not the cut, unless asked for: a newcomer's history comes after it.
    """
    from implicitce.components.provenance import read_provenance
    from implicitce.components.unseen import version_of
    from implicitce.interactions.layout import ColumnNames
    from implicitce.interactions.roles import SPELLINGS

    version = version_of(weights)
    provenance = read_provenance(version) if version else None
    recorded = dict(provenance.settings.get("input", {})) if provenance else {}
    recorded.setdefault("auxiliary_domain", recorded.get("domain"))  # Like2Vec has just one
    lasting = {
        *ColumnNames.model_fields,
        "auxiliary_domain",
        "target_domain",
        "half_life_days",
        *more,
    }
    kept = {name: value for name, value in recorded.items() if name in lasting}
    for role, (ours, *_) in SPELLINGS.items():
        if named := kept.get(f"{role}_column"):
            kept[f"{role}_column"] = [*named, ours]  # our own outputs come back as lists
    if "cut" not in more and kept.get("target_domain") == kept["auxiliary_domain"]:
        kept["target_domain"] = None  # only the cut told them apart
    return kept


def input_settings(
    assignments: Sequence[str] | None, defaults: Mapping[str, Any] | None = None
) -> "InputSettings":
    """For a command that has no other settings."""
    from implicitce.interactions.input_settings import InputSettings
    from implicitce.pipeline.settings import load_as

    own = [one.removeprefix("input.") for one in assignments or ()]
    return load_as(InputSettings, None, own, defaults)
