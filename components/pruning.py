"""Delete old versions. Only those that carry a record were pushed on that understanding."""

import logging
from pathlib import Path

from implicitce.components.findings import HELD_OUT
from implicitce.components.past import Version, read_past
from implicitce.components.provenance import read_provenance
from implicitce.components.publishing import push_lock
from implicitce.components.staging import discard
from implicitce.components.withdrawals import Withdrawal, is_withdrawn, read_withdrawals


def prune_versions(destination: Path, keep: int | None) -> None:
    """A failure costs only space, so it fails no run."""
    if keep is None:
        return
    try:
        with push_lock(destination):
            past = read_past(destination)
            kept = _kept(past, read_withdrawals(destination), keep)
            for version in past:
                if version.number not in kept and all(map(_is_ours, version.folders.values())):
                    for folder in version.folders.values():
                        discard(folder)
            _forget(destination, past)
    except OSError as error:
        logging.warning("Old versions in %s were not all deleted: %s", destination, error)


def _kept(past: list[Version], withdrawals: list[Withdrawal], keep: int) -> set[int]:
    """The newest versions, and the newest models that a rollback could serve."""
    models: list[Version] = []
    for one in reversed(past):
        is_new = len(models) < keep and not any(map(one.same_model, models))
        if is_new and not is_withdrawn(one, withdrawals) and not one.damage:
            models.append(one)
    return {one.number for one in past[-keep:] + models}


def _forget(destination: Path, before: list[Version]) -> None:
    """The Gate's note of a Like2Vec export goes with its last version."""
    gone = {one.export_id for one in before} - {one.export_id for one in read_past(destination)}
    for note in (destination / HELD_OUT).glob("*.json"):
        if note.stem in gone:
            note.unlink()


def _is_ours(folder: Path) -> bool:
    return not folder.is_symlink() and read_provenance(folder) is not None
