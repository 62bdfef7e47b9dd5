"""How the model behind one row of a table is tuned and fitted. No test user is in reach here."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.models.baselines.baseline import Baseline
from implicitce.models.baselines.search import Choices, best_of
from implicitce.models.recommender import Recommender
from implicitce.models.settings import ModelSettings

SIMILARITIES = ("cosine", "dot", "euclidean")
SEARCHED = ("learning_rate", "row_learning_rate", "l2")  # the architecture stays the paper's


@dataclass(frozen=True)
class Fitted:
    model: Recommender
    choices: Choices  # what its search picked
    trials: int


@dataclass(frozen=True)
class ModelRecipe:
    """ImplicitCE, after a search of `trials` trials for each of `similarities`, if any."""

    settings: dict[str, Any] = field(default_factory=dict)
    similarities: tuple[str, ...] = ()
    trials: int = 0

    def fit(self, dataset: Dataset, seed: int) -> Fitted:
        from implicitce.models.implicitce import ImplicitCE  # a baseline's process needs no Keras

        settings = {**self.settings, "seed": seed}
        choices, trials = self._search(dataset, settings) if self.similarities else ({}, 0)
        return Fitted(ImplicitCE(**settings | choices).fit_dataset(dataset), choices, trials)

    def over(self, base: dict[str, Any]) -> "ModelRecipe":
        return replace(self, settings=base | self.settings)

    def _search(self, dataset: Dataset, settings: dict[str, Any]) -> tuple[Choices, int]:
        from implicitce.evaluation.tuning import SPACE, search_model

        pinned = set(SPACE) - set(SEARCHED)
        winners, faults = [], []
        for similarity in self.similarities:
            base = ModelSettings.parse(settings | {"similarity": similarity})
            try:
                _, trials = search_model(dataset, base, self.trials, base.seed, pinned=pinned)
            except InputError as fault:  # one similarity may diverge at every rate tried
                faults.append(fault)
                continue
            best = best_of(trials)
            winners.append(replace(best, choices={"similarity": similarity, **best.choices}))
        if not winners:
            raise faults[0]
        return best_of(winners).choices, self.trials * len(self.similarities)


@dataclass(frozen=True)
class BaselineRecipe:
    """A baseline on raw counts, as in the paper, under its own search."""

    kind: type[Baseline]

    def fit(self, dataset: Dataset, seed: int) -> Fitted:
        baseline = self.kind(raw_counts=True, seed=seed).fit_dataset(dataset)
        return Fitted(baseline, baseline.choices, len(baseline.trials))


Recipe: TypeAlias = ModelRecipe | BaselineRecipe
