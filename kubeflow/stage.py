"""Run one node of the graph in its container.

The spec holds only the graph's shape. Each step builds the graph anew from the run's plan, so a
node gets the very parameters and artifact types that it has in a local run.
"""

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict, ParseDict
from kfp.pipeline_spec import pipeline_spec_pb2
from tfx.dsl.components.base.base_beam_executor import BaseBeamExecutor
from tfx.orchestration.kubeflow.v2.container.kubeflow_v2_entrypoint_utils import (
    parse_raw_artifact_dict,
    to_runtime_artifact,
)
from tfx.utils.name_utils import get_full_name

from implicitce.components.beam_settings import DIRECT, BeamSettings
from implicitce.interactions.errors import InputError
from implicitce.kubeflow.launcher import Call, local_path
from implicitce.kubeflow.recipes import AnyPlan, Recipe
from implicitce.kubeflow.turns import turn_in
from implicitce.pipeline.parts import INGEST
from implicitce.pipeline.plan import Plan


def shape_of(graph: Any) -> str:
    """A digest of the nodes and their wiring."""
    nodes = [
        (node.id, *map(sorted, (node.inputs, node.outputs, (up.id for up in node.upstream_nodes))))
        for node in graph.components
    ]
    return hashlib.sha256(repr(sorted(nodes)).encode()).hexdigest()[:16]


def runs_beam(node: Any) -> bool:
    return issubclass(node.executor_spec.executor_class, BaseBeamExecutor)


def stage_step(
    call: Call, recipe: Recipe, stage: str, shape: str, beam_args: Sequence[str], remote: bool
) -> None:
    """`remote` leaves the artifacts' addresses as they are, for Beam workers on other machines."""
    plan = recipe.load_plan(call.parameters["plan"])
    graph = recipe.graph(plan)
    if shape_of(graph) != shape:
        raise InputError("the spec has other stages than this image: compile it with the image")
    (node,) = (node for node in graph.components if node.id == stage)
    locate: Callable[[str], str] = str if remote else _staged
    inputs = _artifacts(call.inputs, node.inputs, locate)
    outputs = _artifacts(call.outputs, node.outputs, locate)
    parameters = {name: value for name, value in node.exec_properties.items() if value is not None}
    mark = call.parameters["mark"]
    turn = turn_in(Path(plan.out), mark) if _is_handed(plan.out, parameters) else nullcontext()
    with turn, _reading(plan, stage, beam_args), tempfile.TemporaryDirectory() as scratch:
        if remote:
            scratch = f"{os.path.dirname(call.output_file)}/.temp"
        executor = node.executor_spec.executor_class
        flags = {"beam_pipeline_args": list(beam_args)} if runs_beam(node) else {}
        context = executor.Context(tmp_dir=scratch, unique_id=stage, **flags)
        executor(context).Do(inputs, outputs, parameters)
    described = {name: {"artifacts": list(map(_described, made))} for name, made in outputs.items()}
    call.reply({"artifacts": described})


def _reading(plan: AnyPlan, stage: str, beam_args: Sequence[str]) -> AbstractContextManager[None]:
    """Only Beam's workers in this pod can see the input files; without them, Ingest reads alone."""
    if stage != INGEST or not isinstance(plan, Plan):
        return nullcontext()
    beam = plan.settings.beam
    in_the_pod = beam.model_copy(update={"flags": tuple(beam_args) or beam.flags})
    return plan.reading(in_the_pod if beam.runner == DIRECT else BeamSettings()).in_force()


def _is_handed(folder: str, parameters: Mapping[str, Any]) -> bool:
    """Outright, or inside a JSON parameter such as the Trainer's `custom_config`."""
    return any(value == folder or json.dumps(folder) in str(value) for value in parameters.values())


def _staged(uri: str) -> str:
    """The launcher makes no output's folder, and a store keeps no empty one."""
    folder = local_path(uri)
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def _artifacts(
    handed: Mapping[str, Any], channels: Mapping[str, Any], locate: Callable[[str], str]
) -> dict[str, list[Any]]:
    """The launcher forgets an input's type, and adds an output of its own for the logs."""
    lists = {}
    for name, channel in channels.items():
        kind = {"schemaTitle": get_full_name(channel.type)}
        typed = [
            {"type": kind, "uri": locate(one["uri"]), "metadata": one.get("metadata", {})}
            for one in handed[name]["artifacts"]
        ]
        lists[name] = ParseDict({"artifacts": typed}, pipeline_spec_pb2.ArtifactList())
    return dict(parse_raw_artifact_dict(lists))


def _described(artifact: Any) -> dict[str, Any]:
    """Without its address: the launcher would take the staged path for the place to upload to."""
    described = to_runtime_artifact(artifact, {artifact.id: ""})
    return {"metadata": MessageToDict(described.metadata)}
