"""Put exports into their serving folders: whole or not at all, and under one new number."""

import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Set
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from implicitce.components import blocked_ids
from implicitce.components.files import flush_to_disk
from implicitce.interactions.split import Thresholds
from implicitce.models.blocklist import write_blocklist
from implicitce.models.store import versions

SERVING, SERVING_SCANN = EXPORTS = ("serving", "serving_scann")

_STAMP = "assets.extra/export_id"
_THRESHOLDS = "assets.extra/split_thresholds.json"
_BLOCKLIST = "assets.extra/blocklist_sha256"  # of the list that was applied, if any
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


def push_lock(destination: Path) -> FileLock:
    """Held by whoever changes a run's versions or its blocklist."""
    return FileLock(destination / ".push.lock")


def newest_versions(destination: Path) -> dict[str, Path]:
    """What is being served, for each export that has a version."""
    return {name: found for name in EXPORTS for found in versions(destination / name)[-1:]}


def current_blocklist(destination: Path) -> frozenset[str]:
    """The stored list. Its loss must not bring suspended items back."""
    ids = blocked_ids.read_stored(destination)
    if ids is None and any(map(_blocklist_digest, newest_versions(destination).values())):
        raise blocked_ids.unusable(destination, "is missing, though the served model has a list")
    return ids or frozenset()


def publish(export: Path, destination: Path) -> int:
    """Make `export`'s SavedModels the newest versions under `destination`; return their number.

    They get the folder's blocklist. Nothing is copied if they are the newest already, with it.
    """
    for name in EXPORTS:
        (destination / name).mkdir(parents=True, exist_ok=True)
    sources = {name: export / name for name in EXPORTS}
    with push_lock(destination):
        return push(sources, destination, current_blocklist(destination))


def push(
    sources: Mapping[str, Path], destination: Path, blocked: Set[str], link: bool = False
) -> int:
    """Serve these SavedModels, by export name, with this blocklist. The caller holds the lock.

    `link` shares their files, which suits only sources that nothing will ever write to.
    """
    newest = max((int(v.name) for v in newest_versions(destination).values()), default=0)
    bases = {destination / name: source for name, source in sources.items()}
    digest = blocked_ids.digest(blocked)
    if all(_serves(base / str(newest), source, digest) for base, source in bases.items()):
        return newest
    # The clock keeps numbers rising even after the folders were emptied.
    version = max(newest + 1, int(time.time()))
    try:
        for base, source in bases.items():
            _stage(source, base / _STAGING, blocked, digest, _link if link else shutil.copyfile)
        for base in bases:
            (base / _STAGING).rename(base / str(version))
    finally:
        for base in bases:
            shutil.rmtree(base / _STAGING, ignore_errors=True)
    return version


def _serves(version: Path, source: Path, digest: str) -> bool:
    stamped = export_id(version)
    same_model = version == source or (stamped is not None and stamped == export_id(source))
    return same_model and _blocklist_digest(version) == digest


def _blocklist_digest(version: Path) -> str:
    file = version / _BLOCKLIST
    return file.read_text(errors="replace") if file.is_file() else ""


def _stage(
    source: Path, staging: Path, blocked: Set[str], digest: str, copy: Callable[[str, str], object]
) -> None:
    shutil.rmtree(staging, ignore_errors=True)  # left by a killed run
    shutil.copytree(source, staging, copy_function=copy)
    if _blocklist_digest(staging) != digest:
        write_blocklist(staging, blocked)
        (staging / _BLOCKLIST).unlink(missing_ok=True)  # it may be a link into a served version
        if digest:
            (staging / _BLOCKLIST).write_text(digest)
    for file in filter(Path.is_file, staging.rglob("*")):
        flush_to_disk(file)


def _link(source: str, copy: str) -> None:
    try:
        os.link(os.path.realpath(source), copy)
    except OSError:  # a file system without links, or another user's file
        shutil.copyfile(source, copy)
