"""Score the exported model and the baselines on test users."""

from pathlib import Path

from tfx.types.standard_artifacts import Examples, Model, ModelEvaluation, TransformGraph

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.champion import write_ranks
from implicitce.components.documents import write_document
from implicitce.components.examples import TEST, TRAIN, VALIDATION, read_users, split_patterns
from implicitce.components.publishing import SERVING
from implicitce.components.vocabularies import read_dataset
from implicitce.evaluation.comparison import Contest
from implicitce.evaluation.report.showcase import showcase
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.models.implicitce import ImplicitCE


@component
def evaluator(
    exported: InputArtifact[Model],
    examples: InputArtifact[Examples],
    transform_graph: InputArtifact[TransformGraph],
    min_users: Parameter[int],
    settings: Parameter[str],
    evaluation: OutputArtifact[ModelEvaluation],
) -> None:
    chosen = EvaluationSettings.model_validate_json(settings)
    train, validation, test = (split_patterns(examples, name) for name in (TRAIN, VALIDATION, TEST))
    dataset = read_dataset(train, validation, transform_graph.uri, min_users)
    model = ImplicitCE.load(Path(exported.uri, SERVING))
    contest = Contest(model, dataset, read_users(test), chosen)
    write_document(evaluation.uri, contest.comparison())
    write_document(evaluation.uri, showcase(model, contest))
    write_ranks(Path(evaluation.uri), contest.outcome.ranks)
