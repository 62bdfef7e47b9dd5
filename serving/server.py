"""The embedded server: a model, its services and a port."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

import grpc
from tensorflow_serving.apis.prediction_service_pb2_grpc import (
    add_PredictionServiceServicer_to_server,
)

from implicitce.interactions.errors import InputError
from implicitce.serving.prediction_service import PredictionService
from implicitce.serving.registry import Registry
from implicitce.serving.settings import ServerSettings
from implicitce.serving.tensors import MAX_MESSAGE_BYTES

_GRACE_SECONDS = 10
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # or a second server would silently take half of the first's calls
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
)


@dataclass(frozen=True)
class RunningServer:
    host: str
    port: int
    version: int

    @property
    def address(self) -> str:
        return _address(self.host, self.port)


@contextmanager
def start_server(settings: ServerSettings) -> Iterator[RunningServer]:
    """Load the newest version, then listen. On leaving, calls in flight are allowed to finish."""
    with (
        closing(Registry(settings.model_name, settings.model_base_path)) as registry,
        ThreadPoolExecutor(4 * (os.cpu_count() or 1), "predict") as threads,
    ):
        server = grpc.server(threads, options=_OPTIONS)
        add_PredictionServiceServicer_to_server(PredictionService(registry), server)
        address = _address(settings.host, settings.port)
        try:
            port = server.add_insecure_port(address)
        except RuntimeError as error:
            raise InputError(
                f"cannot listen on {address}: the port is in use, "
                "or the address is not one of this machine's"
            ) from error
        server.start()
        try:
            yield RunningServer(settings.host, port, registry.version)
        finally:
            server.stop(_GRACE_SECONDS).wait()


def _address(host: str, port: int) -> str:
    return f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}"
