import numpy as np
import pytest
from scipy import stats

from implicitce.evaluation.breakdown import by_history
from implicitce.evaluation.slices import slice_by_history


@pytest.fixture(scope="module")
def users():
    """Results of either sign, as correlations are."""
    rng = np.random.default_rng(0)
    lengths, served = rng.geometric(0.1, 400), rng.uniform(-0.3, 1, 400)
    return served + rng.normal(0.002 * lengths, 0.1), served, lengths


@pytest.fixture(scope="module")
def analysis(users, tmp_path_factory):
    folder = tmp_path_factory.mktemp("blessing") / "tfma"
    return slice_by_history(*users, folder), folder


def test_each_slice_matches_numpy_and_scipy(users, analysis):
    (ours, served, lengths), (slices, _) = users, analysis
    assert [one.history for one in slices] == list(by_history(ours, lengths))
    assert (len(slices), sum(one.users for one in slices)) == (5, 400)
    for one in slices:
        ends = list(map(int, one.history.split("-")))
        within = (lengths >= ends[0]) & (lengths <= ends[-1])
        paired = stats.ttest_rel(ours[within], served[within])
        expected = [within.sum(), ours[within].mean(), served[within].mean()]
        assert [one.users, one.ours, one.served] == pytest.approx(expected, abs=1e-6)
        assert (one.gain.low, one.gain.high) == pytest.approx(
            paired.confidence_interval(), abs=1e-6
        )
        assert one.best_case(5) == pytest.approx(paired.confidence_interval(0.99).high, abs=1e-6)


def test_tfma_opens_the_folder(users, analysis):
    import tensorflow_model_analysis as tfma

    result = tfma.load_eval_result(str(analysis[1]))
    assert len(result.get_slice_names()) == 6
    overall = result.get_metrics_for_slice(())
    assert overall["champion"]["doubleValue"] == pytest.approx(users[1].mean(), abs=1e-6)


def test_a_lone_user_has_no_interval_and_zeros_are_results(tmp_path):
    values = np.array([0.0, 0, 0, 0, 0, 1])
    level, lone = slice_by_history(values, values * 0, np.array([1, 1, 1, 1, 1, 9]), tmp_path)
    assert (level.users, level.ours, level.gain.low, level.gain.high) == (5, 0, 0, 0)
    assert (lone.history, lone.gain.mean, lone.gain.high) == ("9", 1, None)
    assert lone.best_case(2) == np.inf
