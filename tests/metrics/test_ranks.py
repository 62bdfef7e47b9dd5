import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from implicitce.metrics.ranks import rank_scores, rank_users


def assert_equals_a_full_sort(scores, weights):
    ranked = rank_scores(scores, sparse.csr_matrix(weights))
    for user, (row, own) in enumerate(zip(scores, weights, strict=True)):
        listed = own[np.lexsort((own, -row))]  # ties: the lightest first
        mine = ranked.owners == user
        assert ranked.ranks[mine].tolist() == (np.flatnonzero(listed) + 1).tolist()
        assert ranked.weights[mine].tolist() == listed[listed > 0].tolist()
        assert own[ranked.items[mine]].tolist() == ranked.weights[mine].tolist()
    assert ranked.spreads == pytest.approx(scores.var(1, dtype=np.float64) * scores.shape[1])


@given(st.integers(0, 2**32), st.integers(1, 60), st.sampled_from([1, 3, 1000]), st.floats(0, 1))
def test_ranks_equal_a_pessimistic_sort(seed, items, levels, density):
    rng = np.random.default_rng(seed)
    scores = (rng.integers(levels, size=(5, items)) - 1).astype(np.float32)
    weights = rng.integers(1, 4, scores.shape) * (rng.random(scores.shape) < density)
    assert_equals_a_full_sort(scores, weights)


@pytest.mark.parametrize("levels", [7, 10**6])
def test_long_rows_with_few_and_with_many_relevant_items(levels):
    rng = np.random.default_rng(0)
    scores = rng.integers(levels, size=(6, 10_001)).astype(np.float32)
    weights = np.zeros(scores.shape)
    for row, count in zip(weights, [0, 1, 128, 129, 3000, 10_001], strict=True):
        row[rng.choice(len(row), count, replace=False)] = rng.integers(1, 5, count)
    assert_equals_a_full_sort(scores, weights)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_scores_that_are_not_finite_are_refused(bad):
    with pytest.raises(ValueError, match="not finite"):
        rank_scores(np.float32([[1, bad, 0]]), sparse.csr_matrix([[1, 0, 0]]))


def test_shapes_must_agree():
    with pytest.raises(ValueError, match="do not fit"):
        rank_scores(np.float32([[1, 0]]), sparse.csr_matrix([[1, 0, 0]]))


def test_blocks_do_not_change_the_ranks(split, dataset):
    catalogue, inputs = dataset.target_items, dataset.auxiliary_items
    links = np.random.default_rng(0).random((len(inputs), len(catalogue)), np.float32)
    whole, pieces = (
        rank_users(lambda users: inputs.encode(users) @ links, split.test, catalogue, size)
        for size in (10_000, 7)
    )
    assert whole.lengths.tolist() == split.test.target.lengths.tolist()
    for name, values in vars(whole).items():
        np.testing.assert_array_equal(getattr(pieces, name), values)
