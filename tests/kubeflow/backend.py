"""Runs a spec the way open-source Kubeflow Pipelines' driver and launcher (2.17) do."""

import json
import os
import shutil
import subprocess
import sys
import uuid
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import yaml
from google.protobuf.json_format import MessageToDict, Parse, ParseDict
from kfp.pipeline_spec.pipeline_spec_pb2 import ExecutorInput, ExecutorOutput

from implicitce.kubeflow.launcher import STAGING_ROOT

ALL_FRESH = bool(os.environ.get("IMPLICITCE_FRESH_STEPS"))


class Ended(NamedTuple):
    step: str
    status: int
    log: str


class Processes:
    """A process for each command: forked, to spare the imports, unless it must be fresh."""

    def __init__(self):
        self._parent = subprocess.Popen(
            [sys.executable, Path(__file__).with_name("forking.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, argv, folder, fresh=False):
        """The exit status and the output of a command that has `folder` for its own."""
        log, scratch = folder / "log", folder / "tmp"
        scratch.mkdir(parents=True)
        environment = {STAGING_ROOT: str(folder), "TMPDIR": str(scratch)}
        if fresh or ALL_FRESH:
            program = Path(sys.executable).with_name(argv[0])
            with log.open("w") as file:
                options = {"stdout": file, "stderr": file, "env": os.environ | environment}
                status = subprocess.call([program, *argv[1:]], cwd=scratch, **options)
        else:
            job = {"argv": argv, "log": log, "folder": scratch, "environment": environment}
            print(json.dumps(job, default=str), file=self._parent.stdin, flush=True)
            status = int(self._parent.stdout.readline())
        return status, log.read_text()

    def close(self):
        self._parent.communicate()


class Run:
    """Each step has a folder that is deleted after it. Only `store` holds the artifacts."""

    def __init__(self, file, processes, folder, fresh=(), **parameters):
        self.spec = next(yaml.safe_load_all(file.read_text()))
        self.tasks = self.spec["root"]["dag"]["tasks"]
        declared = self.spec["root"]["inputDefinitions"]["parameters"]
        self._parameters = {name: one.get("defaultValue") for name, one in declared.items()}
        self._parameters |= json.loads(json.dumps(parameters, default=str))
        self._processes, self._folder, self._fresh = processes, folder, fresh
        self._id = uuid.uuid4()
        self.store, self.artifacts, self.values = {}, {}, {}

    def finish(self):
        """The first step that fails, or the last."""
        before = {name: task.get("dependentTasks", ()) for name, task in self.tasks.items()}
        for name in TopologicalSorter(before).static_order():
            if (ended := self.step(name)).status:
                break
        return ended

    def step(self, name):
        pod = self._folder / f"pod-{uuid.uuid4()}"
        component = self.spec["components"][self.tasks[name]["componentRef"]["name"]]
        executor = self.spec["deploymentSpec"]["executors"][component["executorLabel"]]
        inputs, outputs = self._inputs(name, pod), self._outputs(name, component, pod)
        message = ParseDict({"inputs": inputs, "outputs": outputs}, ExecutorInput())
        handed = json.dumps(MessageToDict(message))
        arguments = [one.replace("{{$}}", handed) for one in executor["container"]["args"]]
        argv = [*executor["container"]["command"], *arguments]
        status, log = self._processes.run(argv, pod, fresh=name in self._fresh)
        if not status:
            self._collect(name, component, outputs, pod)
        shutil.rmtree(pod)
        return Ended(name, status, log)

    def _inputs(self, name, pod):
        wanted = self.tasks[name]["inputs"]
        artifacts = {}
        for key, source in wanted.get("artifacts", {}).items():
            source = source["taskOutputArtifact"]
            artifact = self.artifacts[source["producerTask"], source["outputArtifactKey"]]
            artifacts[key] = {"artifacts": [artifact | {"type": {"instanceSchema": ""}}]}
            for uri, content in self.store.items():
                if f"{uri}/".startswith(f"{artifact['uri']}/"):
                    _staged(uri, pod).parent.mkdir(parents=True, exist_ok=True)
                    _staged(uri, pod).write_bytes(content)
        values = {key: self._value(source) for key, source in wanted["parameters"].items()}
        return {"artifacts": artifacts, "parameterValues": values}

    def _value(self, source):
        if "componentInputParameter" in source:
            return self._parameters[source["componentInputParameter"]]
        if made := source.get("taskOutputParameter"):
            return self.values[made["producerTask"], made["outputParameterKey"]]
        return source["runtimeValue"]["constant"]

    def _outputs(self, name, component, pod):
        root = f"minio://mlpipeline/v2/artifacts/{self._id}/{name}/{uuid.uuid4()}"
        _staged(root, pod).mkdir(parents=True)
        declared = component.get("outputDefinitions", {}).get("artifacts", {})
        logs = {"executor-logs": {"artifactType": {"schemaTitle": "system.Artifact"}}}
        artifacts = {
            key: {"artifacts": [{"name": key, "uri": f"{root}/{key}", "type": one["artifactType"]}]}
            for key, one in (declared | logs).items()
        }
        return {"artifacts": artifacts, "outputFile": f"{_staged(root, pod)}/output_metadata.json"}

    def _collect(self, name, component, outputs, pod):
        reply = MessageToDict(Parse(Path(outputs["outputFile"]).read_text(), ExecutorOutput()))
        for key in component.get("outputDefinitions", {}).get("parameters", ()):
            self.values[name, key] = reply["parameterValues"][key]
        for key, listed in outputs["artifacts"].items():
            (told,) = reply.get("artifacts", {}).get(key, {"artifacts": [{}]})["artifacts"]
            uri = told.get("uri") or listed["artifacts"][0]["uri"]
            metadata = {key: _stored(value) for key, value in told.get("metadata", {}).items()}
            self.artifacts[name, key] = {
                "name": str(len(self.artifacts) + 1),
                "uri": uri,
                "metadata": metadata | {"display_name": key, "store_session_info": "{}"},
            }
            staged = _staged(uri, pod)
            for file in filter(Path.is_file, [staged, *staged.rglob("*")]):
                self.store[uri + str(file).removeprefix(str(staged))] = file.read_bytes()


def _staged(uri, pod):
    scheme, key = uri.split("://")
    assert scheme == "minio"
    return pod / "minio" / key


def _stored(value):
    """A property as it comes back from ML Metadata."""
    if isinstance(value, list | dict):
        return {"list" if isinstance(value, list) else "struct": value}
    return value if isinstance(value, str) else float(value)
