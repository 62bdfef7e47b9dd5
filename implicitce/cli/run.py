from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import Accept, Assignments, Auxiliary, Config, RunFolder, Target


def run(
    auxiliary: Auxiliary,
    target: Target,
    out: RunFolder,
    labels: Annotated[
        Path | None, typer.Option(help="user_id,topic: adds topic classifiers to the model")
    ] = None,
    config: Config = None,
    assignments: Assignments = None,
    accept: Accept = False,
) -> None:
    """Train, compare with baselines, export and push a model.

    Exits 0 if it pushed or nothing changed, 2 on bad input, 3 if a gate kept the model back.
    """
    from implicitce.pipeline.settings import load_settings

    settings = load_settings(config, assignments or ())
    from implicitce.cli.running import run_and_show

    run_and_show(auxiliary, target, out, settings, labels, accept)
