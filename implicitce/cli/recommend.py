from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import (
    BeamArgs,
    Histories,
    ItemNames,
    Model,
    NumWorkers,
    OutFile,
    Reading,
    Runner,
)
from implicitce.interactions.errors import InputError


def recommend(
    model: Model,
    auxiliary: Histories,
    out: OutFile,
    k: Annotated[int, typer.Option("-k", help="Items for each user")] = 10,
    exclude: Annotated[
        Path | None, typer.Option(help="user_id,item_id: what each user must not be given")
    ] = None,
    allow: Annotated[
        Path | None, typer.Option(help="user_id,item_id: all that these users may be given")
    ] = None,
    approximate: Annotated[
        bool, typer.Option("--approximate", help="Search the ScaNN index, as the server does")
    ] = False,
    item_names: ItemNames = None,
    assignments: Reading = None,
    runner: Runner = None,
    num_workers: NumWorkers = None,
    beam_arg: BeamArgs = None,
) -> None:
    """Write each user's best target items: user_id,rank,item_id,score."""
    if k < 1:
        raise InputError(f"-k must be at least 1, not {k}")
    from implicitce.cli.batch import write_recommendations
    from implicitce.components.beam_settings import BeamSettings

    beam = BeamSettings.parse(
        {"runner": runner, "num_workers": num_workers, "flags": beam_arg or ()}
    )
    write_recommendations(
        model, auxiliary, out, k, exclude, allow, approximate, beam, item_names, assignments
    )
