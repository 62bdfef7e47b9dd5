"""A run's inputs, checked before anything heavy is imported and before anything is written."""

import hashlib
import importlib.metadata
import os
from dataclasses import dataclass
from pathlib import Path

from implicitce.components.files import sha256_of
from implicitce.components.inputs import split_files
from implicitce.components.publishing import EXPORTS
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.split import Cohort
from implicitce.pipeline.settings import RunSettings

_FOLDERS = ("interactions", "metrics", "models", "evaluation", "serving", "components", "pipeline")
_LIBRARIES = ("keras", "scann", "tensorflow", "tfx")
_WILDCARDS = "*?[]"


@dataclass(frozen=True)
class Plan:
    """All that the graph depends on. An equal plan is served from the cache."""

    auxiliary: str
    target: str
    out: str
    settings: RunSettings
    auxiliary_sha256: str
    target_sha256: str
    code_sha256: str


def plan_run(auxiliary: Path, target: Path, out: Path, settings: RunSettings) -> Plan:
    """Raise `InputError` for any fault that can be known without training."""
    check_run_folder(out)
    checked_data(auxiliary, target, settings)
    return Plan(
        auxiliary=os.path.abspath(auxiliary),  # not resolved: a link's own name tells the format
        target=os.path.abspath(target),
        out=str(out.resolve()),
        settings=settings,
        auxiliary_sha256=sha256_of(auxiliary),
        target_sha256=sha256_of(target),
        code_sha256=code_sha256(),
    )


def checked_data(auxiliary: Path, target: Path, settings: RunSettings) -> tuple[Dataset, Cohort]:
    """The users to fit on, and the test users."""
    split = split_files(auxiliary, target, settings.data)
    if settings.tuning.trials and not split.is_validation.any():
        raise InputError(
            f"tuning.trials = {settings.tuning.trials} needs validation users, and "
            f"data.validation_share = {settings.data.validation_share:g} holds out none"
        )
    return Dataset.count(split.known, split.is_validation, settings.data.min_users), split.test


def check_run_folder(out: Path) -> None:
    out = out.resolve()
    if set(str(out)) & set(_WILDCARDS):
        raise InputError(f"{out}: TFX takes {_WILDCARDS} in a folder's path for a file pattern")
    for folder in (out, *(out / name for name in EXPORTS)):
        check_writable(folder)


def check_writable(folder: Path) -> None:
    """The folder need not exist yet."""
    existing = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if not existing.is_dir():
        raise InputError(f"{existing}: is a file, where the run needs a folder")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise InputError(f"{existing}: no permission to write there")


def code_sha256() -> str:
    """Changes with our source and with the libraries that shape the artifacts."""
    parts = [importlib.metadata.version(library) for library in _LIBRARIES]
    for name in _FOLDERS:
        folder = Path(importlib.import_module(f"implicitce.{name}").__path__[0])
        parts += [sha256_of(source) for source in sorted(folder.rglob("*.py"))]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()
