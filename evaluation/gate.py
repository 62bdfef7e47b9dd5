"""Decide whether a model may be served."""

from pydantic import BaseModel

from implicitce.evaluation.results import POPULARITY, Comparison
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.metrics.names import TITLES


class Verdict(BaseModel):
    passed: bool
    reason: str


def judge(comparison: Comparison, settings: EvaluationSettings) -> Verdict:
    """Pass a model whose mean gain over popularity is positive. Other baselines only get a word."""
    metric, model = settings.metric, comparison.model
    popularity = comparison.baselines[POPULARITY]
    gain = popularity.gain[metric]
    passed = gain.mean > 0
    reason = (
        f"{model.name} {'beats' if passed else 'does not beat'} popularity on {TITLES[metric]}: "
        f"{model.metrics[metric].mean:.4f} against {popularity.metrics[metric].mean:.4f}"
    )
    if gain.low is None or gain.high is None:
        reason += ", on a single test user."
    else:
        reason += (
            f" on {comparison.users:,} test users "
            f"(95% interval of the gain: {gain.low:+.4f} to {gain.high:+.4f})."
        )
    ahead = [
        f"{row.name} ({row.metrics[metric].mean:.4f})"
        for row in comparison.baselines.values()
        if row is not popularity and row.gain[metric].mean < 0
    ]
    if ahead:
        reason += f" It is behind {' and '.join(ahead)}."
    return Verdict(passed=passed, reason=reason)
