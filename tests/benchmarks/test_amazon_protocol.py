from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from amazon_protocol import NEGATIVES, Protocol
from scipy import stats

from implicitce.models.baselines.user_knn import UserKnn


@pytest.fixture(scope="module")
def protocol(cold_start_folder):
    return Protocol.read(cold_start_folder)


@pytest.fixture(scope="module")
def knn(protocol):
    return UserKnn(max_trials=1).fit(protocol.auxiliary, protocol.target)


def test_cold_users_keep_no_target_row_and_only_test_rows_count(protocol, cold_start_folder):
    held_out = pd.read_csv(cold_start_folder / "heldout_rows.csv.gz")
    assert not set(held_out.user_id) & set(protocol.target.users)
    assert set(held_out.user_id) <= set(protocol.auxiliary.users)
    assert len(protocol.rows) == (held_out.split == "test").sum() < len(held_out)
    assert np.array_equal(protocol.negatives, Protocol.read(cold_start_folder).negatives)


def test_metrics_match_a_count_over_the_recommendations(protocol, knn):
    histories = protocol.auxiliary.for_users(protocol.rows.user_id.unique())
    scores = knn.recommend(histories, k=10**6).set_index(["user_id", "item_id"]).score
    ranks = np.array(
        [
            1 + (scores[user][protocol.target.items[drawn]] >= scores[user][item]).sum()
            for user, item, drawn in zip(
                protocol.rows.user_id, protocol.rows.item_id, protocol.negatives, strict=True
            )
        ]
    )
    measured = protocol.measure(knn)
    assert 0 < measured["HR@10"].mean() == pytest.approx(100 * np.mean(ranks <= 10))
    assert measured["NDCG@10"] == pytest.approx(100 * (ranks <= 10) / np.log2(1 + ranks))


def test_a_constant_model_ranks_last(protocol, knn, monkeypatch):
    monkeypatch.setattr(knn, "scores", lambda users: np.ones((len(users), len(knn.catalogue))))
    assert set(protocol.ranks(knn)) == {NEGATIVES + 1}


def test_repeating_a_users_rows_does_not_narrow_the_interval(protocol):
    values = np.random.default_rng(0).random(12)
    tripled = replace(protocol, rows=pd.DataFrame({"user_id": np.repeat(np.arange(12), 3)}))
    interval = tripled.interval(np.repeat(values, 3))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (interval.low, interval.high) == pytest.approx(expected)
