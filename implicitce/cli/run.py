from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import Auxiliary, RunFolder


def run(
    auxiliary: Auxiliary,
    target: Annotated[Path, typer.Option(help="What users did here, in the same form")],
    out: RunFolder,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings")] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="One setting; may be repeated"),
    ] = None,
) -> None:
    """Train, compare with baselines, export and push a model.

    Exits 0 if it pushed or nothing changed, 2 on bad input, 3 if a gate kept the model back.
    """
    from implicitce.pipeline.settings import load_settings

    settings = load_settings(config, assignments or ())
    from implicitce.cli.running import run_and_show

    run_and_show(auxiliary, target, out, settings)
