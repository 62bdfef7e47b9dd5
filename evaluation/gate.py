"""Decide whether a model may be served."""

from typing import TypeAlias

from pydantic import BaseModel

from implicitce.evaluation.results import POPULARITY, Comparison
from implicitce.evaluation.served import ServedComparison
from implicitce.evaluation.settings import GateSettings, ServedSettings
from implicitce.metrics.intervals import Interval
from implicitce.metrics.names import TITLES, Metric

Check: TypeAlias = tuple[bool, str]  # passed, and a sentence that says why


class Verdict(BaseModel):
    passed: bool
    reason: str  # what kept the model back comes first
    warning: str | None = None  # baselines that are ahead, where that does not block
    served: ServedComparison | None = None

    @classmethod
    def of(
        cls, checks: list[Check | None], warning: str | None, served: ServedComparison | None
    ) -> "Verdict":
        made = sorted(filter(None, checks), key=lambda check: check[0])
        reason = " ".join(sentence for _, sentence in made)
        return cls(passed=made[0][0], reason=reason, warning=warning, served=served)


def judge(
    comparison: Comparison,
    settings: GateSettings,
    served: ServedComparison | None = None,
    replaced: bool = False,
    space: Check | None = None,
) -> Verdict:
    checks = [
        _against_popularity(comparison),
        against_served(served, comparison.metric, settings, replaced),
        space,
    ]
    behind = _behind(comparison)
    if behind and settings.beat_baselines:
        checks.append((False, f"{behind} The beat_baselines setting forbids that."))
        behind = None
    return Verdict.of(checks, behind, served)


def against_served(
    served: ServedComparison | None, metric: Metric, settings: ServedSettings, replaced: bool
) -> Check | None:
    """`replaced` says that this model has taken `served`'s place already, which settles that."""
    if not served:
        return None
    version = f"version {served.version}"
    if served.obstacle:
        return True, f"It was not compared with the earlier {version}: {served.obstacle}."
    theirs, gain = served.served[metric], served.gain[metric]
    overall = figures(theirs, gain, served.users)
    level = True, f"Beside the earlier {version} it scores {overall}."
    if replaced or settings.max_drop is None:
        return level

    def worse(share: float, details: str) -> Check:
        drop = f"more than {share * 100:g}% worse than the served {version}"
        return False, f"The model is {drop} on {TITLES[metric]}{details}."

    if gain.high is not None and gain.high < -settings.max_drop * abs(theirs):
        return worse(settings.max_drop, f": {overall}")
    if settings.max_slice_drop is None:
        return level
    # Who allows a large drop overall has allowed it in each slice.
    share = max(settings.max_slice_drop, settings.max_drop)
    judged = [one for one in served.slices if one.users >= settings.min_slice_users]
    failed = [
        f"for histories of length {one.history}: {figures(one.served, one.gain, one.users)}"
        for one in judged
        if one.best_case(len(judged)) < -share * abs(one.served)
    ]
    if failed:
        return worse(share, f" {'; '.join(failed)}. The max_slice_drop setting forbids that")
    return level


def figures(theirs: float, gain: Interval, count: int, unit: str = "test user") -> str:
    means = f"{theirs + gain.mean:.4f} against {theirs:.4f}"
    if gain.low is None or gain.high is None:
        return f"{means}, on a single {unit}"
    interval = f"95% interval of the gain: {gain.low:+.4f} to {gain.high:+.4f}"
    return f"{means} on {count:,} {unit}s ({interval})"


def _against_popularity(comparison: Comparison) -> Check:
    metric, model = comparison.metric, comparison.model
    popularity = comparison.baselines[POPULARITY]
    passed = popularity.gain[metric].mean > 0
    found = figures(popularity.metrics[metric].mean, popularity.gain[metric], comparison.users)
    verb = "beats" if passed else "does not beat"
    return passed, f"{model.name} {verb} popularity on {TITLES[metric]}: {found}."


def _behind(comparison: Comparison) -> str | None:
    metric, model = comparison.metric, comparison.model
    ahead = [
        f"{row.name} ({row.metrics[metric].mean:.4f})"
        for row in comparison.strongest_first
        if row.name != POPULARITY and row.gain[metric].mean < 0
    ]
    if not ahead:
        return None
    ours = f"{model.name} ({model.metrics[metric].mean:.4f})"
    return f"On {TITLES[metric]}, {ours} is behind {', '.join(ahead)}."
