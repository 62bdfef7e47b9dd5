"""What each of the default's five changes to the paper is worth."""

from implicitce.evaluation.paper.outcome import Outcome
from implicitce.evaluation.paper.recipes import ModelRecipe, Recipe
from implicitce.evaluation.paper.study import Study
from implicitce.evaluation.paper.tabulation import tabulate

# Each change, and the setting that switches it off.
CHANGES = {
    "tf-idf weights": ("weighting", "raw"),
    "catalogue SCU": ("loss", "scu"),
    "profiles": ("profiles", False),
    "pretraining": ("pretraining", "none"),
    "direct links": ("links", False),
}


def recipes() -> dict[str, Recipe]:
    return {
        "default": ModelRecipe(),
        **{f"without {name}": ModelRecipe(dict([off])) for name, off in CHANGES.items()},
        "without all five": ModelRecipe(dict(CHANGES.values())),
    }


def run(study: Study) -> Outcome:
    note = "No row is tuned: every other setting keeps its default."
    return tabulate(study, "Ablation of the five changes", recipes(), "default", note)
