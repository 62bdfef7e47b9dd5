"""Fill the report's template. Every value is escaped, since ids come from the user's data."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from implicitce.evaluation.gate import Verdict
from implicitce.evaluation.results import Comparison
from implicitce.metrics.names import TITLES


def render_report(
    verdict: Verdict, comparison: Comparison, version: int | None, scann_recall: float | None
) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html.jinja").render(
        verdict=verdict,
        comparison=comparison,
        version=version,
        scann_recall=scann_recall,
        titles=TITLES,
        best={name: max(row.metrics[name].mean for row in comparison.rows) for name in TITLES},
    )
