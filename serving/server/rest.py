"""TF Serving's REST API, and the page of metrics."""

import asyncio
import logging
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import unquote

import orjson
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import SignatureDefMap
from tensorflow_serving.apis.model_pb2 import ModelSpec

from implicitce.interactions.arrays import Array
from implicitce.serving.errors import RequestError, invalid
from implicitce.serving.server.dispatch import Dispatcher
from implicitce.serving.server.json_tensors import parse_request, read_inputs, write_outputs
from implicitce.serving.server.loading import Loaded
from implicitce.serving.server.monitoring import Monitor
from implicitce.serving.server.rest_body import read_body

_MODEL = (
    r"(?i:/v1/models/(?P<name>[^/:]+)"
    r"(?:/versions/(?P<version>[0-9]{1,32})|/labels/(?P<label>[^/:]+))?)"
)
_ROUTES = {
    "GET": re.compile(_MODEL + "(?:/(?P<api>metadata))?"),
    "POST": re.compile(_MODEL + ":(?P<api>predict|classify|regress)"),
}
_HTTP_STATUS = {
    StatusCode.OK: 200,
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.ABORTED: 409,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.CANCELLED: 499,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}
_MAX_ERROR_LENGTH = 1024  # an error may quote the request
# Up to these sizes JSON is converted on the event loop, which is quicker than changing threads.
_SMALL_BODY_BYTES = 32_768
_SMALL_REPLY_VALUES = 2048

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


def rest_app(
    dispatcher: Dispatcher,
    monitor: Monitor,
    *,
    timeout: float,
    max_request_bytes: int,
    metrics_path: str | None,
) -> web.Application:
    api = _RestApi(dispatcher, monitor, timeout, max_request_bytes)
    # aiohttp would go on inflating a body that has been refused.
    app = web.Application(handler_args={"auto_decompress": False})
    if metrics_path:
        app.router.add_get(metrics_path, api.metrics)
    app.router.add_route("*", "/{version:[vV]1}/{path:(?s:.*)}", api.handle)
    app.on_cleanup.append(api.close)
    return app


class _RestApi:
    def __init__(
        self, dispatcher: Dispatcher, monitor: Monitor, timeout: float, max_bytes: int
    ) -> None:
        self._dispatcher, self._monitor = dispatcher, monitor
        self._timeout, self._max_bytes = timeout, max_bytes
        # One thread, so that only one large body at a time exists as Python objects.
        self._converter = ThreadPoolExecutor(1, "json")

    async def close(self, _: web.Application) -> None:
        self._converter.shutdown(wait=False, cancel_futures=True)

    async def metrics(self, _: web.Request) -> web.Response:
        page = await asyncio.to_thread(self._monitor.page)
        return web.Response(body=page, content_type="text/plain", charset="utf-8")

    async def handle(self, request: web.Request) -> web.Response:
        started, spec, api = time.perf_counter(), ModelSpec(), ""
        code = StatusCode.CANCELLED  # stands if the caller hangs up
        try:
            spec, api = _route(request)
            code, body = StatusCode.OK, await self._answer(request, spec, api)
        except RequestError as error:
            code, body = error.code, _error_body(str(error))
        except Exception:
            _log.exception("Failed to answer %s %s", request.method, request.rel_url.raw_path)
            code, body = StatusCode.INTERNAL, _error_body("internal error; see the server's log")
        finally:
            model = self._dispatcher.metric_label(spec.name)
            self._monitor.request(model, api, "REST", code, time.perf_counter() - started)
        status = _HTTP_STATUS.get(code, 500)
        return web.Response(body=body, status=status, content_type="application/json")

    async def _answer(self, request: web.Request, spec: ModelSpec, api: str) -> bytes:
        if api == "predict":
            return await self._predict(request, spec)
        if request.method == "POST":
            raise RequestError(StatusCode.UNIMPLEMENTED, f":{api} is not served; use :predict")
        if api == "status":
            return orjson.dumps(_as_json(self._dispatcher.status(spec)))
        reply, signatures = self._dispatcher.metadata(spec), SignatureDefMap()
        reply.metadata["signature_def"].Unpack(signatures)
        metadata = {"signature_def": _as_json(signatures)}
        return orjson.dumps({"model_spec": _as_json(reply.model_spec), "metadata": metadata})

    async def _predict(self, request: web.Request, spec: ModelSpec) -> bytes:
        deadline = time.monotonic() + self._timeout
        with self._dispatcher.admitted(0) as ticket:
            body = await read_body(request, ticket, self._max_bytes, self._timeout)
            loaded, small = self._dispatcher.resolve(spec), len(body) <= _SMALL_BODY_BYTES
            signature, by_row, inputs = await self._convert(small, _read, body, loaded)
            ticket.grow(max(sum([array.nbytes for array in inputs.values()]) - len(body), 0))
            del body  # only the arrays need wait in the queue
            left = deadline - time.monotonic()
            outputs = await self._dispatcher.predict(loaded, signature, inputs, timeout=left)
            small = sum(array.size for array in outputs.values()) <= _SMALL_REPLY_VALUES
            return await self._convert(small, write_outputs, outputs, by_row)

    async def _convert(self, small: bool, work: Callable[..., _Result], *given: Any) -> _Result:
        if small:
            return work(*given)
        return await asyncio.get_running_loop().run_in_executor(self._converter, work, *given)


def _route(request: web.Request) -> tuple[ModelSpec, str]:
    path, pattern = request.rel_url.raw_path, _ROUTES.get(request.method)
    match = pattern.fullmatch(path) if pattern else None
    if not match or not path.isascii() or int(match["version"] or 0) >= 2**63:
        raise invalid(f"no route for {request.method} {path!a}")
    spec = ModelSpec(name=unquote(match["name"]))
    if match["version"]:
        spec.version.value = int(match["version"])
    if match["label"]:
        spec.version_label = unquote(match["label"])
    return spec, match["api"] or "status"


def _read(body: bytes, loaded: Loaded) -> tuple[str, bool, dict[str, Array]]:
    request = parse_request(body)
    inputs = read_inputs(request, loaded.servable.signature(request.signature))
    return request.signature, request.by_row, inputs


def _as_json(message: Any) -> Any:
    return MessageToDict(
        message, including_default_value_fields=True, preserving_proto_field_name=True
    )


def _error_body(message: str) -> bytes:
    return orjson.dumps({"error": message[:_MAX_ERROR_LENGTH].encode(errors="replace").decode()})
