"""A run's inputs, checked before anything heavy is imported and before anything is written."""

import hashlib
import importlib.metadata
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from implicitce.components.beam_jobs import check_runner
from implicitce.components.beam_settings import BeamSettings
from implicitce.components.files import sha256_of
from implicitce.components.findings import METRICS
from implicitce.components.inputs import Reading, read_and_split, split_files
from implicitce.components.publishing import EXPORTS
from implicitce.interactions.arrays import Ids
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.labels import read_labels
from implicitce.interactions.shards import would_read
from implicitce.interactions.source import Input
from implicitce.interactions.split import Cohort, Split
from implicitce.models.store import Kind, read_header, versions
from implicitce.pipeline.settings import RunSettings

RUN_LOCK = ".run.lock"  # in the run's folder, held by whichever run is using it

_FOLDERS = ("interactions", "metrics", "models", "evaluation", "serving", "components", "pipeline")
_LIBRARIES = ("gensim", "keras", "scann", "tensorflow", "tfx")
_WILDCARDS = "*?[]\\"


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
    labels: str | None = None
    labels_sha256: str | None = None
    accept: bool = False

    # What planning has read, so that Ingest need not. It stays in this process.
    kept: Annotated[list[Any], Field(exclude=True)] = field(
        default_factory=list, compare=False, repr=False
    )

    kind: ClassVar[Kind] = "ImplicitCE"

    def reading(self, beam: BeamSettings) -> Reading:
        """For Ingest, which runs on `beam`."""
        labels = Path(self.labels) if self.labels else None
        check = partial(_check_split, settings=self.settings, labels=labels)
        return Reading(beam, self.kept, check if self.settings.beam.runner else None)


def plan_run(
    auxiliary: Path,
    target: Path,
    out: Path,
    settings: RunSettings,
    labels: Path | None = None,
    accept: bool = False,
) -> Plan:
    """Raise `InputError` for any fault that can be known without training.

    With a Beam runner the rows may not fit here, so their faults are for Ingest to find.
    """
    check_run_folder(out, Plan.kind)
    check_apart(out, auxiliary, target, labels)
    check_runner(settings.beam)
    hashes = sha256_of(auxiliary), sha256_of(target)  # first: Ingest tells if they change later
    settings.report.read_names(settings.input)
    kept = []
    if not settings.beam.runner:
        kept.append(read_and_split(*settings.input.domains(auxiliary, target), settings.data))
        checked_dataset(kept[0].split, settings, labels)
    elif labels:
        read_labels(settings.input.plain(labels))
    return Plan(
        auxiliary=os.path.abspath(auxiliary),  # not resolved: a link's own name tells the format
        target=os.path.abspath(target),
        out=str(out.resolve()),
        settings=settings,
        auxiliary_sha256=hashes[0],
        target_sha256=hashes[1],
        code_sha256=code_sha256(),
        labels=os.path.abspath(labels) if labels else None,
        labels_sha256=sha256_of(labels) if labels else None,
        accept=accept,
        kept=kept,
    )


def checked_data(auxiliary: Path, target: Path, settings: RunSettings) -> tuple[Dataset, Cohort]:
    """The users to fit on, and the test users."""
    settings.report.read_names(settings.input)
    split = split_files(*settings.input.domains(auxiliary, target), settings.data)
    return checked_dataset(split, settings), split.test


def checked_dataset(split: Split, settings: RunSettings, labels: Path | None = None) -> Dataset:
    _check_split(split, settings, labels)
    return Dataset.count(split.known, split.is_validation, settings.data.min_users)


def _check_split(split: Split, settings: RunSettings, labels: Path | None) -> None:
    if settings.tuning.trials and not split.is_validation.any():
        raise InputError(
            f"tuning.trials = {settings.tuning.trials} needs validation users, and "
            f"data.validation_share = {settings.data.validation_share:g} holds out none"
        )
    if labels:
        users = np.concatenate([split.known.users, split.test.users])
        _check_labels(settings.input.plain(labels), users)


def _check_labels(path: Input, users: Ids) -> None:
    """Too few positives only cost the model its signature, but no match at all is a mistake."""
    labels = read_labels(path)
    if not labels.lists(users).any():
        raise InputError(
            f"{path}: no labelled user is in the data: their ids look like {labels.users[0]!r}, "
            f"the data's like {users[0]!r}"
        )


def check_apart(out: Path, *sources: Path | None) -> None:
    for source in sources:
        if source and would_read(source, out):
            raise InputError(f"{out}: is among the shards of {source}, and would be read as data")


def check_run_folder(out: Path, kind: Kind) -> None:
    out = out.resolve()
    if set(str(out)) & set(_WILDCARDS):
        raise InputError(f"{out}: TFX takes {_WILDCARDS} in a folder's path for a file pattern")
    for folder in (out, *(out / name for name in EXPORTS)):
        check_writable(folder)
    if others := set(_kinds_in(out)) - {kind}:
        raise InputError(
            f"{out}: is the run folder of another kind of model ({others.pop()}); "
            f"give this {kind} run a folder of its own"
        )


def _kinds_in(out: Path) -> Iterator[str]:
    """Of what is served, and of the latest run, which may have pushed nothing.

    Damaged files say nothing, or they would block the folder for ever.
    """
    for newest in (found for name in EXPORTS for found in versions(out / name)[-1:]):
        with suppress(InputError):
            yield read_header(newest).kind
    with suppress(OSError, ValueError, KeyError, TypeError):
        yield str(json.loads((out / METRICS).read_bytes())["kind"])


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
