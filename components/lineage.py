"""From a served version back to the users it was trained on, through its run's artifacts."""

from collections.abc import Set
from pathlib import Path

from ml_metadata import errors
from tensorflow import errors as file_errors

from implicitce.components.documents import read_document
from implicitce.components.examples import TRAIN, VALIDATION, read_users
from implicitce.components.ingest import DataSummary
from implicitce.components.metadata import ARTIFACTS, DATABASE, open_metadata
from implicitce.components.publishing import SERVING, export_id
from implicitce.interactions.split import Cohort


def training_users(version: Path) -> Cohort | None:
    """The training and validation users, unless the artifacts are gone or incomplete."""
    root = version.resolve().parent.parent / ARTIFACTS
    try:
        if not (examples := _examples(root, version)):
            return None
        counts = read_document(str(examples), DataSummary).users
        splits = (TRAIN, VALIDATION)
        users = read_users([str(examples / f"Split-{split}" / "*") for split in splits])
    except (OSError, ValueError, RuntimeError, errors.StatusError, file_errors.OpError):
        return None
    # A user who went missing here would pass for one whom the model never saw.
    return users if len(users) == sum(counts[split] for split in splits) else None


def export_executions(root: Path, stamps: Set[str | None]) -> list[int]:
    """The Exporter's executions that made the exports with these ids."""
    exports = (export for export in root.glob("Exporter/exported/*") if export.name.isdecimal())
    return [int(one.name) for one in exports if export_id(one / SERVING) in stamps - {None}]


def _examples(root: Path, version: Path) -> Path | None:
    """The input of the Exporter's execution that made this version, which need not be the last."""
    executions = export_executions(root, {export_id(version)})
    if not (executions and (root / DATABASE).is_file()):
        return None
    store = open_metadata(root)
    events = store.get_events_by_execution_ids(executions)
    for artifact in store.get_artifacts_by_id([event.artifact_id for event in events]):
        # The address is absolute, and the run's folder may have moved since.
        *_, stage, output, number = Path(artifact.uri).parts
        if (stage, output) == ("Ingest", "examples"):
            return Path(root, stage, output, number)
    return None
