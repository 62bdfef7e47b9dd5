"""Like2Vec's graph: its own training and judging, between the parts that every run shares."""

from typing import Any

from tfx.orchestration.pipeline import Pipeline

from implicitce.components.like2vec.ingest import ingest_events
from implicitce.components.like2vec.judging import like2vec_evaluator, like2vec_gate
from implicitce.components.like2vec.reporter import like2vec_reporter
from implicitce.components.like2vec.training import like2vec_trainer, like2vec_tuner
from implicitce.components.like2vec.vectors import vector_writer
from implicitce.pipeline.checks import Checks
from implicitce.pipeline.like2vec_plan import Like2VecPlan
from implicitce.pipeline.parts import INGEST, Export, assemble


def create_like2vec_pipeline(
    plan: Like2VecPlan, root: str, metadata_connection: Any = None
) -> Pipeline:
    settings = plan.settings
    reader = ingest_events(
        interactions=plan.interactions,
        interactions_sha256=plan.interactions_sha256,
        code_sha256=plan.code_sha256,
        layout=settings.input.model_dump_json(),
    ).with_id(INGEST)
    examples = reader.outputs["examples"]
    checks = Checks.of(examples, settings.checks, plan.out, int(plan.accept))
    data = {"examples": examples, "hold_out": settings.evaluation.model_dump_json()}
    tune = like2vec_tuner(
        settings=settings.model.model_dump_json(), min_users=settings.min_users, **data
    ).with_id("Tuner")
    tune.add_upstream_node(checks.stop)
    study = tune.outputs["study"]
    train = like2vec_trainer(
        study=study,
        destination=plan.out,
        retraining=settings.retraining.model_dump_json(),
        min_users=settings.min_users,
        **data,
    ).with_id("Trainer")
    export = Export.of(train.outputs["model"], examples, settings.index)
    evaluate = like2vec_evaluator(
        exported=export.exported, study=study, min_users=settings.min_users, **data
    )
    evaluation = evaluate.with_id("Evaluator").outputs["evaluation"]
    decide = like2vec_gate(
        exported=export.exported,
        evaluation=evaluation,
        settings=settings.gate.model_dump_json(),
        destination=plan.out,
        memories=f"{root}/Gate/served",
        accept=int(plan.accept),
        **data,
    ).with_id("Gate")
    push, release = export.pushed(decide, evaluation, plan.out, settings)
    report = like2vec_reporter(
        examples=examples, evaluation=evaluation, settings=settings.model_dump_json(), **release
    ).with_id("Reporter")
    write = vector_writer(
        examples=examples,
        pushed_model=release["pushed_model"],
        user_graph=int(settings.user_graph_file),
        destination=plan.out,
    ).with_id("VectorWriter")
    write.add_upstream_node(report)  # a user graph without edges must not cost the report
    nodes = [reader, *checks, tune, train, *export, evaluate, decide, push, report, write]
    return assemble("like2vec", nodes, root, metadata_connection, settings.beam)
