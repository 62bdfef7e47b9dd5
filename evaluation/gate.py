"""Decide whether a model may be served."""

from pydantic import BaseModel

from implicitce.evaluation.results import POPULARITY, Comparison
from implicitce.evaluation.served import ServedComparison
from implicitce.evaluation.settings import GateSettings
from implicitce.metrics.intervals import Interval
from implicitce.metrics.names import TITLES, Metric


class Verdict(BaseModel):
    passed: bool
    reason: str  # what kept the model back comes first
    warning: str | None = None  # baselines that are ahead, where that does not block
    served: ServedComparison | None = None


def judge(
    comparison: Comparison,
    settings: GateSettings,
    served: ServedComparison | None = None,
    replaced: bool = False,
) -> Verdict:
    """`replaced` says that this model has taken `served`'s place already, which settles that."""
    checks = [_against_popularity(comparison)]
    if served:
        max_drop = None if replaced else settings.max_drop
        checks.append(_against_served(served, comparison.metric, max_drop))
    behind = _behind(comparison)
    if behind and settings.beat_baselines:
        checks.append((False, f"{behind} The beat_baselines setting forbids that."))
        behind = None
    checks.sort(key=lambda check: check[0])
    reason = " ".join(sentence for _, sentence in checks)
    return Verdict(passed=checks[0][0], reason=reason, warning=behind, served=served)


def _against_popularity(comparison: Comparison) -> tuple[bool, str]:
    metric, model = comparison.metric, comparison.model
    popularity = comparison.baselines[POPULARITY]
    passed = popularity.gain[metric].mean > 0
    figures = _figures(popularity.metrics[metric].mean, popularity.gain[metric], comparison.users)
    verb = "beats" if passed else "does not beat"
    return passed, f"{model.name} {verb} popularity on {TITLES[metric]}: {figures}."


def _against_served(
    served: ServedComparison, metric: Metric, max_drop: float | None
) -> tuple[bool, str]:
    version = f"version {served.version}"
    if served.obstacle:
        return True, f"It was not compared with the earlier {version}: {served.obstacle}."
    theirs, gain = served.served[metric], served.gain[metric]
    figures = _figures(theirs, gain, served.users)
    if max_drop is not None and gain.high is not None and gain.high < -max_drop * abs(theirs):
        drop = f"more than {max_drop * 100:g}% worse"
        return (
            False,
            f"The model is {drop} than the served {version} on {TITLES[metric]}: {figures}.",
        )
    return True, f"Beside the earlier {version} it scores {figures}."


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


def _figures(theirs: float, gain: Interval, users: int) -> str:
    means = f"{theirs + gain.mean:.4f} against {theirs:.4f}"
    if gain.low is None or gain.high is None:
        return f"{means}, on a single test user"
    interval = f"95% interval of the gain: {gain.low:+.4f} to {gain.high:+.4f}"
    return f"{means} on {users:,} test users ({interval})"
