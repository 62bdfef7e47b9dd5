"""Keep a local run's artifacts whole, and their number bounded.

An artifact is the folder `<stage>/<output>/<execution>`, and TFX's cache uses any that exists.
They are found under the root, never by ML Metadata's addresses: in a run's folder that was
copied, those lead to the original.
"""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ml_metadata import errors
from ml_metadata.metadata_store.metadata_store import MetadataStore

from implicitce.components.files import flush_to_disk, flush_tree, write_whole
from implicitce.components.lineage import export_executions
from implicitce.components.metadata import newest_execution, open_metadata
from implicitce.components.past import read_past
from implicitce.components.staging import discard, settle

_UNFINISHED = ".unfinished"  # holds the number of the execution that is being written
_OUTPUTS = "*/[!.]*"
_SCRATCH = "*/.system/executor_execution"


@contextmanager
def writing_artifacts(root: Path) -> Iterator[None]:
    """Around one stage. ML Metadata calls it complete before its files have reached the disk."""
    _discard_unfinished(root)
    execution = newest.id + 1 if (newest := newest_execution(root)) else 1
    write_whole(root / _UNFINISHED, b"%d" % execution)
    try:
        yield
        for folder in root.glob(f"{_OUTPUTS}/{execution}"):
            flush_tree(folder)
        (root / _UNFINISHED).unlink()
        flush_to_disk(root)
    finally:
        with suppress(OSError):  # then the next run does it
            _discard_unfinished(root)


def _discard_unfinished(root: Path) -> None:
    if not (marker := root / _UNFINISHED).exists():
        return
    with suppress(ValueError):
        for folder in root.glob(f"{_OUTPUTS}/{int(marker.read_bytes())}"):
            discard(folder)
    marker.unlink()


def prune_artifacts(root: Path, keep_runs: int | None) -> None:
    """The caller holds the run lock. A failure costs only space, so it fails no run."""
    try:
        settle([*root.glob(_OUTPUTS), *root.glob(_SCRATCH)])
        for scratch in root.glob("*/.system/stateful_working_dir"):  # left by killed stages
            shutil.rmtree(scratch)
        if keep_runs is not None:
            store = open_metadata(root)
            for folder in list(_unused(root, store, _needed(root, store, keep_runs))):
                discard(folder)
    except (OSError, RuntimeError, errors.StatusError) as error:
        logging.warning("Old artifacts in %s were not all deleted: %s", root, error)


def _needed(root: Path, store: MetadataStore, keep_runs: int) -> set[str]:
    """The executions whose output the latest runs used, or the runs that exported a version."""
    runs = sorted(run.id for run in store.get_contexts_by_type("pipeline_run"))
    kept = set(runs[-keep_runs:])
    exports = export_executions(root, {one.export_id for one in read_past(root.parent)})
    for export in store.get_executions_by_id(exports):
        kept |= {one.id for one in store.get_contexts_by_execution(export.id)}.intersection(runs)
    return {Path(one.uri).name for run in kept for one in store.get_artifacts_by_context(run)}


def _unused(root: Path, store: MetadataStore, needed: set[str]) -> Iterator[Path]:
    """A folder is ours if ML Metadata has an execution of that stage with that number."""
    for folder in (*root.glob(f"{_OUTPUTS}/[0-9]*"), *root.glob(f"{_SCRATCH}/[0-9]*")):
        is_numbered = folder.name.isdecimal() and len(folder.name) < 19 and folder.is_dir()
        if is_numbered and folder.name not in needed and not folder.is_symlink():
            stage = folder.relative_to(root).parts[0]
            for execution in store.get_executions_by_id([int(folder.name)]):
                contexts = store.get_contexts_by_execution(execution.id)
                if any(context.name.endswith(f".{stage}") for context in contexts):
                    yield folder
