"""The steps before and after the graph: what a local run's command does around it."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from implicitce.components.findings import METRICS, REPORT
from implicitce.components.publishing import settle
from implicitce.evaluation.gate import Verdict
from implicitce.interactions.errors import InputError
from implicitce.kubeflow.launcher import Call, local_path, without_placeholders
from implicitce.kubeflow.recipes import Recipe
from implicitce.kubeflow.turns import take_over, turn_in


def plan_step(call: Call, recipe: Recipe, lasting: Sequence[str]) -> None:
    """Check and hash the files as they are now, and hand the plan to every later step."""
    given = dict(call.parameters)
    settings = recipe.settings.parse(json.loads(given.pop("settings")))
    accept = given.pop("accept")
    paths = {name: _mounted(name, path, lasting) for name, path in given.items()}
    settle(paths["out"])  # first, as the input may be refused
    plan = recipe.make_plan(settings=settings, accept=accept, **paths)
    handed_on = without_placeholders(recipe.dump_plan(plan))
    call.reply({"parameterValues": {"plan": handed_on, "mark": take_over(Path(plan.out))}})


def _mounted(name: str, given: str, lasting: Sequence[str]) -> Path:
    """Elsewhere, a run would succeed in writing a model that vanishes with its pod."""
    path = Path(os.path.normpath(local_path(given)))
    if not any(path.is_relative_to(local_path(place)) for place in lasting):
        hint = ""
        if given.startswith("gs://"):
            hint = "; open-source Kubeflow needs a bucket mounted: --volume CLAIM=/gcs/BUCKET"
        raise InputError(
            f"{name} = {given!r}: the steps share only what is under {' or '.join(lasting)}{hint}"
        )
    return path


def outcome_step(call: Call, recipe: Recipe) -> tuple[Verdict, int | None]:
    """The verdict, and the version if one was pushed. The report goes to Kubeflow's pages."""
    out = Path(recipe.load_plan(call.parameters["plan"]).out)
    (report,) = (local_path(one["uri"]) for one in call.outputs["report"]["artifacts"])
    report.parent.mkdir(parents=True, exist_ok=True)
    with turn_in(out, call.parameters["mark"]):
        record = json.loads((out / METRICS).read_bytes())
        shutil.copyfile(out / REPORT, report)
    call.reply({})
    return Verdict.model_validate(record["verdict"]), record["version"]
