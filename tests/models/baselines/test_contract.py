"""What every registered baseline must do."""

import numpy as np
import pandas as pd
import pytest

from implicitce.interactions.dataset import Dataset
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Cohort, pair_domains, split_users
from implicitce.interactions.synthetic import generate
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import rank_users
from implicitce.models.baselines.registry import BASELINES
from implicitce.models.baselines.repeat import RepeatOwnItems
from implicitce.models.baselines.two_tower import TwoTower


@pytest.fixture(scope="module", params=BASELINES, ids=lambda kind: kind.name)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def split(kind):
    """For a baseline that needs shared ids, histories also hold half of the target rows."""
    data = generate(users=500, auxiliary_items=128, target_items=240, items_per_user=9)
    auxiliary, target = (d.to_table().to_pandas() for d in (data.auxiliary, data.target))
    if kind is RepeatOwnItems:
        auxiliary = pd.concat([auxiliary, target.sample(frac=0.5, random_state=0)])
    return split_users(pair_domains(read_interactions(auxiliary), data.target), DataSettings())


@pytest.fixture(scope="module")
def dataset(split):
    return Dataset.count(split.known, split.is_validation, min_users=2)


@pytest.fixture(scope="module")
def fitted(kind, dataset):
    return kind(max_trials=4).fit_dataset(dataset)


@pytest.fixture(scope="module")
def raw_twins(kind, split, aged):
    """Two equal fits on the hardest input: raw counts that time has all but wiped out."""
    known = Cohort(aged(split.known.auxiliary), aged(split.known.target))
    dataset = Dataset.count(known, split.is_validation, min_users=2)
    return [kind(raw_counts=True, max_trials=2).fit_dataset(dataset) for _ in range(2)]


def rows(**histories):
    pairs = [(user, item) for user, items in histories.items() for item in items.split()]
    return pd.DataFrame(pairs, columns=["user_id", "item_id"])


def test_scores_are_finite_and_the_same_alone_as_in_a_batch(fitted, split):
    histories = split.test.auxiliary
    scores = fitted.scores(histories)
    assert (scores.shape, scores.dtype) == ((len(histories), len(fitted.catalogue)), np.float32)
    assert np.isfinite(scores).all()
    alone = fitted.scores(histories.take(slice(3, 4)))
    np.testing.assert_allclose(alone[0], scores[3], atol=1e-4 * scores[3].max())


def test_it_finds_the_planted_topics(fitted, split):
    ranks = rank_users(fitted.scores, split.test, fitted.catalogue, fitted.block_size)
    assert measure(ranks)["ndcg@10"].mean() > (0.4 if fitted.reads_history else 0.05)


def test_the_search_starts_at_the_defaults_and_keeps_the_best(fitted, dataset):
    tried = [trial.choices for trial in fitted.trials]
    assert tried[0] == fitted.space(dataset).points()[0]
    assert 1 < len({tuple(choices.values()) for choices in tried}) == len(tried) <= 4
    assert fitted.choices == tried[np.argmax([trial.objective for trial in fitted.trials])]


def test_a_seed_reproduces_the_fit(raw_twins, split):
    first, again = raw_twins
    assert again.trials == first.trials
    histories = split.test.auxiliary
    np.testing.assert_array_equal(again.scores(histories), first.scores(histories))


def test_decayed_weights_give_finite_scores(fitted, raw_twins, split, aged):
    for model in (fitted, raw_twins[0]):
        assert np.isfinite(model.scores(aged(split.test.auxiliary))).all()


def test_validation_users_are_unseen_in_trials_and_folded_in_after(kind, dataset, split):
    tuned = kind(max_trials=1, objective="correlation + err").fit_dataset(dataset)
    untuned = kind().fit_dataset(dataset.folded())
    assert untuned.trials == []
    histories = split.test.auxiliary
    if kind is not TwoTower:  # whose validation users also set the length of the refit
        np.testing.assert_array_equal(tuned.scores(histories), untuned.scores(histories))
    seen = measure(rank_users(tuned.scores, dataset.validation, tuned.catalogue, 1000))
    assert tuned.trials[0].objective < seen["correlation"].mean() + seen["err"].mean()


def test_the_search_can_be_pinned_to_raw_counts(raw_twins):
    trials = raw_twins[0].trials
    used = {v for trial in trials for name, v in trial.choices.items() if "weighting" in name}
    assert used == {"raw"}


def test_an_item_of_one_person_with_target_rows_reveals_nothing(kind):
    # "private" passes the vocabulary's count thanks to a user who has no target rows.
    auxiliary = rows(a="x private", b="x y", c="y", d="x y", browser="private")
    target = rows(a="secret hit", b="hit other", c="hit other", d="hit")
    histories = read_interactions(rows(p="private", q="unknown", r="y", s="y private"))
    private, unknown, plain, mixed = kind().fit(auxiliary, target).scores(histories)
    np.testing.assert_array_equal(private, unknown)
    np.testing.assert_allclose(mixed, plain, atol=1e-6)


def test_a_user_with_no_known_item_gets_the_popular_items_without_ties(kind):
    auxiliary = rows(a="x", b="x", c="x", d="x")
    target = rows(a="top mid r1", b="top mid r2", c="top mid r3", d="top r4 r5")
    found = kind().fit(auxiliary, target).recommend(rows(new="unknown"), k=7)
    assert found.item_id.tolist()[:2] == ["top", "mid"]
    assert found.score.is_unique


def test_one_user_and_one_item_are_enough(kind):
    fitted = kind().fit(rows(a="x"), rows(a="only"), min_users=1)
    assert fitted.recommend(rows(new="x")).item_id.tolist() == ["only"]


def test_huge_weights_give_finite_scores(fitted, dataset):
    history = rows(new=" ".join(dataset.auxiliary_items.ids[:20])).assign(weight=1e15)
    assert np.isfinite(fitted.scores(read_interactions(history))).all()


def test_work_grows_with_test_users_and_with_tuning(kind, dataset):
    assert 0 < kind(max_trials=1).work(dataset, 10) < kind().work(dataset, 10)
    assert kind().work(dataset, 10) < kind().work(dataset, 10_000)
    assert (kind().work_limit(dataset, 300) == 300) == kind.essential
    assert kind().work_limit(dataset, 0.001) == 0.001


def test_an_unfitted_baseline_says_so(kind, split):
    with pytest.raises(RuntimeError, match="not fitted"):
        kind().scores(split.test.auxiliary)
