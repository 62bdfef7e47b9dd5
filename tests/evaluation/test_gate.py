import pytest

from implicitce.evaluation.gate import judge
from implicitce.evaluation.results import Comparison, Row
from implicitce.evaluation.served import ServedComparison
from implicitce.evaluation.settings import GateSettings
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
