"""Put exports into their serving folders: whole or not at all, and under one new number."""

import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from implicitce.components import blocked_ids, staging
from implicitce.components.disk import full_disk
from implicitce.components.files import remove_partials, write_whole
from implicitce.components.provenance import Provenance, write_provenance
from implicitce.interactions.errors import InputError
from implicitce.interactions.split import Thresholds
from implicitce.models.blocklist import write_blocklist
from implicitce.models.store import versions
from implicitce.serving.linking import link_or_copy

SERVING, SERVING_SCANN = EXPORTS = ("serving", "serving_scann")

_STAMP = "assets.extra/export_id"
_THRESHOLDS = "assets.extra/split_thresholds.json"
_BLOCKLIST = "assets.extra/blocklist_sha256"  # of the list that was applied, if any
_LAST_NUMBER = ".last_version"


def stamp(exports: Iterable[Path], thresholds: Thresholds | None) -> None:
    """Give the SavedModels of one export an id, by which `push` knows it is being served.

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


@contextmanager
def push_lock(destination: Path) -> Iterator[None]:
    """Held by whoever changes a run's versions or its lists. It first settles a killed push."""
    with FileLock(destination / ".push.lock"):
        staging.settle(list(exports_in(destination).values()))
        for name in (_LAST_NUMBER, blocked_ids.STORED):
            remove_partials(destination / name)
        yield


@contextmanager
def pushing(destination: Path) -> Iterator[None]:
    """The lock, and words for a write that fails under it."""
    try:
        destination.mkdir(parents=True, exist_ok=True)
        with push_lock(destination):
            yield
    except OSError as error:
        cause = full_disk(error, destination) or error
        raise InputError(f"{destination}: no new version is being served: {cause}") from error


def settle(destination: Path) -> None:
    """Complete or undo a killed push. Without one, nothing is written."""
    if staging.leftovers(list(exports_in(destination).values())):
        with pushing(destination):
            pass


def served_versions(destination: Path) -> dict[str, Path]:
    """`newest_versions`, for a command that needs some."""
    if not (served := newest_versions(destination)):
        cause = "serves no model" if destination.exists() else "no such folder"
        raise InputError(f"{destination}: {cause}; expected the folder of a run that has pushed")
    return served


def newest_versions(destination: Path) -> dict[str, Path]:
    """What is being served, for each export that has a version."""
    return {name: found for name in EXPORTS for found in versions(destination / name)[-1:]}


def current_blocklist(destination: Path) -> frozenset[str]:
    """The stored list. Its loss must not bring suspended items back."""
    ids = blocked_ids.read_stored(destination)
    if ids is None and any(map(_blocklist_digest, newest_versions(destination).values())):
        raise blocked_ids.unusable(destination, "is missing, though the served model has a list")
    return ids or frozenset()


def exports_in(folder: Path) -> dict[str, Path]:
    return {name: folder / name for name in EXPORTS}


def push(
    sources: Mapping[str, Path],
    destination: Path,
    blocked: Set[str],
    link: bool = False,
    provenance: Provenance | None = None,
) -> int:
    """Serve these SavedModels, by export name, with this blocklist. The caller holds the lock.

    Returns their version. Nothing is copied if they are the newest already, with that list.
    `link` shares their files, which suits only sources that nothing will ever write to.
    """
    newest = max((int(v.name) for v in newest_versions(destination).values()), default=0)
    bases = {destination / name: source for name, source in sources.items()}
    digest = blocked_ids.digest(blocked)
    if all(_serves(base / str(newest), source, digest) for base, source in bases.items()):
        return newest
    version = _take_number(destination, newest)
    with staging.new_version(list(bases), version) as drafts:
        for source, draft in zip(bases.values(), drafts, strict=True):
            _copy(source, draft, link)
            _apply_blocklist(draft, blocked, digest)
            if provenance:
                write_provenance(draft, provenance.model_copy(update={"first_version": version}))
    return version


def _take_number(destination: Path, newest: int) -> int:
    """A server may still hold a version that was deleted, so its number must not come back.

    The clock stands in for the file that remembers the last number, should that be lost too.
    """
    with suppress(FileNotFoundError, ValueError):
        newest = max(newest, int((destination / _LAST_NUMBER).read_bytes()))
    version = max(newest + 1, int(time.time()))
    write_whole(destination / _LAST_NUMBER, b"%d\n" % version)
    return version


def _serves(version: Path, source: Path, digest: str) -> bool:
    stamped = export_id(version)
    same_model = version == source or (stamped is not None and stamped == export_id(source))
    return same_model and _blocklist_digest(version) == digest


def _blocklist_digest(version: Path) -> str:
    file = version / _BLOCKLIST
    return file.read_text(errors="replace") if file.is_file() else ""


def _copy(source: Path, draft: Path, link: bool) -> None:
    """`shutil.copytree` would go on after an error, and turn it into text."""
    draft.mkdir()
    for child in source.iterdir():
        if child.is_dir():
            _copy(child, draft / child.name, link)
        else:
            (link_or_copy if link else shutil.copyfile)(child, draft / child.name)


def _apply_blocklist(draft: Path, blocked: Set[str], digest: str) -> None:
    if _blocklist_digest(draft) != digest:
        write_blocklist(draft, blocked)
        (draft / _BLOCKLIST).unlink(missing_ok=True)  # it may be a link into a served version
        if digest:
            (draft / _BLOCKLIST).write_text(digest)
