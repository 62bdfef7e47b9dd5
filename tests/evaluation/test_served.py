import numpy as np
import pytest
from scipy import stats

from implicitce.evaluation.outcome import score_users
from implicitce.evaluation.served import compare_with_served
from implicitce.interactions.split import Thresholds, user_hashes
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.recommender import Recommender


class Narrowed(Recommender):
    """A model with only every other item."""

    def __init__(self, model):
        self.model, self.asked = model, []
        self._catalogue = Vocabulary(model.catalogue.ids[::2], model.catalogue.user_counts[::2])

    def _fit(self, dataset):
        pass

    def scores(self, histories):
        self.asked += list(histories.users)
        return self.model.scores(histories)[:, ::2]


@pytest.fixture(scope="module")
def against(model, split):
    ranks = score_users(model, split.test, "ours").ranks
    return lambda served, test_below: compare_with_served(
        ranks, model.catalogue.ids, split.test, served, Thresholds(test_below, 0.9), 7
    )


def test_only_users_new_to_the_served_model_count_and_they_are_paired(against, model, split):
    served, new = Narrowed(model), split.test.users[user_hashes(split.test.users) < 0.05]
    assert against(served, 0.05).users == len(new) < len(split.test)
    assert served.asked == list(new)
    for gain in against(model, 0.05).gain.values():
        assert (gain.low, gain.high) == pytest.approx((0, 0), abs=1e-4)
    assert "fewer than two test users" in against(model, 0).obstacle


def test_a_smaller_catalogue_is_no_advantage(against, model, split):
    served = Narrowed(model)
    result = against(served, 1)
    assert all(gain.low > 0 for gain in result.gain.values())

    ids = np.union1d(model.catalogue.ids, split.test.target.items)
    everything = Vocabulary(ids, np.ones(len(ids)))
    own = served.scores(split.test.auxiliary)
    scores = np.repeat(own.mean(axis=1, keepdims=True), len(ids), axis=1)
    scores[:, everything.positions(served.catalogue.ids)] = own
    truth = everything.encode(split.test.target).toarray()
    expected = np.mean([stats.pearsonr(*pair)[0] for pair in zip(scores, truth, strict=True)])
    assert result.served["correlation"] == pytest.approx(expected, abs=1e-5)
