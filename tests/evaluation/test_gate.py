import pytest
from scipy import stats

from implicitce.evaluation.gate import judge
from implicitce.evaluation.results import Comparison, Row
from implicitce.evaluation.served import ServedComparison
from implicitce.evaluation.settings import GateSettings
from implicitce.evaluation.slices import Slice
from implicitce.metrics.intervals import Interval

GATE = GateSettings()


def around(mean):
    return {"err": Interval(mean=mean, low=mean - 0.01, high=mean + 0.01)}


def comparison(popularity=0.1, **others):
    """Of a model that scores 0.5."""
    means = {"ImplicitCE": 0.5, "embeddings only": 0.9, "popularity": popularity, **others}
    rows = [Row(name=n, metrics=around(mean), gain=around(0.5 - mean)) for n, mean in means.items()]
    return Comparison(rows=rows, metric="err", users=100, unseen_share=0)


def served(gain):
    return ServedComparison(version=7, users=80, served={"err": 0.5}, gain=around(gain))


@pytest.mark.parametrize(("popularity", "passed"), [(0.499, True), (0.5, False), (0.6, False)])
def test_the_gain_over_popularity_must_be_positive(popularity, passed):
    verdict = judge(comparison(popularity), GATE)
    assert (verdict.passed, verdict.warning) == (passed, None)
    assert f"popularity on ERR: 0.5000 against {popularity:.4f}" in verdict.reason


@pytest.mark.parametrize(("gain", "passed"), [(0.1, True), (-0.0199, True), (-0.0201, False)])
def test_the_whole_interval_must_lie_over_two_per_cent_below_the_served_model(gain, passed):
    verdict = judge(comparison(), GATE, served(gain))
    assert verdict.passed == passed
    assert verdict.reason.startswith("The model is more than 2% worse") != passed
    assert "version 7" in verdict.reason


def test_a_worse_model_passes_by_setting_or_once_it_is_served():
    assert judge(comparison(), GateSettings(max_drop=None), served(-0.3)).passed
    assert judge(comparison(), GateSettings(max_drop=0.7), served(-0.3)).passed
    assert judge(comparison(), GATE, served(-0.3), replaced=True).passed


def sliced(gain, users=200, others=0):
    """Level overall, with one slice whose gain has a standard error of 0.01."""

    def one(history, mean, users):
        low, high = stats.t.interval(0.95, users - 1, mean, 0.01)
        interval = Interval(mean=mean, low=low, high=high)
        return Slice(history=history, users=users, ours=0.5 + mean, served=0.5, gain=interval)

    slices = [one("1-3", gain, users), *(one(str(4 + n), 0, 200) for n in range(others))]
    return served(0).model_copy(update={"slices": slices})


def test_a_slice_blocks_if_it_is_large_and_surely_a_tenth_worse():
    verdict = judge(comparison(), GATE, sliced(-0.072))
    assert not verdict.passed
    assert verdict.reason.startswith(
        "The model is more than 10% worse than the served version 7 on ERR for histories of "
        "length 1-3: 0.4280 against 0.5000 on 200 test users"
    )
    assert judge(comparison(), GATE, sliced(-0.068)).passed
    assert judge(comparison(), GATE, sliced(-0.3, users=99)).passed


@pytest.mark.parametrize(("shift", "passed"), [(1e-4, True), (-1e-4, False)])
def test_five_slices_need_a_99_per_cent_interval(shift, passed):
    edge = -0.05 - 0.01 * stats.t.ppf(0.995, 199)
    assert judge(comparison(), GATE, sliced(edge + shift, others=4)).passed == passed


@pytest.mark.parametrize(
    "setting", [{"max_slice_drop": None}, {"max_drop": None}, {"max_drop": 0.7}]
)
def test_a_worse_slice_passes_by_setting_or_once_it_is_served(setting):
    assert judge(comparison(), GateSettings(**setting), sliced(-0.3)).passed
    assert judge(comparison(), GATE, sliced(-0.3), replaced=True).passed


def test_a_broken_space_keeps_back_a_better_model():
    verdict = judge(comparison(), GATE, served(0.1), space=(False, "It is elsewhere."))
    assert (verdict.passed, verdict.reason[:16]) == (False, "It is elsewhere.")


def test_an_obstacle_is_named_and_does_not_block():
    verdict = judge(comparison(), GATE, ServedComparison(version=7, obstacle="it is broken"))
    assert verdict.passed
    assert "not compared with the earlier version 7: it is broken." in verdict.reason


def test_losing_to_another_baseline_warns_and_blocks_only_by_setting():
    losing, strict = comparison(ridge=0.6, EMCDR=0.2), GateSettings(beat_baselines=True)
    warned, blocked = judge(losing, GATE), judge(losing, strict)
    assert (warned.passed, blocked.passed) == (True, False)
    assert warned.warning == "On ERR, ImplicitCE (0.5000) is behind ridge (0.6000)."
    assert blocked.reason.startswith(warned.warning)
    assert judge(comparison(ridge=0.4), strict).passed
