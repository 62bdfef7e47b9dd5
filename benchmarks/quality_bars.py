"""The quality that the default model must reach, and the goals beyond it."""

from dataclasses import dataclass

from implicitce.evaluation.paper.outcome import markdown_table
from implicitce.evaluation.results import Comparison, Row
from implicitce.metrics.names import TITLES, Metric
from implicitce.models.baselines.registry import BASELINES, PAPER_BASELINES
from implicitce.models.baselines.repeat import RepeatOwnItems
from implicitce.models.baselines.user_knn import UserKnn

# In percent: what must be reached, and the goal.
AMAZON_BARS = {
    "amazon_game_to_video": {"HR@10": (14, 20), "NDCG@10": (8.3, 13)},
    "amazon_cloth_to_sport": {"HR@10": (19.5, 30), "NDCG@10": (15.5, 21)},
}


@dataclass(frozen=True)
class Check:
    requirement: str
    figure: float | None  # None if nothing that it needs was run
    bar: float
    goal: bool = False
    strict: bool = False  # a draw is not enough
    not_run: tuple[str, ...] = ()  # baselines that might yet raise the bar

    @property
    def verdict(self) -> str:
        if self.figure is None:
            return "not run"
        if not (self.figure > self.bar if self.strict else self.figure >= self.bar):
            return "missed"
        return f"met so far, without {', '.join(self.not_run)}" if self.not_run else "met"


def checks_table(checks: list[Check]) -> str:
    rows = [
        [
            f"{'Goal' if check.goal else 'Must'}: {check.requirement}",
            "-" if check.figure is None else f"{check.figure:.4g}",
            f"{'above' if check.strict else 'at least'} {check.bar:g}",
            check.verdict,
        ]
        for check in checks
    ]
    return markdown_table(["Requirement", "Figure", "Bar", "Verdict"], rows)


def venue_checks(tuned: Comparison, raw: Comparison) -> list[Check]:
    everyone = [kind.name for kind in BASELINES if kind is not RepeatOwnItems]
    lows = [row.gain["correlation"].low or 0 for row in tuned.baselines.values()]
    return [
        _ratio(tuned, "correlation", everyone, 1, strict=True),
        _ratio(tuned, "ndcg@10", everyone, 1, strict=True),
        Check(
            "Correlation gain, lowest end of any paired 95% interval",
            min(lows),
            0,
            strict=True,
            not_run=_not_run(tuned, everyone),
        ),
        _ratio(raw, "correlation", [kind.name for kind in PAPER_BASELINES], 1.25, " on raw counts"),
        _ratio(tuned, "correlation", [UserKnn.name], 1.1, goal=True),
        _ratio(tuned, "ndcg@10", [UserKnn.name], 1.1, goal=True),
    ]


def coauthor_checks(tuned: Comparison) -> list[Check]:
    knn = tuned.baselines.get(UserKnn.name)
    gain = knn.new_items_gain.mean if knn and knn.new_items_gain else None
    return [
        _ratio(tuned, "ndcg@10", [UserKnn.name], 1, strict=True),
        _ratio(tuned, "ndcg@10", [RepeatOwnItems.name], 1, strict=True),
        Check(f"NDCG@10 on new items, gain over {UserKnn.name}", gain, 0),
        _ratio(tuned, "ndcg@10", [kind.name for kind in BASELINES], 1.25, goal=True),
    ]


def amazon_checks(name: str, means: dict[str, float]) -> list[Check]:
    return [
        Check(f"{metric}, min_users = 1", means[metric], bars[goal], goal)
        for goal in (False, True)
        for metric, bars in AMAZON_BARS[name].items()
    ]


def _ratio(
    comparison: Comparison,
    metric: Metric,
    rivals: list[str],
    bar: float,
    remark: str = "",
    *,
    goal: bool = False,
    strict: bool = False,
) -> Check:
    """The model's mean over that of the best of `rivals`."""

    def mean(row: Row) -> float:
        return row.metrics[metric].mean

    ran = [row for name, row in comparison.baselines.items() if name in rivals]
    if not ran:
        return Check(f"{TITLES[metric]} / {', '.join(rivals)}{remark}", None, bar, goal, strict)
    best = max(ran, key=mean)
    rival = best.name if len(rivals) == 1 else f"best of {len(ran)}{remark} ({best.name})"
    figure = mean(comparison.model) / max(mean(best), 1e-12)
    not_run = _not_run(comparison, rivals)
    return Check(f"{TITLES[metric]} / {rival}", figure, bar, goal, strict, not_run)


def _not_run(comparison: Comparison, rivals: list[str]) -> tuple[str, ...]:
    return tuple(name for name in rivals if name not in comparison.baselines)
