"""All that the baselines share: weighting, the privacy rule, tuning, ties and unknown users."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, TypeAlias

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.split import Cohort
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import rank_users
from implicitce.models.baselines.cost import Cost, Plan, allowance, plan_search
from implicitce.models.baselines.search import Choices, Options, Search, Space, Trial, best_of
from implicitce.models.baselines.settings import SearchSettings
from implicitce.models.baselines.ties import break_ties, tie_order
from implicitce.models.baselines.weighting import AUXILIARY_WEIGHTINGS, TARGET_WEIGHTINGS, weigh
from implicitce.models.recommender import Recommender

# Weighted histories and the scoring settings -> a new array of scores, users x catalogue.
Predictor: TypeAlias = Callable[[Sparse, Choices], Array]
_Scorer: TypeAlias = Callable[[Interactions, Choices], Array]

_CHEAP = 2  # allowances: one for fits and one for scoring


@dataclass(frozen=True)
class Weighted:
    """A dataset's training users under one trial's weightings."""

    dataset: Dataset
    choices: Choices

    @cached_property
    def auxiliary(self) -> Sparse:
        """Without the items that fail the privacy rule."""
        dataset = self.dataset
        weighted = weigh(dataset.auxiliary, self.choices["auxiliary_weighting"], dataset.idf)
        return dataset.only_linkable(weighted)

    @cached_property
    def target(self) -> Sparse:
        return weigh(self.dataset.target, self.choices["target_weighting"])

    @cached_property
    def popularity(self) -> Array:
        """Each target item's total weight, over the largest."""
        totals = np.bincount(self.target.indices, self.target.data, self.target.shape[1])
        return np.asarray(totals / totals.max(), np.float32)


class Baseline(Recommender):
    """A recommender that tunes itself. Keyword arguments are `SearchSettings`.

    A subclass gives `name`, `_options`, `_cost` and `_train`. After `fit`, `choices` holds the
    settings that won and `trials` every one that was tried.
    """

    name: ClassVar[str]
    reads_history: ClassVar[bool] = True
    auxiliary_weightings: ClassVar[tuple[str, ...]] = AUXILIARY_WEIGHTINGS  # its default first
    essential: ClassVar[bool] = False  # no comparison should lack it, if it is at all affordable
    shares: ClassVar[int] = 1  # of the tuning allowance: more where most settings need a new fit

    def __init__(self, **settings: Any) -> None:
        self.settings = SearchSettings.parse(settings)
        self.choices: Choices = {}
        self.trials: list[Trial] = []
        self._scorer: _Scorer | None = None

    @abstractmethod
    def _options(self, dataset: Dataset) -> Space:
        """The baseline's own settings; the weightings are added to them."""

    @abstractmethod
    def _cost(self, dataset: Dataset) -> Cost:
        """The work of `_train`, and of its predictor for one user."""

    @abstractmethod
    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        """Fit with the fitting settings. A row of zeros from the predictor means "no idea"."""

    def space(self, dataset: Dataset) -> Space:
        weightings: Options = {"target_weighting": TARGET_WEIGHTINGS}
        if self.reads_history:
            weightings = {"auxiliary_weighting": self.auxiliary_weightings, **weightings}
        if self.settings.raw_counts:
            weightings = dict.fromkeys(weightings, ("raw",))
        own = self._options(dataset)
        return Space({**weightings, **own.fitting}, own.scoring)

    @classmethod
    def applies(cls, dataset: Dataset) -> bool:
        """Whether the method means anything on this data."""
        return True

    def cost(self, dataset: Dataset) -> Cost:
        return self._cost(dataset).with_overheads(dataset)

    def work(self, dataset: Dataset, test_users: int) -> float:
        """Billions of operations to tune, refit and score `test_users`."""
        cost, plan = self.cost(dataset), self._plan(dataset)
        trials = min(plan.trials, len(self.space(dataset).points())) if plan.users else 0
        fits, users = min(plan.fits, trials) + 1, trials * plan.users + test_users
        return (fits * cost.fit + users * cost.user) / 1e9

    def work_limit(self, dataset: Dataset, max_work: float) -> float:
        """The most `work` at which a default comparison should run this baseline.

        `max_work` alone must suit the largest data, and would admit everything on small data.
        """
        if self.essential:
            return max_work
        return min(max_work, _CHEAP * allowance(dataset, self.settings) / 1e9)

    def scores(self, histories: Interactions) -> Array:
        if self._scorer is None:
            raise RuntimeError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._scorer(histories, self.choices)

    def _fit(self, dataset: Dataset) -> None:
        space = self.space(dataset)
        self.trials = self._search(dataset, space) if len(dataset.validation) else []
        self.choices = best_of(self.trials).choices if self.trials else space.points()[0]
        self._scorer = self._fit_once(dataset.folded(), self.choices)

    def _plan(self, dataset: Dataset) -> Plan:
        return plan_search(self.cost(dataset), dataset, self.settings, self.shares)

    def _search(self, dataset: Dataset, space: Space) -> list[Trial]:
        plan = self._plan(dataset)
        evaluate = partial(self._objective, self._sample(dataset, plan.users))
        search = Search(space, lambda choices: self._fit_once(dataset, choices), evaluate)
        return search.run(plan.trials, plan.fits, self.settings.seed, f"Tuning {self.name}")

    def _sample(self, dataset: Dataset, users: int) -> Cohort:
        shuffled = np.random.default_rng(self.settings.seed).permutation(len(dataset.validation))
        return dataset.validation.take(np.sort(shuffled[:users]))

    def _objective(self, users: Cohort, scorer: _Scorer, choices: Choices) -> float:
        ranks = rank_users(
            lambda histories: scorer(histories, choices), users, self.catalogue, self.block_size
        )
        per_user = measure(ranks, self.settings.objective)
        return float(sum(values.mean() for values in per_user.values()))

    def _fit_once(self, dataset: Dataset, choices: Choices) -> _Scorer:
        data = Weighted(dataset, choices)
        fitting = {name: choices[name] for name in self.space(dataset).fitting}
        return self._as_scorer(data, self._train(data, fitting))

    def _encode(self, dataset: Dataset, histories: Interactions, weighting: str) -> Sparse:
        """The weighted histories that the predictor is given."""
        known = dataset.only_linkable(dataset.auxiliary_items.encode(histories))
        return weigh(known, weighting, dataset.idf)

    def _as_scorer(self, data: Weighted, predict: Predictor) -> _Scorer:
        dataset, popularity = data.dataset, data.popularity
        order = tie_order(dataset.target.getnnz(axis=0), self.settings.seed)

        def score(histories: Interactions, choices: Choices) -> Array:
            weighted = self._encode(dataset, histories, choices.get("auxiliary_weighting", "raw"))
            scores = np.ascontiguousarray(predict(weighted, choices), np.float32)
            scores[np.diff(weighted.indptr) == 0] = 0
            break_ties(scores, order, popularity)
            return scores

        return score
