"""Turn recipes into a table of test metrics, with paired differences from one of its rows."""

from collections.abc import Mapping

import numpy as np

from implicitce.evaluation.paper.outcome import Outcome, markdown_table, with_margin
from implicitce.evaluation.paper.recipes import Recipe
from implicitce.evaluation.paper.study import Scored, Study
from implicitce.evaluation.results import Row
from implicitce.metrics.intervals import mean_interval, paired_interval
from implicitce.metrics.names import TITLES, Metric

_PAIRED: tuple[Metric, ...] = ("correlation", "ndcg@10")


def tabulate(
    study: Study, title: str, recipes: Mapping[str, Recipe], reference: str, note: str
) -> Outcome:
    scored = study.score(recipes)
    rows = [
        _row(name, row, scored.get(reference) if name != reference else None)
        for name, row in scored.items()
        if not row.failure
    ]
    missing = {
        name: scored[name].failure if name in scored else "not computed"
        for name in recipes
        if name not in scored or scored[name].failure
    }
    users = len(study.split.test)
    means = [[row.name, *(with_margin(row.metrics[name]) for name in TITLES)] for row in rows]
    paragraphs = [
        f"{study.caption} Means over {users:,} test users, ± the 95% interval. {note}",
        markdown_table(["Model", *TITLES.values()], means),
    ]
    gains = [
        [row.name, *(with_margin(row.gain[name], "+.3f") for name in _PAIRED)]
        for row in rows
        if row.gain
    ]
    if gains:
        header = ["Against", *(TITLES[name] for name in _PAIRED)]
        paragraphs += [f'The paired gain of "{reference}":', markdown_table(header, gains)]
    if searched := [[row.name, str(row.trials), _choices(row)] for row in rows if row.trials]:
        paragraphs.append(markdown_table(["Model", "Trials", "Chosen on validation"], searched))
    if missing:
        paragraphs.append("\n".join(f"- {name}: {why}" for name, why in missing.items()))
    results = {
        "data": study.source,
        "settings": study.data,
        "seed": study.seed,
        "users": users,
        "reference": reference,
        "rows": rows,
        "missing": missing,
    }
    return Outcome(title, paragraphs, results)


def _row(name: str, scored: Scored, reference: Scored | None) -> Row:
    values = {metric: np.array(each) for metric, each in scored.per_user.items()}
    ours = reference.per_user if reference else {}
    return Row(
        name=name,
        metrics={metric: mean_interval(each) for metric, each in values.items()},
        settings=scored.choices,
        trials=scored.trials,
        gain={metric: paired_interval(np.array(ours[metric]), values[metric]) for metric in ours},
    )


def _choices(row: Row) -> str:
    return ", ".join(f"{name} {value}" for name, value in row.settings.items() if value != "raw")
