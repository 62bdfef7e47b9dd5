"""The one graph. It knows no runner, and its components take only JSON values and artifacts."""

from functools import partial
from typing import Any

from tensorflow_data_validation.statistics.stats_options import StatsOptions
from tfx.components import ExampleValidator, SchemaGen, StatisticsGen, Trainer, Transform, Tuner
from tfx.orchestration.pipeline import Pipeline
from tfx.proto.trainer_pb2 import EvalArgs, TrainArgs  # type: ignore[attr-defined]
from tfx.proto.transform_pb2 import SplitsConfig  # type: ignore[attr-defined]

from implicitce.components.anomalies import anomaly_gate
from implicitce.components.evaluator import evaluator
from implicitce.components.examples import TEST, TRAIN, VALIDATION, feature_schema
from implicitce.components.exporter import exporter
from implicitce.components.gate import gate
from implicitce.components.ingest import ingest
from implicitce.components.pusher import pusher
from implicitce.components.reporter import reporter
from implicitce.components.verifier import verifier
from implicitce.pipeline.plan import Plan

# They read or write the serving folders and the report, which the cache cannot see change.
NEVER_CACHED = ("Gate", "Pusher", "Reporter")


def create_pipeline(plan: Plan, root: str, metadata_connection: Any = None) -> Pipeline:
    """A component gets only the settings it uses, so a change reruns no more than it must."""
    data_nodes = _data_nodes(plan)
    examples = data_nodes[0].outputs["examples"]
    transform_graph = data_nodes[-1].outputs["transform_graph"]
    training_nodes = _training_nodes(plan, examples, transform_graph)
    release_nodes = _release_nodes(plan, root, examples, transform_graph, training_nodes)
    return Pipeline(
        pipeline_name="implicitce",
        pipeline_root=root,
        components=[*data_nodes, *training_nodes, *release_nodes],
        metadata_connection_config=metadata_connection,
        enable_cache=True,
    )


def _data_nodes(plan: Plan) -> list[Any]:
    """From Ingest to Transform."""
    reader = ingest(
        auxiliary=plan.auxiliary,
        target=plan.target,
        auxiliary_sha256=plan.auxiliary_sha256,
        target_sha256=plan.target_sha256,
        code_sha256=plan.code_sha256,
        settings=plan.settings.data.model_dump_json(exclude={"min_users"}),
    ).with_id("Ingest")
    examples = reader.outputs["examples"]
    known, held_out = [TRAIN, VALIDATION], [VALIDATION, TEST]
    profiler = StatisticsGen(examples, stats_options=StatsOptions(schema=feature_schema()))
    statistics = profiler.outputs["statistics"]
    schema = SchemaGen(statistics, infer_feature_shape=False, exclude_splits=held_out)
    validator = ExampleValidator(statistics, schema.outputs["schema"])
    stop = anomaly_gate(anomalies=validator.outputs["anomalies"], statistics=statistics)
    stop.with_id("AnomalyGate")
    transform = Transform(
        examples,
        schema.outputs["schema"],
        preprocessing_fn="implicitce.components.vocabularies.preprocessing_fn",
        splits_config=SplitsConfig(analyze=known),
        materialize=False,
        disable_analyzer_cache=True,
        disable_statistics=True,
    )
    transform.add_upstream_node(stop)
    return [reader, profiler, schema, validator, stop, transform]


def _training_nodes(plan: Plan, examples: Any, transform_graph: Any) -> list[Any]:
    """The Tuner, if it is switched on, and the Trainer. Neither is handed the test split."""
    settings = plan.settings
    data = {
        "examples": examples,
        "transform_graph": transform_graph,
        "train_args": TrainArgs(splits=[TRAIN]),
        "eval_args": EvalArgs(splits=[VALIDATION]),
    }
    config = {"model": settings.model.model_dump(mode="json"), "min_users": settings.data.min_users}
    trainer = partial(
        Trainer, run_fn="implicitce.components.training.run_fn", custom_config=config, **data
    )
    if not settings.tuning.trials:
        return [trainer()]
    tuner = Tuner(
        tuner_fn="implicitce.components.tuning.tuner_fn",
        custom_config=config | {"search": settings.search_arguments()},
        **data,
    )
    return [tuner, trainer(hyperparameters=tuner.outputs["best_hyperparameters"])]


def _release_nodes(
    plan: Plan, root: str, examples: Any, transform_graph: Any, training_nodes: list[Any]
) -> list[Any]:
    """From Exporter to Reporter."""
    settings, (*tuners, trainer) = plan.settings, training_nodes
    model, index = trainer.outputs["model"], settings.index.model_dump_json()
    export = exporter(model=model, examples=examples, settings=index).with_id("Exporter")
    exported = export.outputs["exported"]
    evaluate = evaluator(
        exported=exported,
        examples=examples,
        transform_graph=transform_graph,
        min_users=settings.data.min_users,
        settings=settings.evaluation.model_dump_json(),
    ).with_id("Evaluator")
    verify = verifier(model=model, exported=exported, examples=examples, settings=index)
    verify.with_id("Verifier")
    decide = gate(
        exported=exported,
        examples=examples,
        evaluation=evaluate.outputs["evaluation"],
        settings=settings.gate.model_dump_json(),
        destination=plan.out,
        memories=f"{root}/Gate/served",
    ).with_id("Gate")
    blessings = {
        "model_blessing": decide.outputs["blessing"],
        "infra_blessing": verify.outputs["blessing"],
    }
    push = pusher(exported=exported, destination=plan.out, **blessings).with_id("Pusher")
    report = reporter(
        examples=examples,
        model_run=trainer.outputs["model_run"],
        exported=exported,
        evaluation=evaluate.outputs["evaluation"],
        pushed_model=push.outputs["pushed_model"],
        settings=settings.model_dump_json(),
        destination=plan.out,
        **blessings,
        tuner_results=tuners[0].outputs["tuner_results"] if tuners else None,
    ).with_id("Reporter")
    return [export, evaluate, verify, decide, push, report]
