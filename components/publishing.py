"""Copy exports into their serving folders: whole or not at all, and under one new number."""

import os
import shutil
import time
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from implicitce.interactions.split import Thresholds
from implicitce.models.store import versions

SERVING, SERVING_SCANN = EXPORTS = ("serving", "serving_scann")

_STAMP = "assets.extra/export_id"
_THRESHOLDS = "assets.extra/split_thresholds.json"
_STAGING = ".staging"  # not a number, so no server takes it for a version


def stamp(exports: Iterable[Path], thresholds: Thresholds | None) -> None:
    """Give the SavedModels of one export an id, by which `publish` knows it is being served.

    The thresholds tell a later run which users this model never saw, if it was split so.
    """
    new_id = uuid.uuid4().hex
    for export in exports:
        (export / _STAMP).parent.mkdir(exist_ok=True)
        (export / _STAMP).write_text(new_id)
        if thresholds:
            (export / _THRESHOLDS).write_bytes(TypeAdapter(Thresholds).dump_json(thresholds))


def export_id(version: Path) -> str | None:
    stamped = version / _STAMP
    return stamped.read_text(errors="replace") if stamped.is_file() else None


def read_thresholds(version: Path) -> Thresholds | None:
    file = version / _THRESHOLDS
    return TypeAdapter(Thresholds).validate_json(file.read_bytes()) if file.is_file() else None


def publish(export: Path, destination: Path) -> int:
    """Make `export`'s SavedModels the newest versions under `destination`; return their number.

    Nothing is copied if they are the newest already.
    """
    sources = {destination / name: export / name for name in EXPORTS}
    for base in sources:
        base.mkdir(parents=True, exist_ok=True)
    with FileLock(destination / ".push.lock"):
        newest = max((int(v.name) for base in sources for v in versions(base)), default=0)
        if all(_same(source, base / str(newest)) for base, source in sources.items()):
            return newest
        # The clock keeps numbers rising even after the folders were emptied.
        version = max(newest + 1, int(time.time()))
        _copy_then_rename(sources, version)
        return version


def _same(source: Path, served: Path) -> bool:
    return export_id(served) is not None and export_id(served) == export_id(source)


def _copy_then_rename(sources: Mapping[Path, Path], version: int) -> None:
    try:
        for base, source in sources.items():
            shutil.rmtree(base / _STAGING, ignore_errors=True)  # left by a killed run
            shutil.copytree(source, base / _STAGING, copy_function=_copy_to_disk)
        for base in sources:
            (base / _STAGING).rename(base / str(version))
    finally:
        for base in sources:
            shutil.rmtree(base / _STAGING, ignore_errors=True)


def _copy_to_disk(source: str, copy: str) -> None:
    """Without the sync, a power cut could leave a renamed version with empty files."""
    with open(shutil.copyfile(source, copy), "rb") as file:
        os.fsync(file.fileno())
