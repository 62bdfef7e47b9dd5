"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Auxiliary = Annotated[
    Path,
    typer.Option(
        help="What users did elsewhere: user_id,item_id,weight as CSV or Parquet, in one file "
        "or in a folder or pattern of shards"
    ),
]
Target = Annotated[Path, typer.Option(help="What users did here, in the same form")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="One setting; may be repeated"),
]
Model = Annotated[Path, typer.Option(help="A run's folder, a base path or one version")]
OutFile = Annotated[Path, typer.Option(help="The file to write: .csv or .parquet")]
RunFolder = Annotated[Path, typer.Option(help="The run's folder: models, report and cache")]
Accept = Annotated[
    bool,
    typer.Option("--accept", help="The data's drift, or a new embedding space, is intended"),
]
Runner = Annotated[
    str | None, typer.Option(help="Work on this Beam runner, such as DirectRunner or DaskRunner")
]
NumWorkers = Annotated[int | None, typer.Option(help="How many workers the runner uses")]
BeamArgs = Annotated[list[str] | None, typer.Option(help="One of Beam's flags; may be repeated")]
