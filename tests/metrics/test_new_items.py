import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from implicitce.metrics.new_items import without_history
from implicitce.metrics.ranks import rank_scores


@given(st.integers(0, 2**32), st.sampled_from([1, 2, 5, 10_000]))
def test_ranks_are_those_of_a_full_sort_without_the_history(seed, levels):
    rng = np.random.default_rng(seed)
    scores = rng.integers(levels, size=(60, 25)).astype(np.float32)
    truth = rng.integers(1, 4, (60, 28)) * (rng.random((60, 28)) < 0.25)
    history = rng.random((60, 28)) < rng.random((60, 1)) ** 2
    positions = np.r_[np.arange(25), -1, -1, -1]

    ranked = rank_scores(scores, sparse.csr_matrix(truth), positions)
    repeated = history[ranked.owners, ranked.columns]
    new = without_history(ranked, scores, sparse.csr_matrix(history[:, :25]), repeated)

    for user in range(60):
        offered = np.flatnonzero(~history[user, :25])
        order = sorted(offered, key=lambda item: (-scores[user, item], truth[user, item]))
        expected = [(rank, truth[user, item]) for rank, item in enumerate(order, 1)]
        expected += [(np.inf, weight) for weight in (truth * ~history)[user, 25:]]
        own = new.owners == user
        got = list(zip(new.ranks[own], new.weights[own], strict=True))
        assert got == [(rank, weight) for rank, weight in expected if weight]
