"""Table 1: the paper's model under three losses, against the paper's five baselines."""

from implicitce.evaluation.paper.outcome import Outcome
from implicitce.evaluation.paper.recipes import SIMILARITIES, BaselineRecipe, ModelRecipe, Recipe
from implicitce.evaluation.paper.study import Study
from implicitce.evaluation.paper.tabulation import tabulate
from implicitce.models.baselines.registry import PAPER_BASELINES

LOSSES = {"SCU": "scu", "user-normalised MSE": "normalised_mse", "BPR": "bpr"}


def recipes(trials: int) -> dict[str, Recipe]:
    return {
        **{
            f"paper, {name}": ModelRecipe({"preset": "paper", "loss": loss}, SIMILARITIES, trials)
            for name, loss in LOSSES.items()
        },
        **{f"{kind.name}, raw counts": BaselineRecipe(kind) for kind in PAPER_BASELINES},
        "paper, untuned": ModelRecipe({"preset": "paper"}),
        "default": ModelRecipe(),
    }


def run(study: Study) -> Outcome:
    note = "Each loss had the same search with each similarity; the default had none."
    title = "Table 1: losses and baselines"
    return tabulate(study, title, recipes(study.trials), "paper, SCU", note)
