"""Judge the model. Never cached, since what is being served can change between runs."""

from pathlib import Path

from tfx.types.standard_artifacts import Examples, Model, ModelBlessing, ModelEvaluation

from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.champion import Challenger
from implicitce.components.documents import read_document, write_document
from implicitce.components.examples import TEST, read_users, split_patterns
from implicitce.components.publishing import SERVING
from implicitce.evaluation.gate import Verdict, judge
from implicitce.evaluation.results import Comparison
from implicitce.evaluation.settings import GateSettings


@component
def gate(
    exported: InputArtifact[Model],
    examples: InputArtifact[Examples],
    evaluation: InputArtifact[ModelEvaluation],
    settings: Parameter[str],
    destination: Parameter[str],
    memories: Parameter[str],
    accept: Parameter[int],
    blessing: OutputArtifact[ModelBlessing],
) -> None:
    challenger = Challenger(
        export=Path(exported.uri, SERVING),
        evaluation=Path(evaluation.uri),
        read_test=lambda: read_users(split_patterns(examples, TEST)),
    )
    comparison = read_document(evaluation.uri, Comparison)
    challenge = challenger.challenge(
        Path(destination), Path(memories), comparison.metric, Path(blessing.uri), bool(accept)
    )
    pronounce(judge(comparison, GateSettings.model_validate_json(settings), *challenge), blessing)


def pronounce(verdict: Verdict, blessing: ModelBlessing) -> None:
    write_document(blessing.uri, verdict)
    blessing.set_int_custom_property("blessed", int(verdict.passed))
