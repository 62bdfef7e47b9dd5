"""Which baselines a comparison runs, and why it leaves out the others."""

from implicitce.evaluation.results import POPULARITY
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline


def why_left_out(
    baseline: Baseline, dataset: Dataset, test_users: int, settings: EvaluationSettings
) -> str | None:
    if baseline.name == POPULARITY:  # the gate needs that one
        return None
    if isinstance(settings.baselines, tuple) and baseline.name not in settings.baselines:
        return "not named in the baselines setting"
    if not baseline.applies(dataset):
        return "the two domains do not share item ids"
    if settings.baselines == "cheap":
        work = baseline.work(dataset, test_users)
        if work > settings.max_work:
            return (
                f"more work than max_work = {settings.max_work:g}; baselines = all lifts the limit"
            )
        if work > baseline.work_limit(dataset, settings.max_work):
            return "not cheap at this size; baselines = all lifts the limit"
    return None
