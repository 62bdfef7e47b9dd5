import json

import pytest
import yaml
from google.cloud.aiplatform.utils.pipeline_utils import PipelineRuntimeConfigBuilder
from google.protobuf.json_format import ParseDict
from kfp.components import load_component_from_file
from kfp.pipeline_spec.pipeline_spec_pb2 import PipelineDeploymentConfig

from implicitce.kubeflow.spec import OUTCOME, PLAN


def containers(spec):
    executors = ParseDict(spec["deploymentSpec"], PipelineDeploymentConfig()).executors
    return {
        name: executors[one["executorLabel"]].container for name, one in spec["components"].items()
    }


def upstream(tasks, name):
    direct = tasks[name].get("dependentTasks", ())
    return {*direct, *(above for one in direct for above in upstream(tasks, one))}


@pytest.mark.parametrize(
    ("flags", "inputs"),
    [
        ([], {"auxiliary", "target"}),
        (["--labels", "--set=trials=2"], {"auxiliary", "target", "labels"}),
        (["--model=like2vec"], {"interactions"}),
    ],
)
def test_the_sdk_loads_a_spec_whose_steps_are_ordered_mounted_and_uncached(compiled, flags, inputs):
    file = compiled(*flags)
    loaded = load_component_from_file(str(file))
    assert set(loaded.required_inputs) == {*inputs, "out"}
    assert loaded.component_spec.inputs["accept"].default is False
    spec, platform = yaml.safe_load_all(file.read_text())
    tasks = spec["root"]["dag"]["tasks"]
    assert upstream(tasks, OUTCOME) == tasks.keys() - {OUTCOME}
    assert {PLAN, "AnomalyGate"} < upstream(tasks, "Trainer")
    assert ("TopicTrainer" in tasks) == ("labels" in inputs)
    assert not any(task["cachingOptions"]["enableCache"] for task in tasks.values())
    mount = {"pvcMount": [{"constant": "implicitce", "mountPath": "/mnt/implicitce"}]}
    mounted = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    assert mounted == dict.fromkeys(spec["deploymentSpec"]["executors"], mount)


def test_only_training_gets_the_gpu_and_only_beam_its_flags(compiled, tmp_path):
    (tmp_path / "run.toml").write_text("[tuning]\ntrials = 2\n")
    resources = ("--gpus=1", "--cpus=3.5", "--memory-gb=24", "--trainer-image=images.test/gpu")
    file = compiled(*resources, "--config", tmp_path / "run.toml", "--beam-arg=--labels=a=b")
    spec, _ = yaml.safe_load_all(file.read_text())
    steps = containers(spec)
    for name, step in steps.items():
        trains = name in ("Tuner", "Trainer")
        assert (step.image == "images.test/gpu") == step.HasField("resources") == trains
    limits = steps["Tuner"].resources
    assert (limits.cpu_limit, limits.memory_limit) == (3.5, 24)
    assert (limits.accelerator.type, limits.accelerator.count) == ("nvidia.com/gpu", 1)
    assert "--beam-arg=--labels=a=b" in set(steps["Transform"].args) - set(steps["Trainer"].args)
    settings = spec["root"]["dag"]["tasks"][PLAN]["inputs"]["parameters"]["settings"]
    assert json.loads(settings["runtimeValue"]["constant"]) == {"tuning": {"trials": 2}}


def test_the_beam_settings_come_before_each_beam_arg(compiled):
    chosen = ("--set=beam.runner=DirectRunner", "--set=beam.num_workers=3")
    spec, _ = yaml.safe_load_all(compiled(*chosen, "--beam-arg=--labels=a=b").read_text())
    for name, step in containers(spec).items():
        flags = [arg.partition("=")[2] for arg in step.args if arg.startswith("--beam-arg")]
        on_beam = name in ("Ingest", "StatisticsGen", "Transform")
        assert flags[-2:] == ["--direct_num_workers=3", "--labels=a=b"] * on_beam


def test_names_and_settings_stay_text(compiled):
    claims, odd = ["y", "1e5", "089", "null"], '/mnt/{{{$}}} "a": #é\n$(HOME)'
    volumes = [f"--volume={claim}=/mnt/{claim}" for claim in claims]
    text = compiled(*volumes, f"--set=schema_file={json.dumps(odd)}").read_text()
    assert all(f"constant: '{claim}'" in text for claim in claims)
    assert text.count("{{") == text.count("'{{$}}'")
    tasks = next(yaml.safe_load_all(text))["root"]["dag"]["tasks"]
    settings = tasks[PLAN]["inputs"]["parameters"]["settings"]["runtimeValue"]["constant"]
    assert json.loads(settings) == {"checks": {"schema_file": odd}}


def test_vertexs_sdk_takes_its_spec(compiled):
    flags = ("--platform=vertex", "--pipeline-root=gs://bucket/root", "--gpus=1")
    file = compiled(*flags, "--gpu-type=NVIDIA_L4", "--beam-arg=--runner=DataflowRunner")
    spec = yaml.safe_load(file.read_text())  # one document
    config = {"gcsOutputDirectory": spec["defaultPipelineRoot"]}
    job = {"pipelineSpec": spec, "runtimeConfig": config}
    builder = PipelineRuntimeConfigBuilder.from_job_spec_json(job)
    values = {name: f"gs://bucket/{name}" for name in ("auxiliary", "target", "out")}
    builder.update_runtime_parameters(values)
    assert builder.build()["parameterValues"] == values
    steps = containers(spec)
    assert steps["Trainer"].resources.accelerator.type == "NVIDIA_L4"
    assert "--lasting=gs://" in steps[PLAN].args
    assert "--remote" in set(steps["StatisticsGen"].args) - set(steps["Ingest"].args)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set=epoks=3"], "did you mean 'model.epochs'"),
        (["--pipeline-root=/mnt/root"], "must start with minio://"),
        (["--platform=vertex", "--pipeline-root=s3://root"], "must start with gs://"),
        (["--platform=vertex", "--volume=data=/data"], "Vertex mounts no volumes"),
        (["--platform=vertex", "--gpus=1"], "needs a --gpu-type"),
        (["--volume=a=/one", "--volume=a=/two"], "names a claim twice"),
        (["--volume=data"], "CLAIM=/PATH"),
        (["--volume=data=/gcs/"], "mount data beneath it"),
        (["--volume=a=/data", "--volume=b=/data/"], "a path of its own"),
        (["--beam-arg=--runner=FlinkRunner"], "DirectRunner"),
        (["--set=runner=FlinkRunner"], "DirectRunner"),
        (["--set=runner=DirectRunner", "--beam-arg=--runner=DirectRunner"], "runner once"),
        (["--set=runner=DaskRunner", "--set=flags=--dask_scheduler_file=f"], "cannot see"),
        (["--memory-gb=0"], "greater than 0"),
        (["--model=like2vec", "--labels"], "Like2Vec takes no labels"),
    ],
)
def test_what_could_not_run_is_refused(kubeflow, tmp_path, flags, cause):
    status, said = kubeflow("compile", tmp_path / "spec.yaml", "--image=image", *flags)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert cause in said
