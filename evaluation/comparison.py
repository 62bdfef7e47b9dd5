"""Score a model and freshly tuned baselines on the same test users."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from implicitce.evaluation.breakdown import by_history, by_popularity
from implicitce.evaluation.outcome import Outcome, score_users
from implicitce.evaluation.results import EMBEDDINGS_ONLY, Comparison, Row
from implicitce.evaluation.selection import why_left_out
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.settings import Settings
from implicitce.interactions.split import Cohort
from implicitce.metrics.intervals import mean_interval, paired_interval
from implicitce.models.baselines.registry import BASELINES
from implicitce.models.baselines.repeat import RepeatOwnItems
from implicitce.models.implicitce import ImplicitCE
from implicitce.models.recommender import Recommender

__all__ = ["Comparison", "Contest", "compare"]


def compare(
    model: Recommender, dataset: Dataset, test: Cohort, settings: EvaluationSettings
) -> Comparison:
    """`model` was fitted on `dataset`; the baselines are tuned and fitted on it here."""
    return Contest(model, dataset, test, settings).comparison()


@dataclass
class Contest:
    """`compare`, for callers who also want the model's own `outcome` on the `test` users."""

    model: Recommender
    dataset: Dataset
    test: Cohort
    settings: EvaluationSettings

    def __post_init__(self) -> None:
        self.test = self.test.take(self.test.target.lengths > 0)
        if not len(self.test):
            raise InputError(
                "there are no test users to evaluate on: raise test_share, or give more users "
                "who have interactions in both domains"
            )
        self._shares_ids = RepeatOwnItems.applies(self.dataset)

    @cached_property
    def outcome(self) -> Outcome:
        return self._score(self.model, type(self.model).__name__)

    def comparison(self) -> Comparison:
        rows, left_out = self._own_rows(), {}
        for kind in BASELINES:
            baseline = kind(**self.settings.search.model_dump())
            if why := why_left_out(baseline, self.dataset, len(self.test), self.settings):
                left_out[kind.name] = why
                continue
            row = self._rival(kind.name, self._score(baseline.fit_dataset(self.dataset), kind.name))
            row.settings, row.trials = baseline.choices, len(baseline.trials)
            rows.append(row)
        return Comparison(
            rows=rows,
            metric=self.settings.metric,
            users=len(self.test),
            new_item_users=len(self.outcome.new_items),
            listed_users=len(self.outcome.listed),
            catalogue_size=len(self.model.catalogue),
            unseen_share=float(np.mean(self.outcome.ranks.items < 0)),
            left_out=left_out,
        )

    def _own_rows(self) -> list[Row]:
        row = self._row(type(self.model).__name__, self.outcome)
        if isinstance(own := getattr(self.model, "settings", None), Settings):
            row.settings = own.model_dump(mode="json")
        if not isinstance(self.model, ImplicitCE):
            return [row]
        plain = self.outcome
        if self.model.settings.links:
            plain = self._score(self.model.embeddings_only(), EMBEDDINGS_ONLY)
        return [row, self._rival(EMBEDDINGS_ONLY, plain)]

    def _score(self, model: Recommender, name: str) -> Outcome:
        return score_users(model, self.test, name, self._shares_ids)

    def _row(self, name: str, outcome: Outcome) -> Row:
        per_user = outcome.per_user
        return Row(
            name=name,
            metrics={metric: mean_interval(values) for metric, values in per_user.items()},
            new_items=mean_interval(outcome.new_items) if len(outcome.new_items) else None,
            by_history=by_history(per_user[self.settings.metric], self.test.auxiliary.lengths),
            by_popularity=by_popularity(outcome.ranks, self.model.catalogue),
            items_recommended=len(np.unique(outcome.top)),
        )

    def _rival(self, name: str, theirs: Outcome) -> Row:
        row, ours = self._row(name, theirs), self.outcome
        row.gain = {m: paired_interval(ours.per_user[m], theirs.per_user[m]) for m in row.metrics}
        if row.new_items:
            row.new_items_gain = paired_interval(ours.new_items, theirs.new_items)
        return row
