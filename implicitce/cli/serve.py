"""`implicitce serve`"""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from implicitce.serving.settings import ServerSettings

_DEFAULTS = ServerSettings(model_base_path=Path())


def serve(
    model_base_path: Annotated[
        Path,
        typer.Option(
            "--model_base_path", help="Folder of numbered versions, such as DIR/serving_scann."
        ),
    ],
    model_name: Annotated[
        str, typer.Option("--model_name", help="The name that clients ask for.")
    ] = _DEFAULTS.model_name,
    port: Annotated[int, typer.Option(help="gRPC port; 0 picks a free one.")] = _DEFAULTS.port,
    host: Annotated[
        str, typer.Option(help="Address to listen on; 0.0.0.0 lets other machines in.")
    ] = _DEFAULTS.host,
) -> None:
    """Serve the newest version of a model over TF Serving's gRPC Predict."""
    settings = ServerSettings.parse(
        {"model_base_path": model_base_path, "model_name": model_name, "port": port, "host": host}
    )
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # a busy port is reported once, by us
    from implicitce.serving.server import start_server

    # Ctrl-C is set too, since a shell starts background jobs with it ignored.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), start_server(settings) as server:
        typer.echo(f"Serving {model_name} version {server.version} over gRPC on {server.address}")
        while True:
            time.sleep(1)  # wakes, in case another thread was handed the signal
