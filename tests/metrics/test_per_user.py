import math

import ir_measures
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from implicitce.metrics.names import METRICS, TITLES
from implicitce.metrics.per_user import grades, measure, ndcg
from implicitce.metrics.ranks import rank_scores

seeds = st.integers(0, 2**32)


def rank(scores, weights):
    """Columns of `weights` past those of `scores` are items outside the catalogue."""
    scores, weights = np.float32(scores), sparse.csr_matrix(np.float32(weights))
    columns = np.arange(weights.shape[1])
    return rank_scores(scores, weights, np.where(columns < scores.shape[1], columns, -1))


def random_case(seed, items, unseen=0):
    rng = np.random.default_rng(seed)
    scores = rng.permuted(np.tile(np.arange(items, dtype=np.float32), (6, 1)), axis=1)
    shape = (6, items + unseen)
    weights = rng.integers(1, 5, shape) * (rng.random(shape) < 0.3)
    weights[np.arange(6), rng.integers(shape[1], size=6)] = 4
    return scores, weights


def peer(metric, scores, weights):
    qrels = {str(u): {str(i): int(w) for i, w in enumerate(row)} for u, row in enumerate(weights)}
    run = {str(u): {str(i): float(s) for i, s in enumerate(row)} for u, row in enumerate(scores)}
    found = {int(m.query_id): m.value for m in ir_measures.iter_calc([metric], qrels, run)}
    return [found[user] for user in range(len(scores))]


@given(seeds, st.integers(1, 40), st.integers(0, 5))
def test_ranking_metrics_agree_with_ir_measures(seed, items, unseen):
    case = random_case(seed, items, unseen)
    ours = measure(rank(*case))
    assert ours["ndcg@10"] == pytest.approx(peer(ir_measures.nDCG @ 10, *case))
    assert ours["ndcg"] == pytest.approx(peer(ir_measures.nDCG, *case))
    assert ours["recall@10"] == pytest.approx(peer(ir_measures.R @ 10, *case))
    assert ours["hit_rate@10"] == pytest.approx(peer(ir_measures.Success @ 10, *case))


@pytest.mark.skipif(not ir_measures.gdeval.is_available(), reason="its ERR needs Perl")
def test_err_agrees_with_ir_measures():
    case = random_case(0, 30, unseen=4)  # every user's largest weight is 4, so weights are grades
    expected = peer(ir_measures.ERR @ 30, *case)
    assert measure(rank(*case))["err"] == pytest.approx(expected, abs=1e-5)


def by_definition(scores, weights):
    """One user's metrics, place by place down the order that is worst for the model."""
    weights = [float(np.float32(weight)) for weight in weights]
    listed = [w for _, w in sorted(zip(-scores, weights[: len(scores)], strict=True))]
    ideal, relevant = sorted(weights, reverse=True), np.count_nonzero(weights)
    if not relevant:
        return dict.fromkeys(METRICS, 0)

    def gain(row):
        return sum(weight / math.log2(1 + place) for place, weight in enumerate(row, 1))

    err, reading = 0, 1
    for place, weight in enumerate(listed, 1):
        stop = (2 ** math.ceil(4 * weight / ideal[0]) - 1) / 16
        err, reading = err + reading * stop / place, reading * (1 - stop)
    known = weights[: len(scores)]
    varies = len(set(scores)) > 1 and len(set(known)) > 1
    return {
        "correlation": stats.pearsonr(scores, known).statistic if varies else 0,
        "ndcg@10": gain(listed[:10]) / gain(ideal[:10]),
        "ndcg": gain(listed) / gain(ideal),
        "err": err,
        "recall@10": np.count_nonzero(listed[:10]) / relevant,
        "hit_rate@10": float(any(listed[:10])),
    }


@given(
    seeds,
    st.integers(1, 40),
    st.integers(0, 5),
    st.sampled_from([3, 1, 1000]),
    st.sampled_from([1, 0.3, 1e-12]),
)
def test_every_metric_is_its_definition_with_ties_and_any_weights(
    seed, items, unseen, levels, unit
):
    rng, shape = np.random.default_rng(seed), (6, items + unseen)
    scores = rng.integers(levels, size=(6, items)) - 1.0
    weights = unit * rng.geometric(0.3, shape) * (rng.random(shape) < rng.random((6, 1)))
    ours = measure(rank(scores, weights))
    for user, row in enumerate(zip(scores, weights, strict=True)):
        found = {metric: values[user] for metric, values in ours.items()}
        assert found == pytest.approx(by_definition(*row), abs=1e-9)


def test_reference_values():
    assert measure(rank([[4, 3, 2, 1]], [[3, 0, 4, 1]]))["err"] == pytest.approx(0.61383, abs=1e-5)
    exponential_gains = [[7, 0, 15, 1]]
    assert ndcg(rank([[4, 3, 2, 1]], exponential_gains)) == pytest.approx(0.74966, abs=1e-5)


def test_grades_are_quarters_of_the_users_largest_weight():
    ranked = rank([[5, 4, 3, 2, 1]] * 2, [[100, 76, 75, 26, 0.1], [0.3, 0, 0, 0, 0.3]])
    assert grades(ranked).tolist() == [4, 4, 3, 2, 1, 4, 4]


@given(seeds, st.sampled_from([0, 1e6]), st.sampled_from([1e-25, 1, 1e25]))
def test_correlation_is_pearsons_over_the_catalogue(seed, level, scale):
    scores, weights = random_case(seed, 50, unseen=3)
    scores, weights[:, 0], weights[:, 1] = np.float32((scores + level) * scale), 9, 0
    rows = zip(np.float64(scores), weights[:, :50], strict=True)
    expected = [stats.pearsonr(*row).statistic for row in rows]
    assert measure(rank(scores, weights))["correlation"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("scores", "weights"),
    [
        ([0.1] * 5000, [1, 2] + [0] * 4998),
        ([3, 1, 2], [0.1, 0.1, 0.1]),
        ([3, 1, 2], [0, 0, 0, 5]),
        ([3], [2]),
    ],
    ids=["constant scores", "constant weights", "only unseen items", "one item"],
)
def test_an_undefined_correlation_is_zero(scores, weights):
    assert measure(rank([scores], [weights]))["correlation"] == 0


@pytest.mark.parametrize("weights", [[0, 0, 0], [0, 0, 0, 5]], ids=["no items", "unseen items"])
def test_a_user_with_nothing_to_find_scores_zero(weights):
    assert {value.item() for value in measure(rank([[3, 1, 2]], [weights])).values()} == {0}


@given(seeds)
def test_no_way_of_breaking_ties_does_worse_than_leaving_them(seed):
    scores, weights = random_case(seed, 30)
    tied = measure(rank(scores // 10, weights))
    broken = measure(rank(scores, weights))
    for metric in set(METRICS) - {"correlation"}:
        assert (tied[metric] <= broken[metric] + 1e-12).all()


def test_the_true_weights_score_perfectly():
    _, weights = random_case(0, 40)
    ours = measure(rank(weights, weights))
    for metric in ("correlation", "ndcg@10", "ndcg", "hit_rate@10"):
        assert ours[metric] == pytest.approx(1)
    assert tuple(ours) == tuple(TITLES)
