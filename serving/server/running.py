"""Starting the server and stopping it: models, worker threads and ports."""

import asyncio
import socket
import threading
import time
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import grpc
import uvloop
from aiohttp import web
from grpc_health.v1.health_pb2_grpc import add_HealthServicer_to_server
from grpc_reflection.v1alpha.reflection import SERVICE_NAME, enable_server_reflection

# Reflection describes what has been imported.
from tensorflow_serving.apis import model_service_pb2, prediction_service_pb2  # noqa: F401

from implicitce.interactions.errors import InputError
from implicitce.serving.server import config_files
from implicitce.serving.server.admission import Admission
from implicitce.serving.server.dispatch import Dispatcher
from implicitce.serving.server.health import HEALTH_SERVICE, Health
from implicitce.serving.server.loading import Loader
from implicitce.serving.server.manager import Manager
from implicitce.serving.server.monitoring import Monitor
from implicitce.serving.server.rest import rest_app
from implicitce.serving.server.scheduler import Scheduler
from implicitce.serving.server.services import MODEL_SERVICE, PREDICTION_SERVICE, Services
from implicitce.serving.server.settings import MAX_MESSAGE_BYTES, ServerSettings

Result = TypeVar("Result")

_CANNOT_LISTEN = "cannot listen on {}: the port is in use, or the address is not this machine's"
_LAST_REPLY_SECONDS = 0.1


@dataclass(frozen=True)
class RunningServer:
    host: str
    port: int
    rest_port: int | None
    _manager: Manager = field(repr=False)

    @property
    def address(self) -> str:
        return _address(self.host, self.port)

    @property
    def rest_address(self) -> str | None:
        return None if self.rest_port is None else _address(self.host, self.rest_port)

    @property
    def versions(self) -> dict[str, list[int]]:
        """What each model serves now, the oldest version first."""
        return {name: sorted(model.loaded) for name, model in self._manager.models.items()}


@contextmanager
def start_server(settings: ServerSettings) -> Iterator[RunningServer]:
    """Load the models, then listen. On leaving, calls in flight are allowed to finish."""
    batching = config_files.read_batching(settings.batching_parameters_file)
    metrics_path = config_files.read_metrics_path(settings.monitoring_config_file)
    credentials = config_files.read_credentials(settings.ssl_config_file)
    monitor, loop = Monitor(), _event_loop()
    with ExitStack() as stack:
        manager = stack.enter_context(closing(Manager(Loader(settings, batching, monitor))))
        manager.start()
        batched, unbatched = (
            stack.enter_context(closing(Scheduler(loop, threads, batching, monitor)))
            for threads in (
                batching.num_batch_threads,
                settings.grpc_max_threads or 4 * config_files.CPUS,
            )
        )
        admission = Admission(settings.max_requests_in_flight, settings.byte_budget)
        dispatcher = Dispatcher(manager, admission, batched, unbatched)
        ports = _Ports(settings, admission)
        stack.callback(lambda: _wait(ports.close()))
        services = Services(dispatcher, manager, monitor, settings)
        rest_port = None
        if settings.rest_api_port:
            app = rest_app(
                dispatcher,
                monitor,
                timeout=settings.rest_api_timeout_in_ms / 1000,
                max_request_bytes=settings.max_request_bytes,
                metrics_path=metrics_path,
            )
            rest_port = _wait(ports.open_rest(app))
        port = _wait(ports.open_grpc(services, Health(dispatcher), credentials))
        yield RunningServer(settings.host, port, rest_port, manager)


class _Ports:
    def __init__(self, settings: ServerSettings, admission: Admission) -> None:
        self._settings, self._admission = settings, admission
        self._grpc: grpc.aio.Server | None = None
        self._rest: web.AppRunner | None = None

    async def open_grpc(
        self, services: Services, health: Health, credentials: grpc.ServerCredentials | None
    ) -> int:
        settings = self._settings
        options = {
            "grpc.so_reuseport": 0,  # or a second server would silently take half of the calls
            "grpc.max_receive_message_length": settings.max_request_bytes,
            "grpc.max_send_message_length": MAX_MESSAGE_BYTES,
            # gRPC inflates a message in full before it looks at the size.
            "grpc.compression_enabled_algorithms_bitset": 1,
            # A call that has not been given its turn to be read may send no more than this.
            "grpc.http2.lookahead_bytes": 2**16,
            "grpc.http2.bdp_probe": 0,
        }
        server = grpc.aio.server(handlers=services.handlers(), options=list(options.items()))
        names = [PREDICTION_SERVICE, MODEL_SERVICE, SERVICE_NAME]
        if settings.enable_grpc_healthcheck_service:
            add_HealthServicer_to_server(health, server)
            names.append(HEALTH_SERVICE)
        enable_server_reflection(names, server)
        address = _address(settings.host, settings.port)
        try:
            port: int = (
                server.add_secure_port(address, credentials)
                if credentials
                else server.add_insecure_port(address)
            )
        except RuntimeError as error:
            tls = ", or the key or a certificate is not valid PEM" if credentials else ""
            raise InputError(_CANNOT_LISTEN.format(address) + tls) from error
        await server.start()
        self._grpc = server
        return port

    async def open_rest(self, app: web.Application) -> int:
        host, port = self._settings.host.strip("[]"), max(self._settings.rest_api_port, 0)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server(
                (host, port), family=family, dualstack_ipv6=host == "::"
            )
        except OSError as error:
            raise InputError(_CANNOT_LISTEN.format(_address(host, port))) from error
        self._rest = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=1
        )
        await self._rest.setup()
        await web.SockSite(self._rest, listener, backlog=1024).start()
        return int(listener.getsockname()[1])

    async def close(self) -> None:
        """The ports stay open while calls drain, so that health can say what is happening."""
        self._admission.is_draining = True
        deadline = time.monotonic() + self._settings.drain_seconds
        while self._admission.requests and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        if self._rest:
            await self._rest.cleanup()
        if self._grpc:
            await self._grpc.stop(max(deadline - time.monotonic(), _LAST_REPLY_SECONDS))


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for every server of the process: gRPC's asyncio layer does not share well."""
    loop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="requests", daemon=True).start()
    return loop


def _wait(coroutine: Coroutine[Any, Any, Result]) -> Result:
    return asyncio.run_coroutine_threadsafe(coroutine, _event_loop()).result()


def _address(host: str, port: int) -> str:
    return f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}"
