"""Change a run's blocklist, and serve its model again with that list. No TensorFlow here."""

import re
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from implicitce.components import blocked_ids
from implicitce.components.publishing import (
    current_blocklist,
    export_id,
    push,
    pushing,
    served_versions,
)
from implicitce.interactions.errors import InputError
from implicitce.models import store
from implicitce.models.blocklist import can_block

Edit: TypeAlias = Literal["add", "remove", "replace"]


@dataclass(frozen=True)
class Blocking:
    added: Set[str]
    removed: Set[str]
    listed: Set[str]
    unknown: Set[str]  # listed, but not in the served model's catalogue
    catalogue_size: int
    version: int
    is_new: bool


def listed_ids(destination: Path) -> list[str]:
    served_versions(destination)
    with pushing(destination):
        return sorted(current_blocklist(destination))


def change_blocklist(destination: Path, edit: Edit, ids: Set[str]) -> Blocking:
    """The list is stored first: if the push fails, the next push of any kind applies it."""
    served_versions(destination)  # before the lock leaves its file in a mistyped folder
    with pushing(destination):
        return _change(destination, edit, ids)


def _change(destination: Path, edit: Edit, ids: Set[str]) -> Blocking:
    served = served_versions(destination)
    weights = store.find_weights(next(iter(served.values())))
    catalogue = frozenset(store.read_item_ids(weights).to_numpy())
    try:
        before = current_blocklist(destination)
    except InputError:
        if edit != "replace":
            raise
        before = frozenset()
    after = {"add": before | ids, "remove": before - ids, "replace": ids}[edit]
    _check_spelling(after - before - catalogue, catalogue)
    blocked_ids.write_stored(destination, after)

    if after and not all(map(can_block, served.values())):
        raise _needs_a_run(destination, "the served model was exported without a blocklist")
    if len(set(map(export_id, served.values()))) > 1:
        raise _needs_a_run(destination, "the newest versions of the two exports are not one model")
    version = push(served, destination, after, link=True)
    return Blocking(
        added=after - before,
        removed=before - after,
        listed=after,
        unknown=after - catalogue,
        catalogue_size=len(catalogue),
        version=version,
        is_new=all(int(folder.name) != version for folder in served.values()),
    )


def _check_spelling(unknown: Set[str], catalogue: Set[str]) -> None:
    """Stray spaces, or a spreadsheet's 12.0 for 12, would leave the item being recommended."""
    for item in sorted(unknown):
        if (meant := re.sub(r"^(\d+)\.0$", r"\1", item.strip())) in catalogue:
            raise InputError(f"the model knows {meant!a} but not {item!a}; ids must match exactly")


def _needs_a_run(destination: Path, cause: str) -> InputError:
    return InputError(
        f"{destination}: the list is stored but NOT in effect, as {cause}; rerun `implicitce run` "
        "(or `like2vec`) with this folder, and the model that it pushes will have the list"
    )
