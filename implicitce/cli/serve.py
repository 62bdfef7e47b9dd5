"""`implicitce serve`"""

import gc
import logging
import os
import signal
import sys
import time
from contextlib import ExitStack, suppress
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from implicitce.cli.terminal import quietly

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


def serve() -> None:
    """Serve models over TF Serving's gRPC and REST protocols, and follow their new versions."""


class ServeCommand(TyperCommand):
    """Makes options of the server's settings once it is chosen, so no other command loads them.

    Reads switches as TF Serving does: `--name`, `--name=true` or `--name=false`.
    """

    def make_context(self, info_name: Any, args: list[str], parent: Any = None, **more: Any) -> Any:
        from implicitce.serving.server import ServerSettings

        fields = ServerSettings.model_fields
        # Typer makes options of a function's parameters.
        _serve.__signature__ = Signature(  # type: ignore[attr-defined]
            [_option(name, field) for name, field in fields.items()]
        )
        alone = typer.Typer(add_completion=False, rich_markup_mode=None)
        alone.command(help=self.help)(_serve)
        switches = {f"--{name}" for name, field in fields.items() if _is_switch(field)}
        args = [f"{arg}=true" if arg in switches else arg for arg in args]
        return typer.main.get_command(alone).make_context(info_name, args, parent, **more)


def _serve(**flags: Any) -> None:
    from implicitce.serving.server import ServerSettings

    # TF Serving's scripts pass an empty value for a file that is not used.
    given = {name: value for name, value in flags.items() if value is not None}
    settings = ServerSettings.parse(
        {name: value for name, value in given.items() if value or not name.endswith("_file")}
    )
    # Ctrl-C is set too, since a shell starts background jobs with it ignored.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    log = _log_to_terminal()
    with suppress(KeyboardInterrupt), ExitStack() as running:
        with quietly():  # only while starting: a running server's warnings are worth seeing
            from implicitce.serving.server import start_server

            gc.freeze()  # or each full collection would stop all requests to walk TensorFlow
            server = running.enter_context(start_server(settings))
        log.setLevel(logging.INFO)
        models = [f"{name} version {n}" for name, all_ in server.versions.items() for n in all_]
        typer.echo(f"Serving {', '.join(models) or 'no model'} over gRPC on {server.address}")
        if server.rest_address:
            typer.echo(f"Serving REST on {server.rest_address}")
        while True:
            time.sleep(1)  # wakes, in case another thread was handed the signal


def _log_to_terminal() -> logging.Logger:
    """The server's own messages get through while its libraries are kept quiet."""
    handler = logging.StreamHandler(os.fdopen(os.dup(sys.stderr.fileno()), "w"))
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log = logging.getLogger("implicitce.serving.server")
    log.addHandler(handler)
    log.propagate = False
    return log


def _is_switch(field: "FieldInfo") -> bool:
    return field.annotation in (bool, bool | None)


def _option(name: str, field: "FieldInfo") -> Parameter:
    """Values stay text, for the settings class to read and to find fault with."""
    flag, default = f"--{name}", field.default
    text = f"{field.description}{'' if default is None else f'  [default: {default}]'.lower()}"
    metavar = "[=BOOL]" if _is_switch(field) else "VALUE"
    option = typer.Option(flag, help=text, show_default=False, metavar=metavar)
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[str | None, option]
    )
