"""The one graph. It knows no runner, and its components take only JSON values and artifacts."""

from typing import Any

from tensorflow_data_validation.statistics.stats_options import StatsOptions
from tfx.components import ExampleValidator, SchemaGen, StatisticsGen, Trainer, Transform
from tfx.orchestration.pipeline import Pipeline
from tfx.proto.trainer_pb2 import EvalArgs, TrainArgs  # type: ignore[attr-defined]
from tfx.proto.transform_pb2 import SplitsConfig  # type: ignore[attr-defined]

from implicitce.components.anomalies import anomaly_gate
from implicitce.components.evaluator import evaluator
from implicitce.components.examples import TEST, TRAIN, VALIDATION, feature_schema
from implicitce.components.exporter import exporter
from implicitce.components.ingest import ingest
from implicitce.components.pusher import pusher
from implicitce.components.reporter import reporter
from implicitce.components.verifier import verifier
from implicitce.pipeline.plan import Plan

# Their results lie outside the artifacts, where the cache cannot see them change.
NEVER_CACHED = ("Pusher", "Reporter")


def create_pipeline(plan: Plan, root: str, metadata_connection: Any = None) -> Pipeline:
    """A component gets only the settings it uses, so a change reruns no more than it must."""
    data_nodes = _data_nodes(plan)
    examples = data_nodes[0].outputs["examples"]
    transform_graph = data_nodes[-1].outputs["transform_graph"]
    return Pipeline(
        pipeline_name="implicitce",
        pipeline_root=root,
        components=[*data_nodes, *_model_nodes(plan, examples, transform_graph)],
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
    gate = anomaly_gate(anomalies=validator.outputs["anomalies"], statistics=statistics)
    gate.with_id("AnomalyGate")
    transform = Transform(
        examples,
        schema.outputs["schema"],
        preprocessing_fn="implicitce.components.vocabularies.preprocessing_fn",
        splits_config=SplitsConfig(analyze=known),
        materialize=False,
        disable_analyzer_cache=True,
        disable_statistics=True,
    )
    transform.add_upstream_node(gate)
    return [reader, profiler, schema, validator, gate, transform]


def _model_nodes(plan: Plan, examples: Any, transform_graph: Any) -> list[Any]:
    """From Trainer to Reporter."""
    settings = plan.settings
    trainer = Trainer(
        examples=examples,
        transform_graph=transform_graph,
        run_fn="implicitce.components.training.run_fn",
        train_args=TrainArgs(splits=[TRAIN]),
        eval_args=EvalArgs(splits=[VALIDATION]),
        custom_config={
            "model": settings.model.model_dump(mode="json"),
            "min_users": settings.data.min_users,
        },
    )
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
    blessings = {
        "model_blessing": evaluate.outputs["blessing"],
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
    ).with_id("Reporter")
    return [trainer, export, evaluate, verify, push, report]
