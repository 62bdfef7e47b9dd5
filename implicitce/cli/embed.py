from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.options import BeamArgs, Model, NumWorkers, Reading, Runner
from implicitce.interactions.errors import InputError


def embed(
    model: Model,
    out: Annotated[
        Path,
        typer.Option(help="The file to write: .csv, .parquet, .npy, or .tsv for TensorBoard"),
    ],
    auxiliary: Annotated[
        Path | None, typer.Option(help="The histories of the users to embed")
    ] = None,
    items: Annotated[
        bool, typer.Option("--items", help="Write the catalogue's embeddings instead")
    ] = False,
    assignments: Reading = None,
    runner: Runner = None,
    num_workers: NumWorkers = None,
    beam_arg: BeamArgs = None,
) -> None:
    """Write each user's embedding, or each item's: the id, then the vector."""
    if items == (auxiliary is not None):
        raise InputError("give either --auxiliary for users' embeddings, or --items for items'")
    from implicitce.cli.batch import write_embeddings
    from implicitce.components.beam_settings import BeamSettings

    beam = BeamSettings.parse(
        {"runner": runner, "num_workers": num_workers, "flags": beam_arg or ()}
    )
    write_embeddings(model, auxiliary, out, beam, assignments)
