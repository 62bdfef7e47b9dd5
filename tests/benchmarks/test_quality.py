import json

import pytest
import quality
from quality_bars import coauthor_checks, venue_checks

from implicitce.evaluation.results import Comparison, Row
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.metrics.intervals import Interval
from implicitce.models.baselines.registry import BASELINES

SMALL = {"dimensions": 8, "units": 8, "epochs": 0}
KNN = EvaluationSettings.parse({"baselines": "user kNN", "search": {"max_trials": 1}})


def comparison(ours, **rivals):
    def row(name, mean):
        value, gain = (Interval(mean=m, low=m - 0.02, high=m + 0.02) for m in (mean, ours - mean))
        metrics = ("correlation", "ndcg@10")
        return Row(
            name=name,
            metrics=dict.fromkeys(metrics, value),
            gain=dict.fromkeys(metrics, gain),
            new_items_gain=gain,
        )

    rows = [row("ImplicitCE", ours), *(row(*rival) for rival in rivals.items())]
    return Comparison(rows=rows, users=9, unseen_share=0)


def verdicts(checks):
    return [check.verdict for check in checks]


def test_a_narrow_win_meets_the_means_but_not_the_interval_or_the_goal():
    weak = {kind.name: 0.4 for kind in BASELINES}
    checks = venue_checks(comparison(0.6, **weak | {"user kNN": 0.59}), comparison(0.6, **weak))
    assert verdicts(checks) == ["met", "met", "missed", "met", "missed", "missed"]
    assert [check.figure for check in checks[1:4]] == pytest.approx([0.6 / 0.59, -0.01, 1.5])


def test_a_draw_is_enough_only_on_new_items_and_absent_rivals_are_not_beaten():
    draw = coauthor_checks(comparison(0.3, **{"user kNN": 0.3}))
    assert verdicts(draw) == ["missed", "not run", "met", "missed"]
    goal = coauthor_checks(comparison(0.3, popularity=0.1))[-1]
    assert goal.verdict.startswith("met so far, without user kNN")


def test_the_dblp_checks_come_from_the_stored_comparison(cold_start_folder, tmp_path):
    quality.dblp("dblp", cold_start_folder, KNN, KNN, **SMALL).write(tmp_path, "dblp")
    stored = json.loads((tmp_path / "dblp.json").read_text())
    means = {row["name"]: row["metrics"]["ndcg@10"]["mean"] for row in stored["tuned"]["rows"]}
    assert stored["checks"][-1]["figure"] == pytest.approx(means["ImplicitCE"] / means["user kNN"])


def test_amazon_is_judged_at_the_published_setting(cold_start_folder):
    results = quality.amazon("amazon_game_to_video", cold_start_folder, KNN, **SMALL).results
    assert results["checks"][0]["figure"] == results["min_users = 1"]["ImplicitCE"]["HR@10"].mean
    rows = results["min_users = 2"]
    assert rows["user kNN"]["HR@10 gain"].mean == pytest.approx(
        rows["ImplicitCE"]["HR@10"].mean - rows["user kNN"]["HR@10"].mean
    )
