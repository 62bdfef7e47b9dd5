import numpy as np
import pytest
from scipy.spatial.distance import cdist

from implicitce import ImplicitCE, InputError
from implicitce.metrics.per_user import correlation
from implicitce.metrics.ranks import rank_users
from implicitce.models.settings import ModelSettings
from implicitce.models.similarity import Similarity

LOSSES = ["catalogue_scu", "scu", "correlation", "mse", "normalised_mse", "normalised_rmse", "bpr"]
SIMILARITIES = ["cosine", "dot", "euclidean"]
BRISK = {"batch_size": 216, "learning_rate": 0.03, "row_learning_rate": 0.06, "epochs": 6}
PATIENT = {"batch_size": 64, "learning_rate": 0.01, "row_learning_rate": 0.02, "epochs": 10}


@pytest.mark.parametrize("item_bias", [False, True])
@pytest.mark.parametrize("name", SIMILARITIES)
def test_each_similarity_is_its_formula(name, item_bias):
    rng = np.random.default_rng(0)
    users, rows = (
        rng.normal(size=(4, 6)).astype("f"),
        rng.normal(size=(9, 6 + item_bias)).astype("f"),
    )
    items, bias = rows[:, :6], rows[:, 6] if item_bias else 0
    expected = {
        "cosine": 1 - cdist(users, items, "cosine") + bias,
        "dot": users @ items.T + bias,
        "euclidean": 1 - np.hypot(cdist(users, items), bias),
    }[name]
    similarity = Similarity(ModelSettings(dimensions=6, similarity=name, item_bias=item_bias))
    scores = similarity.of_all(similarity.embedding(users), similarity.item_vectors(rows))
    np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize("similarity", SIMILARITIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_learns_from_nothing_with_every_similarity(dataset, split, loss, similarity):
    turn = LOSSES.index(loss) + SIMILARITIES.index(similarity)
    model = ImplicitCE(
        preset="paper",
        loss=loss,
        similarity=similarity,
        layers=turn % 2,
        user_bias=turn % 3 == 0,
        item_bias=turn % 4 == 0,
        dimensions=16,
        units=64,
        sample_items=200,
        l2=0,
        dropout=0,
        patience=10,
        **(PATIENT if loss == "normalised_mse" else BRISK),
    ).fit_dataset(dataset)
    losses = [epoch.loss for epoch in model.training.epochs]
    assert losses[-1] < losses[0]
    if loss != "normalised_rmse":  # an absolute error is least at the median affinity: none
        ranks = rank_users(model.scores, split.test, model.catalogue, 200)
        assert correlation(ranks).mean() > 0.05  # a random model scores 0 +- 0.01


def test_the_preset_is_the_papers_recipe_and_yields_to_explicit_settings():
    paper = ModelSettings(preset="paper", layers=3)
    assert (paper.learning_rate, paper.dropout, paper.l2) == (0.05, 0.3, 0.001)
    assert (paper.batch_size, paper.sample_items, paper.units, paper.layers) == (64, 1000, 1024, 3)
    assert ModelSettings(**paper.model_dump()) == paper


def test_like2vec_can_pretrain(dataset, split, model):
    walked = ImplicitCE(dimensions=32, units=64, pretraining="like2vec", epochs=5).fit_dataset(
        dataset
    )
    ours, default = (
        correlation(rank_users(each.scores, split.test, each.catalogue, 200)).mean()
        for each in (walked, model)
    )
    assert ours > 0.9 * default
    # Unlike singular vectors, the walks' rows are all of one length.
    lengths = np.linalg.norm(np.asarray(walked.scorer.arrays["auxiliary_rows"])[:, 32:], axis=1)
    np.testing.assert_allclose(lengths, lengths[0], rtol=1e-4)


def test_profiles_alone_beat_popularity_and_name_a_space_of_their_own(dataset, split):
    model, other = (
        ImplicitCE(dimensions=32, epochs=0, links=False).fit_dataset(data)
        for data in (dataset, dataset.folded())
    )
    counts = model.catalogue.user_counts.astype("f")
    ours, popular = (
        correlation(rank_users(scores, split.test, model.catalogue, 500)).mean()
        for scores in (model.scores, lambda users: np.tile(counts, (len(users), 1)))
    )
    assert ours > popular
    assert model.training.epochs == []
    assert model.embedding_space != other.embedding_space
    with pytest.raises(InputError, match="needs profiles"):
        ImplicitCE(epochs=0, profiles=False)
