from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from sklearn.metrics import ndcg_score

from implicitce.evaluation.comparison import Comparison, compare
from implicitce.evaluation.gate import judge
from implicitce.evaluation.outcome import score_users
from implicitce.evaluation.settings import EvaluationSettings, GateSettings
from implicitce.evaluation.table import comparison_table, gain_table
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.split import Cohort
from implicitce.metrics.names import METRICS, TITLES
from implicitce.models.baselines.popularity import Popularity
from implicitce.models.baselines.registry import BASELINES
from implicitce.models.baselines.user_knn import UserKnn
from implicitce.models.recommender import Recommender

SETTINGS = EvaluationSettings.parse(
    {"baselines": "user knn, SVD fold-in", "search": {"max_trials": 4}}
)
POPULARITY_ONLY = EvaluationSettings(max_work=0)


class Constant(Recommender):
    def _fit(self, dataset):
        pass

    def scores(self, histories):
        return np.ones((len(histories), len(self.catalogue)), np.float32)


class Random(Recommender):
    block_size = 50

    def _fit(self, dataset):
        self.given, self.rng = [], np.random.default_rng(0)

    def scores(self, histories):
        self.given.append(self.rng.random((len(histories), len(self.catalogue)), np.float32))
        return self.given[-1]


@pytest.fixture(scope="module")
def knn(dataset):
    return UserKnn(max_trials=4).fit_dataset(dataset)


@pytest.fixture(scope="module")
def comparison(knn, dataset, split):
    return compare(knn, dataset, split.test, SETTINGS)


def shown(comparison, table=comparison_table):
    console = Console(width=80)
    with console.capture() as capture:
        console.print(table(comparison))
    return capture.get()


def test_every_model_is_scored_alike_and_gains_are_paired(comparison, knn, split):
    assert list(comparison.baselines) == ["popularity", "user kNN", "SVD fold-in"]
    assert (comparison.users, comparison.new_item_users) == (len(split.test), 0)
    assert comparison.left_out["ridge"] == "not named in the baselines setting"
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


def test_breakdowns_are_those_of_the_lists_a_caller_gets(comparison, knn, split):
    lists = knn.recommend(split.test.auxiliary.to_table())
    assert comparison.model.items_recommended == lists.item_id.nunique()
    truth = split.test.target.to_table().to_pandas().merge(lists, how="left")
    people = truth.item_id.map(pd.Series(knn.catalogue.user_counts, knn.catalogue.ids))
    assert len(comparison.model.by_popularity) == 5
    for label, recall in comparison.model.by_popularity.items():
        band = truth[people.between(*map(int, label.split("-")))]
        assert recall.mean == pytest.approx(
            band["rank"].notna().groupby(band.user_id).mean().mean()
        )
    label, shortest = next(iter(comparison.model.by_history.items()))
    users = split.test.take(split.test.auxiliary.lengths <= int(label.split("-")[-1]))
    assert shortest.mean == pytest.approx(score_users(knn, users, "").per_user["ndcg@10"].mean())


def test_embeddings_only_is_a_row_but_no_baseline(model, dataset, split):
    result = compare(model, dataset, split.test, POPULARITY_ONLY)
    assert [row.name for row in result.rows] == ["ImplicitCE", "embeddings only", "popularity"]
    assert list(result.baselines) == ["popularity"]
    plain = score_users(model.embeddings_only(), split.test, "").per_user["ndcg"]
    assert result.rows[1].metrics["ndcg"].mean == pytest.approx(plain.mean())


def test_shared_ids_add_new_items_without_scoring_twice(split):
    def shared(cohort):
        """`chess-3.example` becomes `@chess_3`."""
        ids = [
            "@" + item.removesuffix(".example").replace("-", "_") for item in cohort.auxiliary.items
        ]
        return Cohort(replace(cohort.auxiliary, items=np.array(ids, object)), cohort.target)

    dataset, test = Dataset.count(shared(split.known), split.is_validation, 2), shared(split.test)
    model = Random().fit_dataset(dataset)
    result = compare(model, dataset, test, EvaluationSettings(baselines=["repeat own items"]))
    scores = np.vstack(model.given)
    assert len(scores) == len(test)

    history, truth = (
        model.catalogue.encode(one).toarray() for one in (test.auxiliary, test.target)
    )
    assert (result.unseen_share, (history * truth).any()) == (0, True)
    expected = [
        ndcg_score([weights[new]], [row[new]], k=10)
        for row, weights, new in zip(scores, truth, history == 0, strict=True)
        if weights[new].any()
    ]
    assert result.new_item_users == len(expected)
    assert result.model.new_items.mean == pytest.approx(np.mean(expected))
    repeat = result.baselines["repeat own items"]
    assert repeat.new_items_gain.mean == pytest.approx(np.mean(expected) - repeat.new_items.mean)
    assert f"{repeat.new_items_gain.mean:+.4f}" in shown(result, gain_table)


@pytest.mark.parametrize("kind", [Constant, Popularity])
def test_a_model_no_better_than_popularity_is_kept_back(kind, dataset, split):
    result = compare(kind().fit_dataset(dataset), dataset, split.test, SETTINGS)
    verdict = judge(result, GateSettings())
    assert not verdict.passed
    assert "does not beat popularity on NDCG@10" in verdict.reason
    assert "behind user kNN" in verdict.warning


def test_dear_baselines_are_left_out_by_name(knn, dataset, split):
    result = compare(knn, dataset, split.test, POPULARITY_ONLY)
    assert list(result.baselines) == ["popularity"]
    assert len(result.left_out) == len(BASELINES) - 1
    assert "max_work = 0" in result.left_out["SVD fold-in"]
    assert "share item ids" in result.left_out["repeat own items"]
    assert "Left out user kNN, ridge" in shown(result)


def test_one_test_user_with_unseen_items(knn, dataset, split):
    history = split.test.auxiliary.take(slice(1))
    items = [knn.recommend(history.to_table(), k=1).item_id[0], "new 1", "new 2", "new 3"]
    target = read_interactions(pd.DataFrame({"user_id": history.users[0], "item_id": items}))
    result = compare(knn, dataset, Cohort(history, target), POPULARITY_ONLY)
    assert (result.unseen_share, result.model.metrics["recall@10"].mean) == (0.75, 0.25)
    assert Comparison.model_validate_json(result.model_dump_json()) == result
    assert "single test user" in judge(result, GateSettings()).reason
    assert "75.0%" in shown(result)


def test_no_test_users_is_the_users_fault(knn, dataset, split):
    with pytest.raises(InputError, match=r"no test users.*test_share"):
        compare(knn, dataset, split.test.take(slice(0)), SETTINGS)


def test_an_unknown_metric_is_refused():
    with pytest.raises(InputError, match=r"metric = 'auc'.*ndcg@10"):
        EvaluationSettings.parse({"metric": "auc"})
