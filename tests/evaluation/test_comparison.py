import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from implicitce.evaluation.comparison import Comparison, compare
from implicitce.evaluation.gate import judge
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.evaluation.table import comparison_table
from implicitce.interactions.errors import InputError
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.split import Cohort
from implicitce.metrics.names import METRICS, TITLES
from implicitce.models.baselines.popularity import Popularity
from implicitce.models.baselines.user_knn import UserKnn
from implicitce.models.recommender import Recommender

SETTINGS = EvaluationSettings.parse({"search": {"max_trials": 4}})
POPULARITY_ONLY = SETTINGS.model_copy(update={"max_work": 0})


class Constant(Recommender):
    def _fit(self, dataset):
        pass

    def scores(self, histories):
        return np.ones((len(histories), len(self.catalogue)), np.float32)


@pytest.fixture(scope="module")
def knn(dataset):
    return UserKnn(max_trials=4).fit_dataset(dataset)


@pytest.fixture(scope="module")
def comparison(knn, dataset, split):
    return compare(knn, dataset, split.test, SETTINGS)


def shown(comparison):
    console = Console(width=80)
    with console.capture() as capture:
        console.print(comparison_table(comparison))
    return capture.get()


def test_every_model_is_scored_alike_and_gains_are_paired(comparison, knn, split):
    assert list(comparison.baselines) == ["popularity", "user kNN", "SVD fold-in"]
    assert (comparison.users, comparison.left_out) == (len(split.test), {})
    twin, popularity = comparison.baselines["user kNN"], comparison.baselines["popularity"]
    assert (twin.metrics, twin.settings, twin.trials) == (comparison.model.metrics, knn.choices, 4)
    for metric in METRICS:
        assert (twin.gain[metric].low, twin.gain[metric].high) == (0, 0)
        difference = twin.metrics[metric].mean - popularity.metrics[metric].mean
        assert popularity.gain[metric].mean == pytest.approx(difference)


def test_recall_is_that_of_the_lists_a_caller_gets(comparison, knn, split):
    truth = split.test.target.to_table().to_pandas()
    hits = knn.recommend(split.test.auxiliary.to_table()).merge(truth, on=["user_id", "item_id"])
    recall = (hits.user_id.value_counts() / truth.user_id.value_counts()).fillna(0)
    assert comparison.model.metrics["recall@10"].mean == pytest.approx(recall.mean())


def test_it_survives_json(comparison):
    assert Comparison.model_validate_json(comparison.model_dump_json()) == comparison


def test_the_table_holds_every_figure_in_80_columns(comparison):
    text = shown(comparison)
    assert "…" not in text
    for row in comparison.rows:
        [line] = [line for line in text.splitlines() if line.strip().startswith(row.name)]
        assert line.split()[-6:] == [f"{row.metrics[metric].mean:.3f}" for metric in TITLES]


def test_a_model_that_beats_popularity_passes(comparison):
    verdict = judge(comparison, EvaluationSettings(metric="err"))
    assert verdict.passed
    assert f"beats popularity on ERR: {comparison.model.metrics['err'].mean:.4f}" in verdict.reason


@pytest.mark.parametrize("kind", [Constant, Popularity])
def test_a_model_no_better_than_popularity_is_kept_back(kind, dataset, split):
    result = compare(kind().fit_dataset(dataset), dataset, split.test, SETTINGS)
    verdict = judge(result, SETTINGS)
    assert not verdict.passed
    assert "does not beat popularity on NDCG@10" in verdict.reason
    assert "behind user kNN" in verdict.reason


def test_dear_baselines_are_left_out_by_name(knn, dataset, split):
    result = compare(knn, dataset, split.test, POPULARITY_ONLY)
    assert list(result.baselines) == ["popularity"]
    assert list(result.left_out) == ["user kNN", "SVD fold-in"]
    assert "Left out SVD fold-in" in shown(result)


def test_one_test_user_with_unseen_items(knn, dataset, split):
    history = split.test.auxiliary.take(slice(1))
    items = [knn.recommend(history.to_table(), k=1).item_id[0], "new 1", "new 2", "new 3"]
    target = read_interactions(pd.DataFrame({"user_id": history.users[0], "item_id": items}))
    result = compare(knn, dataset, Cohort(history, target), POPULARITY_ONLY)
    assert (result.unseen_share, result.model.metrics["recall@10"].mean) == (0.75, 0.25)
    assert Comparison.model_validate_json(result.model_dump_json()) == result
    assert "single test user" in judge(result, SETTINGS).reason
    assert "75.0%" in shown(result)


def test_no_test_users_is_the_users_fault(knn, dataset, split):
    with pytest.raises(InputError, match=r"no test users.*test_share"):
        compare(knn, dataset, split.test.take(slice(0)), SETTINGS)


def test_an_unknown_metric_is_refused():
    with pytest.raises(InputError, match=r"metric = 'auc'.*ndcg@10"):
        EvaluationSettings.parse({"metric": "auc"})
