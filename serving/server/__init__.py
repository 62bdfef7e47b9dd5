"""The embedded server, which speaks TF Serving's protocol."""

from typing import TYPE_CHECKING, Any

from implicitce.serving.server.settings import ServerSettings

if TYPE_CHECKING:
    from implicitce.serving.server.running import start_server

__all__ = ["ServerSettings", "start_server"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `implicitce serve --help` does not wait for TensorFlow.
    if name != "start_server":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from implicitce.serving.server.running import start_server

    return start_server
