"""Where an exported Like2Vec model stands: its verdict, its tables and its page."""

from collections.abc import Mapping

from pydantic import BaseModel
from rich import box
from rich.table import Table

from implicitce.evaluation.gate import Check, Verdict, against_served, figures
from implicitce.evaluation.like2vec.results import Like2VecEvaluation, RatingError
from implicitce.evaluation.like2vec.served import GATE_AT, GATE_METRIC
from implicitce.evaluation.origin import Origin
from implicitce.evaluation.report.charts import Lines
from implicitce.evaluation.report.page import template
from implicitce.evaluation.served import ServedComparison
from implicitce.evaluation.settings import ServedSettings
from implicitce.interactions.arrays import Array
from implicitce.metrics.intervals import Interval, mean_interval, paired_interval

EXPORTED, POPULARITY = "Like2Vec, exported", "Popularity"
SHOWN_AT = (1, 5, 10, 20)


class Standing(BaseModel):
    exported: list[Interval]  # its recall@1, @2, ... on the study's test cases
    gain: Interval  # paired, over popularity, at GATE_AT
    study: Like2VecEvaluation

    @classmethod
    def of(cls, hits: Array, popularity: Array, study: Like2VecEvaluation) -> "Standing":
        gain = paired_interval(hits[:, GATE_AT - 1], popularity[:, GATE_AT - 1])
        return cls(exported=[mean_interval(column) for column in hits.T], gain=gain, study=study)

    @property
    def recalls(self) -> dict[str, list[Interval]]:
        return {EXPORTED: self.exported} | {one.name: one.at for one in self.study.methods}

    @property
    def notes(self) -> list[str]:
        study, rating = self.study, self.study.relevant_rating
        what = "items" if rating is None else f"items rated {rating:g}"
        return [
            f"Each of {study.cases:,} held-out {what} is ranked among up to {study.unseen:,} that "
            "its user never touched; means with 95% intervals. The exported model is "
            f"“{study.chosen}”, trained again with the validation rows.",
            *(f"Left out {name}: {why}." for name, why in study.skipped.items()),
        ]

    def verdict(
        self,
        settings: ServedSettings | None = None,
        served: ServedComparison | None = None,
        replaced: bool = False,
        space: Check | None = None,
    ) -> Verdict:
        means = {name: at[GATE_AT - 1].mean for name, at in self.recalls.items()}
        ours, theirs = means[EXPORTED], means[POPULARITY]
        passed = ours > theirs + 1e-9  # the chances are sums of logarithms
        reason = (
            f"Like2Vec {'beats' if passed else 'does not beat'} popularity on Recall@{GATE_AT}: "
            f"{figures(theirs, self.gain, self.study.cases, 'held-out item')}."
        )
        ahead = [
            f"{name} ({means[name]:.4f})"
            for name in sorted(means, key=lambda name: -means[name])
            if means[name] > ours and name != POPULARITY and not name.startswith("Like2Vec")
        ]
        warning = f"On Recall@{GATE_AT}, Like2Vec ({ours:.4f}) is behind {'; '.join(ahead)}."
        champion = against_served(served, GATE_METRIC, settings or ServedSettings(), replaced)
        return Verdict.of([(passed, reason), champion, space], warning if ahead else None, served)


def terminal_tables(standing: Standing) -> list[Table]:
    recall = _table("Method", *(f"Recall@{n}" for n in SHOWN_AT))
    for name, at in standing.recalls.items():
        recall.add_row(name, *(_with_margin(at[n - 1]) for n in SHOWN_AT))
    errors = _table("Ratings from", "Neighbours", "RMSE")
    for error in standing.study.rating_errors:
        errors.add_row(_title(error), str(error.k), f"{error.rmse[error.k]:.3f}")
    return [table for table in (recall, errors) if table.row_count]


def render_like2vec(
    headline: str,
    verdict: Verdict,
    standing: Standing,
    items: int,
    scann_recall: float | None,
    origin: Origin,
) -> str:
    recalls = standing.recalls
    drawn = {name: at for name, at in recalls.items() if name != standing.study.chosen}
    errors = {_title(error): error for error in standing.study.rating_errors}

    def against_n(precision: bool) -> Lines | None:
        series = {
            name: {n: one.mean / (n if precision else 1) for n, one in enumerate(at, 1)}
            for name, at in drawn.items()
        }
        return _lines(series, zero=True)

    return template("like2vec.html.jinja").render(
        headline=headline,
        verdict=verdict,
        standing=standing,
        recalls=recalls,
        shown_at=SHOWN_AT,
        gate_at=GATE_AT,
        popularity=recalls[POPULARITY],
        best={n: max(at[n - 1].mean for at in recalls.values()) for n in SHOWN_AT},
        recall=against_n(precision=False),
        precision=against_n(precision=True),
        errors=errors,
        rmse=_lines({name: one.rmse for name, one in errors.items()}, False) if errors else None,
        items=items,
        origin=origin,
        scann_recall=scann_recall,
    )


def _lines(series: Mapping[str, Mapping[int, float]], zero: bool) -> Lines | None:
    points = {
        name: {str(x): Interval(mean=y, low=None, high=None) for x, y in line.items()}
        for name, line in series.items()
    }
    return Lines.of(points, zero)


def _table(first: str, *others: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in others:
        table.add_column(title, justify="right", no_wrap=True)
    return table


def _with_margin(interval: Interval) -> str:
    margin = "" if interval.high is None else f" ±{interval.high - interval.mean:.3f}"
    return f"{interval.mean:.3f}{margin}"


def _title(error: RatingError) -> str:
    return f"{error.name}, {'weighted' if error.weighted else 'naive'}"
