"""Table 2: the depth of the network, and the similarity."""

from implicitce.evaluation.paper.outcome import Outcome
from implicitce.evaluation.paper.recipes import SIMILARITIES, ModelRecipe, Recipe
from implicitce.evaluation.paper.study import Study
from implicitce.evaluation.paper.tabulation import tabulate

DEPTHS = ("linear", "one layer", "two layers", "three layers")


def recipes(trials: int) -> dict[str, Recipe]:
    def variant(layers: int = 2, similarity: str = "cosine") -> ModelRecipe:
        return ModelRecipe({"preset": "paper", "layers": layers}, (similarity,), trials)

    return {
        **{name: variant(layers=layers) for layers, name in enumerate(DEPTHS)},
        **{name: variant(similarity=name) for name in SIMILARITIES},
    }


def run(study: Study) -> Outcome:
    note = 'The paper\'s preset, with the same search for each row. "cosine" is "two layers".'
    title = "Table 2: depth and similarity"
    return tabulate(study, title, recipes(study.trials), "two layers", note)
