"""Run the graph in this process, with its artifacts and ML Metadata under the run's folder."""

import ctypes
import gc
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
from tfx.dsl.compiler.compiler import Compiler
from tfx.dsl.compiler.constants import PIPELINE_RUN_ID_PARAMETER_NAME
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.orchestration.local import runner_utils
from tfx.orchestration.metadata import Metadata, sqlite_metadata_connection_config
from tfx.orchestration.pipeline import Pipeline
from tfx.orchestration.portable.beam_executor_operator import BeamExecutorOperator
from tfx.orchestration.portable.launcher import Launcher
from tfx.orchestration.portable.runtime_parameter_utils import substitute_runtime_parameter
from tfx.proto.orchestration import executable_spec_pb2

from implicitce.components.artifacts import prune_artifacts, writing_artifacts
from implicitce.components.beam_jobs import make_pipeline
from implicitce.components.documents import Document
from implicitce.components.findings import METRICS
from implicitce.components.history_settings import HistorySettings
from implicitce.components.inputs import Reading
from implicitce.components.metadata import ARTIFACTS, DATABASE, newest_execution
from implicitce.components.reporter import RunRecord
from implicitce.pipeline.graph import create_pipeline
from implicitce.pipeline.parts import INGEST, NEVER_CACHED
from implicitce.pipeline.plan import Plan


class StageWatcher(Protocol):
    def started(self, stage: str) -> None: ...

    def finished(self, stage: str, cached: bool) -> None: ...


def run_locally(plan: Plan, watcher: StageWatcher) -> RunRecord:
    """Raises `AnomalousData` if the run stopped before training."""
    create = partial(create_pipeline, plan)
    settings, reading = plan.settings, plan.reading(plan.settings.beam)
    return run_graph(create, Path(plan.out), settings.history, watcher, RunRecord, reading)


def run_graph(
    create: Callable[[str, Any], Pipeline],
    out: Path,
    history: HistorySettings,
    watcher: StageWatcher,
    record: type[Document],
    reading: Reading | None = None,
) -> Document:
    """`create` takes the artifacts' folder and the metadata connection."""
    root = out / ARTIFACTS
    connection = sqlite_metadata_connection_config(str(root / DATABASE))
    graph = create(str(root), connection)
    operators = _beam_outside_the_cache(graph)
    compiled = Compiler().compile(graph)
    with Metadata(connection):  # creates the database, or repairs it after a kill
        prune_artifacts(root, history.keep_runs)  # a killed run could not
    gc.freeze()  # spares each collection below the objects that importing TFX made
    try:
        for stage, launcher in _steps(compiled, connection, operators):
            watcher.started(stage)
            handover = reading.in_force() if reading and stage == INGEST else nullcontext()
            with writing_artifacts(root), handover:
                launcher.launch()
            _free_memory()
            execution = newest_execution(root)
            watcher.finished(stage, execution.last_known_state == execution.CACHED)
    finally:
        gc.unfreeze()
        prune_artifacts(root, history.keep_runs)
    return record.model_validate_json((out / METRICS).read_bytes())


def _beam_outside_the_cache(graph: Pipeline) -> dict[Any, Any]:
    """Take Beam's flags out of the nodes: there, another runner would rerun every later stage."""
    make = partial(make_pipeline, list(map(str, graph.beam_pipeline_args)))
    for node in graph.components:
        if isinstance(spec := getattr(node, "executor_spec", None), BeamExecutorSpec):
            spec.beam_pipeline_args = []

    class Operator(BeamExecutorOperator):
        def run_executor(self, execution_info: Any, make_beam_pipeline_fn: Any = None) -> Any:
            return super().run_executor(execution_info, make)

    return {executable_spec_pb2.BeamExecutableSpec: Operator}  # type: ignore[attr-defined]


def _steps(compiled: Any, connection: Any, operators: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    """LocalDagRunner's loop, which can neither tell of its progress nor take an operator."""
    deployment = runner_utils.extract_local_deployment_config(compiled)
    run_id = datetime.now(timezone.utc).isoformat()
    substitute_runtime_parameter(compiled, {PIPELINE_RUN_ID_PARAMETER_NAME: run_id})
    for entry in compiled.nodes:
        stage = entry.pipeline_node.node_info.id
        if stage in NEVER_CACHED:
            entry.pipeline_node.execution_options.caching_options.enable_cache = False
        yield (
            stage,
            Launcher(
                pipeline_node=entry.pipeline_node,
                mlmd_connection=Metadata(connection),
                pipeline_info=compiled.pipeline_info,
                pipeline_runtime_spec=compiled.runtime_spec,
                executor_spec=runner_utils.extract_executor_spec(deployment, stage),
                custom_driver_spec=runner_utils.extract_custom_driver_spec(deployment, stage),
                custom_executor_operators=operators,
            ),
        )


def _free_memory() -> None:
    """A stage's model is in reference cycles, and the allocators keep what it frees."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)  # glibc's, which TensorFlow's and ScaNN's wheels need too
