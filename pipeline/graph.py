"""ImplicitCE's graph. It knows no runner, and components take only JSON values and artifacts."""

from functools import partial
from typing import Any

from tfx.components import Trainer, Transform, Tuner
from tfx.orchestration.pipeline import Pipeline
from tfx.proto.trainer_pb2 import EvalArgs, TrainArgs  # type: ignore[attr-defined]
from tfx.proto.transform_pb2 import SplitsConfig  # type: ignore[attr-defined]

from implicitce.components.evaluator import evaluator
from implicitce.components.examples import TRAIN, VALIDATION
from implicitce.components.gate import gate
from implicitce.components.ingest import ingest
from implicitce.components.reporter import reporter
from implicitce.components.topic_trainer import topic_trainer
from implicitce.pipeline.checks import Checks
from implicitce.pipeline.parts import INGEST, Export, assemble
from implicitce.pipeline.plan import Plan


def create_pipeline(plan: Plan, root: str, metadata_connection: Any = None) -> Pipeline:
    """A component gets only the settings it uses, so a change reruns no more than it must."""
    data_nodes = _data_nodes(plan)
    examples = data_nodes[0].outputs["examples"]
    transform_graph = data_nodes[-1].outputs["transform_graph"]
    training_nodes = _training_nodes(plan, examples, transform_graph)
    release_nodes = _release_nodes(plan, root, examples, transform_graph, training_nodes)
    nodes = [*data_nodes, *training_nodes, *release_nodes]
    return assemble("implicitce", nodes, root, metadata_connection, plan.settings.beam)


def _data_nodes(plan: Plan) -> list[Any]:
    """From Ingest to Transform."""
    reader = ingest(
        auxiliary=plan.auxiliary,
        target=plan.target,
        auxiliary_sha256=plan.auxiliary_sha256,
        target_sha256=plan.target_sha256,
        code_sha256=plan.code_sha256,
        layout=plan.settings.input.model_dump_json(),
        settings=plan.settings.data.model_dump_json(exclude={"min_users"}),
    ).with_id(INGEST)
    examples = reader.outputs["examples"]
    checks = Checks.of(examples, plan.settings.checks, plan.out, int(plan.accept))
    transform = Transform(
        examples,
        checks.schema.outputs["schema"],
        preprocessing_fn="implicitce.components.vocabularies.preprocessing_fn",
        splits_config=SplitsConfig(analyze=[TRAIN, VALIDATION]),
        materialize=False,
        disable_analyzer_cache=True,
        disable_statistics=True,
    )
    transform.add_upstream_node(checks.stop)
    return [reader, *checks, transform]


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
    succession = {"destination": plan.out, "retraining": settings.retraining.model_dump()}
    trainer = partial(
        Trainer,
        run_fn="implicitce.components.training.run_fn",
        custom_config=config | succession | {"compute": settings.compute.model_dump(mode="json")},
        **data,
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
    """From the TopicTrainer, if there are labels, to the Reporter."""
    settings, (*tuners, trainer) = plan.settings, training_nodes
    data = {
        "examples": examples,
        "transform_graph": transform_graph,
        "min_users": settings.data.min_users,
    }
    model, classifiers = trainer.outputs["model"], []
    if plan.labels:
        classify = topic_trainer(
            model=model,
            auxiliary=plan.auxiliary,
            labels=plan.labels,
            labels_sha256=plan.labels_sha256,
            layout=settings.input.model_dump_json(),
            settings=settings.topics.model_dump_json(),
            **data,
        ).with_id("TopicTrainer")
        model, classifiers = classify.outputs["classified"], [classify]
    export = Export.of(model, examples, settings.index)
    evaluate = evaluator(
        exported=export.exported, settings=settings.evaluation.model_dump_json(), **data
    ).with_id("Evaluator")
    decide = gate(
        exported=export.exported,
        examples=examples,
        evaluation=evaluate.outputs["evaluation"],
        settings=settings.gate.model_dump_json(),
        destination=plan.out,
        memories=f"{root}/Gate/served",
        accept=int(plan.accept),
    ).with_id("Gate")
    push, release = export.pushed(
        decide, evaluate.outputs["evaluation"], plan.out, settings, model if classifiers else None
    )
    report = reporter(
        examples=examples,
        model_run=trainer.outputs["model_run"],
        evaluation=evaluate.outputs["evaluation"],
        settings=settings.model_dump_json(),
        **release,
        tuner_results=tuners[0].outputs["tuner_results"] if tuners else None,
        classified=model if classifiers else None,
    ).with_id("Reporter")
    return [*classifiers, export.exporter, evaluate, export.verifier, decide, push, report]
