"""`implicitce kubeflow`. The hidden commands are what the spec's containers run."""

from enum import Enum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from implicitce.cli.options import Accept, AsJson, Assignments, Config
from implicitce.cli.scripting import answering
from implicitce.cli.status import KEPT_BACK
from implicitce.cli.terminal import quietly
from implicitce.interactions.errors import InputError

kubeflow = typer.Typer(
    name="kubeflow", help="Run on Kubeflow Pipelines or Vertex AI.", no_args_is_help=True
)


class Model(str, Enum):
    implicitce = "implicitce"
    like2vec = "like2vec"


class Platform(str, Enum):
    kfp = "kfp"
    vertex = "vertex"


Spec = Annotated[Path, typer.Argument(help="The pipeline's spec, a .yaml file")]
Mounted = Annotated[str | None, typer.Option(help="As the steps see it: on the volume, or gs://")]
Required = Annotated[str, typer.Option()]


@kubeflow.command("compile")
def compile_(
    spec: Spec,
    image: Annotated[str, typer.Option(help="Built from kubeflow/Dockerfile")],
    model: Annotated[Model, typer.Option(help="What to train")] = Model.implicitce,
    labels: Annotated[bool, typer.Option("--labels", help="Runs will be given labels")] = False,
    config: Config = None,
    assignments: Assignments = None,
    platform: Annotated[Platform, typer.Option(help="Who runs the spec")] = Platform.kfp,
    pipeline_root: Annotated[
        str | None, typer.Option(help="For the artifacts: minio://, s3:// or gs://")
    ] = None,
    volume: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLAIM=PATH",
            help="Mounted in every step; may be repeated",
            show_default="implicitce=/mnt/implicitce",
        ),
    ] = None,
    beam_arg: Annotated[
        list[str] | None, typer.Option(help="One of Beam's flags; may be repeated")
    ] = None,
    trainer_image: Annotated[str | None, typer.Option(help="Another image for training")] = None,
    gpus: Annotated[int, typer.Option(help="For training")] = 0,
    gpu_type: Annotated[
        str | None, typer.Option(help="nvidia.com/gpu by default; on Vertex, an accelerator type")
    ] = None,
    cpus: Annotated[float | None, typer.Option(help="For training")] = None,
    memory_gb: Annotated[float | None, typer.Option(help="For training")] = None,
) -> None:
    """Write the pipeline as a KFP v2 spec. The input files are named when it is submitted."""
    from implicitce.kubeflow.cluster import Cluster
    from implicitce.kubeflow.recipes import RECIPES
    from implicitce.pipeline.plan import check_writable
    from implicitce.pipeline.settings import load_as

    if spec.suffix not in (".yaml", ".yml") or spec.is_dir():
        raise InputError(f"{spec}: the spec must be a .yaml file")
    check_writable(spec.resolve().parent)
    settings = load_as(RECIPES[model.value].settings, config, assignments or ())
    volumes = dict(one.partition("=")[::2] for one in volume or ())
    if len(volumes) < len(volume or ()):
        raise InputError("--volume names a claim twice, and each is mounted at one path")
    cluster = Cluster.parse(
        {
            "image": image,
            "platform": platform.value,
            "pipeline_root": pipeline_root,
            "volumes": volumes,
            "beam_args": beam_arg or (),
            "trainer_image": trainer_image,
            "gpus": gpus,
            "gpu_type": gpu_type,
            "cpus": cpus,
            "memory_gb": memory_gb,
        }
    )
    with quietly():
        from implicitce.kubeflow.spec import compile_spec, write_spec

        write_spec(compile_spec(model.value, settings, cluster, labels), spec)
    typer.echo(f"Wrote {spec}")


@kubeflow.command()
def submit(
    spec: Spec,
    host: Annotated[str, typer.Option(help="The address of Kubeflow Pipelines' API")],
    out: Annotated[str, typer.Option(help="The run's folder, as the steps see it")],
    auxiliary: Mounted = None,
    target: Mounted = None,
    labels: Mounted = None,
    interactions: Mounted = None,
    accept: Accept = False,
    cron: Annotated[str | None, typer.Option(help="Run on a schedule, such as '0 3 * * *'")] = None,
    name: Annotated[str | None, typer.Option(help="Of the run and its experiment")] = None,
    namespace: Annotated[str | None, typer.Option(help="Yours, on a multi-user cluster")] = None,
    token_file: Annotated[Path | None, typer.Option(help="Holds a bearer token")] = None,
    service_account: Annotated[str | None, typer.Option(help="That the steps run as")] = None,
    as_json: AsJson = False,
) -> None:
    """Start one run, or a schedule. A schedule's runs never overlap, and skip missed times."""
    from implicitce.kubeflow import submission

    given = {
        "auxiliary": auxiliary,
        "target": target,
        "labels": labels,
        "interactions": interactions,
        "out": out,
        "accept": accept,
    }
    parameters = {key: value for key, value in given.items() if value is not None}
    server = submission.Server(host, namespace, token_file)
    with answering(as_json) as answer:
        started = submission.submit(spec, parameters, server, name, cron, service_account)
        answer.update(id=started, recurring=bool(cron))
        typer.echo(f"Created recurring run {started}" if cron else f"Started run {started}")


@kubeflow.command(hidden=True)
def plan(
    model: Required, executor_input: Required, lasting: Annotated[list[str], typer.Option()]
) -> None:
    from implicitce.kubeflow.ends import plan_step
    from implicitce.kubeflow.launcher import Call
    from implicitce.kubeflow.recipes import RECIPES

    plan_step(Call(executor_input), RECIPES[model], lasting)


@kubeflow.command(hidden=True)
def stage(
    model: Required,
    executor_input: Required,
    stage: Required,
    shape: Required,
    beam_arg: Annotated[list[str] | None, typer.Option()] = None,
    remote: bool = False,
) -> None:
    from implicitce.components.anomalies import AnomalousData
    from implicitce.kubeflow.launcher import Call
    from implicitce.kubeflow.recipes import RECIPES
    from implicitce.kubeflow.stage import stage_step

    try:
        stage_step(Call(executor_input), RECIPES[model], stage, shape, beam_arg or (), remote)
    except AnomalousData as error:
        _keep_back(f"Stopped before training: {error}")


@kubeflow.command(hidden=True)
def outcome(model: Required, executor_input: Required) -> None:
    from implicitce.kubeflow.ends import outcome_step
    from implicitce.kubeflow.launcher import Call
    from implicitce.kubeflow.recipes import RECIPES

    verdict, version = outcome_step(Call(executor_input), RECIPES[model])
    if verdict.warning:
        typer.echo(verdict.warning)
    if not verdict.passed:
        _keep_back(f"Kept back: {verdict.reason}")
    typer.echo(f"{verdict.reason}\nPushed version {version}")


def _keep_back(why: str) -> NoReturn:
    typer.echo(why, err=True)
    raise typer.Exit(KEPT_BACK)
