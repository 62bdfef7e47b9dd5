from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import (
    AsJson,
    Assignments,
    Auxiliary,
    Config,
    ItemNames,
    Labels,
    Target,
)
from implicitce.cli.reading import two_domains, with_item_names
from implicitce.cli.scripting import answering
from implicitce.cli.status import BAD_INPUT


def check(
    auxiliary: Auxiliary = None,
    target: Target = None,
    interactions: Annotated[
        Path | None, typer.Option(help="One log of both domains, or Like2Vec's one file")
    ] = None,
    labels: Labels = None,
    item_names: ItemNames = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Say what the files hold, what looks wrong and what a run will need. Trains nothing.

    Exits 0 if a run could start, warnings or not, and 2 if it could not.
    """
    from implicitce.cli.survey_text import describe
    from implicitce.pipeline.settings import load_settings
    from implicitce.pipeline.survey.survey import survey_domains, survey_one

    settings = load_settings(config, with_item_names(assignments, item_names))
    given = [path for path in (auxiliary, target, interactions) if path]
    with answering(as_json) as answer:
        if len(given) == 1 and not (interactions and settings.input.tells_sides_apart):
            side = "auxiliary" if auxiliary else "target" if target else "interactions"
            survey = survey_one(side, given[0], settings, labels)
        else:
            survey = survey_domains(*two_domains(auxiliary, target, interactions), settings, labels)
        answer.update(survey)
        if not as_json:
            print("\n".join(describe(survey)), flush=True)
        if survey.obstacle:
            typer.echo(f"error: {survey.obstacle}", err=True)
            raise typer.Exit(BAD_INPUT)
