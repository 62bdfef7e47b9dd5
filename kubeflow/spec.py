"""The graph as a KFP v2 spec: TFX's wiring, our containers, and a step at either end."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from tfx.orchestration.kubeflow.v2.kubeflow_v2_dag_runner import (
    KubeflowV2DagRunner,
    KubeflowV2DagRunnerConfig,
)

from implicitce.components.beam_settings import DASK, DIRECT, BeamSettings
from implicitce.components.files import replacing
from implicitce.interactions.errors import InputError
from implicitce.interactions.settings import Settings
from implicitce.kubeflow.cluster import Cluster
from implicitce.kubeflow.launcher import without_placeholders
from implicitce.kubeflow.recipes import RECIPES, Recipe
from implicitce.kubeflow.stage import runs_beam, shape_of
from implicitce.pipeline.parts import INGEST

Json = dict[str, Any]

PLAN, OUTCOME = "Plan", "Outcome"
TRAINING = ("Tuner", "Trainer")

_TEXT = {"parameterType": "STRING"}
_PLANNED = {"plan": _TEXT, "mark": _TEXT}
_REPORT = {"artifactType": {"schemaTitle": "system.HTML", "schemaVersion": "0.0.1"}}


def compile_spec(model: str, settings: Settings, cluster: Cluster, labels: bool) -> list[Json]:
    """The pipeline spec and, if volumes are mounted, the platform spec. No input file is read."""
    recipe = RECIPES[model]
    if model == "like2vec" and (labels or cluster.gpus):
        raise InputError(f"Like2Vec takes no {'labels' if labels else 'GPU'}")
    beam = BeamSettings.parse(settings.model_dump()["beam"])
    cluster = _with_beam(cluster, beam)
    paths = [*recipe.inputs, *(["labels"] if labels else []), "out"]
    graph = _graph_of_any_run(recipe, settings, paths)
    spec = _wiring(graph, cluster)
    _add_plan(spec, paths, settings)
    _add_outcome(spec, [node.id for node in graph.components])
    for name in spec["components"].keys() - {PLAN}:
        _hand_over_the_plan(spec, name)
    arguments = {
        PLAN: ["plan", *(f"--lasting={place}" for place in cluster.lasting)],
        **{
            node.id: _stage_arguments(node, shape_of(graph), cluster, beam)
            for node in graph.components
        },
        OUTCOME: ["outcome"],
    }
    executors = {
        component["executorLabel"]: {"container": _container(name, model, arguments[name], cluster)}
        for name, component in spec["components"].items()
    }
    spec["deploymentSpec"] = {"executors": executors}
    return [spec, _platform_spec(list(executors), cluster)] if cluster.mounts else [spec]


def _with_beam(cluster: Cluster, beam: BeamSettings) -> Cluster:
    """The `beam` settings become the first of the `--beam-arg` flags."""
    if beam.runner == DASK:
        raise InputError(f"{DASK} is for `implicitce run`: its workers cannot see a step's files")
    if beam.runner and any(flag.startswith("--runner") for flag in cluster.beam_args):
        raise InputError("name Beam's runner once: as the setting beam.runner, or by --beam-arg")
    return Cluster.parse(
        cluster.model_dump() | {"beam_args": (*beam.arguments, *cluster.beam_args)}
    )


def write_spec(documents: list[Json], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as partial:
        partial.write_text(yaml.dump_all(documents, Dumper=_Portable), "utf-8")


class _Portable(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# PyYAML quotes only the text that it would itself misread. Go's parser also misreads `y` and `1e5`.
_Portable.add_implicit_resolver("!not-text", re.compile(r"[yYnN]$|[-+.]*[0-9]"), None)


def _graph_of_any_run(recipe: Recipe, settings: Settings, paths: list[str]) -> Any:
    """Paths and hashes do not change the shape, so their names stand in for them."""
    texts = {field.name for field in fields(recipe.plan_type) if field.type is str}
    texts |= {*paths, *(f"{name}_sha256" for name in paths if name != "out")}
    values: Json = {name: name for name in texts} | {"settings": settings}
    return recipe.graph(recipe.plan_type(**values))


def _wiring(graph: Any, cluster: Cluster) -> Json:
    config = KubeflowV2DagRunnerConfig(default_image=cluster.image, use_pipeline_spec_2_1=True)
    spec: Json = KubeflowV2DagRunner(config).run(graph, write_out=False)["pipelineSpec"]
    for task in spec["root"]["dag"]["tasks"].values():
        task["cachingOptions"] = {"enableCache": False}  # it would not see files change
    if cluster.pipeline_root:
        spec["defaultPipelineRoot"] = cluster.pipeline_root
    return spec


def _add_step(spec: Json, name: str, component: Json, task: Json) -> None:
    spec["components"][name] = component | {"executorLabel": f"{name}_executor"}
    spec["root"]["dag"]["tasks"][name] = task | {
        "taskInfo": {"name": name},
        "componentRef": {"name": name},
        "cachingOptions": {"enableCache": False},
    }


def _add_plan(spec: Json, paths: list[str], settings: Settings) -> None:
    accept = {"parameterType": "BOOLEAN", "defaultValue": False, "isOptional": True}
    of_the_run = dict.fromkeys(paths, _TEXT) | {"accept": accept}
    spec["root"]["inputDefinitions"] = {"parameters": of_the_run}
    component = {
        "inputDefinitions": {"parameters": of_the_run | {"settings": _TEXT}},
        "outputDefinitions": {"parameters": _PLANNED},
    }
    values: Json = {name: {"componentInputParameter": name} for name in of_the_run}
    chosen = without_placeholders(settings.model_dump_json(exclude_unset=True))
    values["settings"] = {"runtimeValue": {"constant": chosen}}
    _add_step(spec, PLAN, component, {"inputs": {"parameters": values}})


def _add_outcome(spec: Json, stages: list[str]) -> None:
    component = {"outputDefinitions": {"artifacts": {"report": _REPORT}}}
    tasks = spec["root"]["dag"]["tasks"].values()
    awaited = {name for task in tasks for name in task.get("dependentTasks", ())}
    _add_step(spec, OUTCOME, component, {"dependentTasks": sorted(set(stages) - awaited)})


def _hand_over_the_plan(spec: Json, name: str) -> None:
    """It takes the place of the node's own parameters, which were made for no run in particular."""
    task = spec["root"]["dag"]["tasks"][name]
    spec["components"][name].setdefault("inputDefinitions", {})["parameters"] = _PLANNED
    task.setdefault("inputs", {})["parameters"] = {
        key: {"taskOutputParameter": {"producerTask": PLAN, "outputParameterKey": key}}
        for key in _PLANNED
    }
    task["dependentTasks"] = [PLAN, *task.get("dependentTasks", ())]


def _stage_arguments(node: Any, shape: str, cluster: Cluster, beam: BeamSettings) -> list[str]:
    arguments = ["stage", f"--stage={node.id}", f"--shape={shape}"]
    if runs_beam(node):
        arguments += [f"--beam-arg={flag}" for flag in cluster.beam_flags]
        arguments += ["--remote"] if cluster.on_vertex else []
    elif node.id == INGEST and beam.runner == DIRECT:
        arguments += [f"--beam-arg={flag}" for flag in cluster.beam_args]
    return arguments


def _container(name: str, model: str, arguments: list[str], cluster: Cluster) -> Json:
    container: Json = {
        "image": cluster.image,
        "command": ["implicitce", "kubeflow"],
        "args": [*arguments, f"--model={model}", "--executor-input", "{{$}}"],
    }
    if name in TRAINING:
        container["image"] = cluster.trainer_image or cluster.image
        if cluster.trainer_resources:
            container["resources"] = cluster.trainer_resources
    return container


def _platform_spec(executors: list[str], cluster: Cluster) -> Json:
    # `constant` is the claim's name in the form that old and new backends both read.
    mounts = [{"constant": claim, "mountPath": path} for claim, path in cluster.mounts.items()]
    mounted = {label: {"pvcMount": mounts} for label in executors}
    return {"platforms": {"kubernetes": {"deploymentSpec": {"executors": mounted}}}}
