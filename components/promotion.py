"""The last checks on a model that passed the gates, made under the same lock as its push."""

from dataclasses import dataclass
from pathlib import Path

from implicitce.components.provenance import Provenance
from implicitce.components.publishing import (
    SERVING,
    current_blocklist,
    export_id,
    exports_in,
    newest_versions,
    push,
    pushing,
)
from implicitce.components.withdrawals import read_withdrawals


@dataclass(frozen=True)
class Promotion:
    """Either a version, or why there is none."""

    version: int | None = None
    refusal: str | None = None


def promote(
    export: Path, destination: Path, provenance: Provenance, judged_against: int | None
) -> Promotion:
    """`judged_against` is the version that the Gate found being served."""
    stamp = export_id(export / SERVING)
    with pushing(destination):
        refusal = _withdrawn(stamp, provenance, destination)
        if refusal := refusal or _overtaken(stamp, judged_against, destination):
            return Promotion(refusal=refusal)
        blocked = current_blocklist(destination)
        return Promotion(push(exports_in(export), destination, blocked, provenance=provenance))


def _withdrawn(stamp: str | None, provenance: Provenance, destination: Path) -> str | None:
    for one in read_withdrawals(destination):
        if one.covers(stamp, provenance):
            return (
                f"A rollback withdrew version {one.version}, and this model has the same data and "
                "model settings. Change either, or undo the rollback with "
                f"`implicitce rollback --to {one.version}`."
            )
    return None


def _overtaken(stamp: str | None, judged_against: int | None, destination: Path) -> str | None:
    """Another run or a rollback may have pushed since the Gate. A new blocklist does not count."""
    if not (served := newest_versions(destination).get(SERVING)):
        return None
    judged = served.with_name(str(judged_against))
    if served == judged or export_id(served) in {stamp, export_id(judged)} - {None}:
        return None
    rival = f"version {judged_against}" if judged_against else "no served model"
    return (
        f"The model was judged against {rival}, but version {served.name} has been pushed since. "
        "Run again to judge it against that one."
    )
