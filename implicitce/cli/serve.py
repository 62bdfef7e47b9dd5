"""`implicitce serve`"""

import signal
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from implicitce.cli.terminal import quietly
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
    # Ctrl-C is set too, since a shell starts background jobs with it ignored.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        with quietly():  # only while starting: a running server's warnings are worth seeing
            from implicitce.serving.server import start_server

            server = running.enter_context(start_server(settings))
        typer.echo(f"Serving {model_name} version {server.version} over gRPC on {server.address}")
        while True:
            time.sleep(1)  # wakes, in case another thread was handed the signal
