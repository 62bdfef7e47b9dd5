from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import Auxiliary, Model, OutFile
from implicitce.interactions.errors import InputError


def recommend(
    model: Model,
    auxiliary: Auxiliary,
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
) -> None:
    """Write each user's best target items: user_id,rank,item_id,score."""
    if k < 1:
        raise InputError(f"-k must be at least 1, not {k}")
    from implicitce.cli.batch import write_recommendations

    write_recommendations(model, auxiliary, out, k, exclude, allow, approximate)
