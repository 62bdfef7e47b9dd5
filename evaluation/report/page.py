"""Fill the report's templates. Every value is escaped, since ids come from the user's data."""

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from implicitce.evaluation.gate import Verdict
from implicitce.evaluation.origin import Origin
from implicitce.evaluation.report.charts import Lines, curve, gain_axis, map_labels
from implicitce.evaluation.report.showcase import Showcase
from implicitce.evaluation.results import POPULARITY, Comparison
from implicitce.evaluation.topics.results import TopicTable
from implicitce.metrics.names import TITLES
from implicitce.models.training_log import TrainingLog


def template(name: str) -> Template:
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(name)


def render_report(
    headline: str,
    verdict: Verdict,
    comparison: Comparison,
    showcase: Showcase,
    training: TrainingLog,
    scann_recall: float | None = None,
    topics: TopicTable | None = None,
    why_no_topics: str | None = None,
    origin: Origin | None = None,
) -> str:
    model, baselines = comparison.model, comparison.strongest_first
    rows = [row for row in comparison.rows if row.name not in comparison.baselines] + baselines
    strongest = [row for row in baselines if row.name != POPULARITY][:1]
    drawn = [model, *strongest, comparison.baselines[POPULARITY]]
    epochs = training.epochs
    return template("report.html.jinja").render(
        headline=headline,
        verdict=verdict,
        comparison=comparison,
        rows=rows,
        strongest=baselines[0],
        titles=TITLES,
        best={name: max(row.metrics[name].mean for row in rows) for name in TITLES},
        gain_axis=gain_axis,
        training=training,
        loss=curve(model.name, [epoch.loss for epoch in epochs]),
        validation=curve(model.name, [epoch.validation_correlation for epoch in epochs]),
        by_history=Lines.of({row.name: row.by_history for row in drawn}, zero=True),
        by_popularity=Lines.of({row.name: row.by_popularity for row in drawn}, zero=True),
        showcase=showcase,
        map_labels=map_labels(showcase.item_map),
        scann_recall=scann_recall,
        topics=topics,
        why_no_topics=why_no_topics,
        origin=origin,
    )
