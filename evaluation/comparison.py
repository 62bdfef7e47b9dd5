"""Score a model and freshly tuned baselines on the same test users."""

import numpy as np

from implicitce.evaluation.results import POPULARITY, Comparison, Row
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.interactions.arrays import Array
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.settings import Settings
from implicitce.interactions.split import Cohort
from implicitce.metrics.intervals import Interval, mean_interval, paired_interval
from implicitce.metrics.names import Metric
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import Ranks, rank_users
from implicitce.models.baselines.baseline import Baseline
from implicitce.models.baselines.registry import BASELINES
from implicitce.models.progress import report
from implicitce.models.recommender import Recommender

__all__ = ["Comparison", "Row", "compare", "rank_test_users"]


def compare(
    model: Recommender, dataset: Dataset, test: Cohort, settings: EvaluationSettings
) -> Comparison:
    """`model` was fitted on `dataset`; the baselines are tuned and fitted on it here."""
    test = test.take(test.target.lengths > 0)
    if not len(test):
        raise InputError(
            "there are no test users to evaluate on: raise test_share, or give more users "
            "who have interactions in both domains"
        )
    name, own = type(model).__name__, getattr(model, "settings", None)
    ranks = rank_test_users(model, test, name)
    ours = measure(ranks)
    chosen = own.model_dump(mode="json") if isinstance(own, Settings) else {}
    rows, left_out = [Row(name=name, metrics=_means(ours), settings=chosen)], {}
    for kind in BASELINES:
        baseline = kind(**settings.search.model_dump())
        cost = baseline.cost(dataset)
        work = (cost.fit + len(test) * cost.user) / 1e9
        if work > settings.max_work and baseline.name != POPULARITY:  # the gate needs that one
            left_out[baseline.name] = (
                f"fitting and testing it would take about {work:.3g} billion operations, "
                f"more than max_work = {settings.max_work:g}"
            )
        else:
            rows.append(_baseline_row(baseline.fit_dataset(dataset), test, ours))
    unseen_share = float(np.mean(ranks.items < 0))
    return Comparison(rows=rows, users=len(test), unseen_share=unseen_share, left_out=left_out)


def rank_test_users(model: Recommender, test: Cohort, name: str) -> Ranks:
    done = 0

    def scores(histories: Interactions) -> Array:
        nonlocal done
        block = model.scores(histories)
        done += len(histories)
        report(f"Testing {name}", done, len(test))
        return block

    return rank_users(scores, test, model.catalogue, model.block_size)


def _baseline_row(baseline: Baseline, test: Cohort, ours: dict[Metric, Array]) -> Row:
    theirs = measure(rank_test_users(baseline, test, baseline.name))
    return Row(
        name=baseline.name,
        metrics=_means(theirs),
        settings=baseline.choices,
        trials=len(baseline.trials),
        gain={metric: paired_interval(ours[metric], theirs[metric]) for metric in ours},
    )


def _means(per_user: dict[Metric, Array]) -> dict[Metric, Interval]:
    return {metric: mean_interval(values) for metric, values in per_user.items()}
