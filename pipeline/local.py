"""Run the graph in this process, with its artifacts and ML Metadata under the run's folder."""

import copy
import gc
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from ml_metadata.metadata_store.metadata_store import ListOptions, OrderByField
from tfx.dsl.compiler.compiler import Compiler
from tfx.dsl.compiler.constants import PIPELINE_RUN_ID_PARAMETER_NAME
from tfx.orchestration.local.local_dag_runner import LocalDagRunner
from tfx.orchestration.metadata import Metadata, sqlite_metadata_connection_config
from tfx.orchestration.pipeline import Pipeline
from tfx.orchestration.portable.runtime_parameter_utils import substitute_runtime_parameter

from implicitce.components.artifacts import prune_artifacts, writing_artifacts
from implicitce.components.documents import Document
from implicitce.components.findings import METRICS
from implicitce.components.history_settings import HistorySettings
from implicitce.components.lineage import DATABASE
from implicitce.components.reporter import RunRecord
from implicitce.pipeline.graph import create_pipeline
from implicitce.pipeline.parts import NEVER_CACHED
from implicitce.pipeline.plan import Plan

ARTIFACTS = "pipeline"
METADATA = f"{ARTIFACTS}/{DATABASE}"


class StageWatcher(Protocol):
    def started(self, stage: str) -> None: ...

    def finished(self, stage: str, cached: bool) -> None: ...


def run_locally(plan: Plan, watcher: StageWatcher) -> RunRecord:
    """Raises `AnomalousData` if the run stopped before training."""
    create = partial(create_pipeline, plan)
    return run_graph(create, Path(plan.out), plan.settings.history, watcher, RunRecord)


def run_graph(
    create: Callable[[str, Any], Pipeline],
    out: Path,
    history: HistorySettings,
    watcher: StageWatcher,
    record: type[Document],
) -> Document:
    """`create` takes the artifacts' folder and the metadata connection."""
    root, connection = out / ARTIFACTS, sqlite_metadata_connection_config(str(out / METADATA))
    compiled = Compiler().compile(create(str(root), connection))
    with Metadata(connection):  # creates the database, or repairs it after a kill
        prune_artifacts(root, history.keep_runs)  # a killed run could not
    gc.freeze()  # spares each collection below the objects that importing TFX made
    try:
        for stage, step in _steps(compiled):
            watcher.started(stage)
            with writing_artifacts(root):
                LocalDagRunner().run_with_ir(step)
            gc.collect()  # a stage's model is in reference cycles, and the next loads its own
            watcher.finished(stage, _last_was_cached(connection))
    finally:
        gc.unfreeze()
        prune_artifacts(root, history.keep_runs)
    return record.model_validate_json((out / METRICS).read_bytes())


def _steps(compiled: Any) -> Iterator[tuple[str, Any]]:
    """One run, cut into a pipeline per node: LocalDagRunner has no way to tell of its progress."""
    run_id = datetime.now(timezone.utc).isoformat()
    substitute_runtime_parameter(compiled, {PIPELINE_RUN_ID_PARAMETER_NAME: run_id})
    for entry in compiled.nodes:
        stage = entry.pipeline_node.node_info.id
        if stage in NEVER_CACHED:
            entry.pipeline_node.execution_options.caching_options.enable_cache = False
        step = copy.deepcopy(compiled)
        del step.nodes[:]
        step.nodes.append(entry)
        yield stage, step


def _last_was_cached(connection: Any) -> bool:
    with Metadata(connection) as metadata:
        newest = ListOptions(limit=1, order_by=OrderByField.ID, is_asc=False)
        (execution,) = metadata.store.get_executions(newest)
    return bool(execution.last_known_state == execution.CACHED)
