"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

_TABLE = "a table in any usual format, or a folder or pattern of shards"

Auxiliary = Annotated[
    Path | None,
    typer.Option(help=f"What users did elsewhere: user_id,item_id[,weight] as {_TABLE}"),
]
Target = Annotated[Path | None, typer.Option(help="What users did here, in the same form")]
Log = Annotated[
    Path | None,
    typer.Option(help="In place of both: one log, to split by --set cut=DATE or by its domains"),
]
Histories = Annotated[Path, typer.Option(help=f"What users did elsewhere, as {_TABLE}")]
Labels = Annotated[
    Path | None, typer.Option(help="user_id,topic: adds topic classifiers to the model")
]
ItemNames = Annotated[Path | None, typer.Option(help="item_id,name: shows the items' names")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the outcome as JSON")]
Config = Annotated[Path | None, typer.Option(help="A TOML file of settings")]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="One setting; may be repeated"),
]
Reading = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="How to read the files, if not as the run did"
    ),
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
