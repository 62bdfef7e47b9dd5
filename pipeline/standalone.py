"""Train and compare in this process, without TFX and without exporting anything."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from implicitce.components.findings import write_findings
from implicitce.evaluation.comparison import Comparison, Contest
from implicitce.evaluation.gate import Verdict, judge
from implicitce.evaluation.report.page import render_report
from implicitce.evaluation.report.showcase import showcase
from implicitce.evaluation.tuning import search_model
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.split import Cohort
from implicitce.metrics.names import TITLES
from implicitce.models.implicitce import ImplicitCE
from implicitce.models.training_log import TrainingLog
from implicitce.pipeline.settings import RunSettings


class ComparisonRecord(BaseModel):
    """The content of `metrics.json`, under the same keys as a run's."""

    verdict: Verdict
    comparison: Comparison
    tuning: list[dict[str, Any]]
    training: TrainingLog
    settings: dict[str, Any]


def train_and_compare(
    dataset: Dataset, test: Cohort, settings: RunSettings, out: Path
) -> ComparisonRecord:
    chosen, trials = settings.model, []
    if settings.tuning.trials:
        chosen, tried = search_model(dataset, chosen, **settings.search_arguments())
        trials = [{"score": trial.objective, **trial.choices} for trial in tried]
    model = ImplicitCE(**chosen.model_dump()).fit_dataset(dataset)
    contest = Contest(model, dataset, test, settings.evaluation)
    comparison = contest.comparison()
    record = ComparisonRecord(
        verdict=judge(comparison, settings.gate),
        comparison=comparison,
        tuning=sorted(trials, key=lambda trial: -trial["score"]),
        training=model.training,
        settings=settings.model_dump(mode="json"),
    )
    shown = showcase(model, contest).named(settings.report.read_names(settings.input))
    page = render_report(_headline(comparison), record.verdict, comparison, shown, model.training)
    out.mkdir(parents=True, exist_ok=True)
    write_findings(out, record, page)
    return record


def _headline(comparison: Comparison) -> str:
    gains = [row.gain[comparison.metric].mean for row in comparison.baselines.values()]
    ahead = sum(gain > 0 for gain in gains)
    return f"Ahead of {ahead} of {len(gains)} baselines on {TITLES[comparison.metric]}"
