"""TF Serving's `PredictionService` and `ModelService`, over gRPC."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

import grpc
from google.protobuf.message import DecodeError
from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_management_pb2 import ReloadConfigRequest, ReloadConfigResponse
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from implicitce.serving.errors import RequestError, invalid
from implicitce.serving.server.admission import Uploads
from implicitce.serving.server.dispatch import Dispatcher
from implicitce.serving.server.manager import Manager
from implicitce.serving.server.model_config import parse_models
from implicitce.serving.server.monitoring import Monitor
from implicitce.serving.server.settings import ServerSettings
from implicitce.serving.tensors import decode_inputs, encode

PREDICTION_SERVICE = "tensorflow.serving.PredictionService"
MODEL_SERVICE = "tensorflow.serving.ModelService"

_MAX_ERROR_BYTES = 1024  # an error travels in a header, and clients drop long ones
_CLOCK_SKEW_SECONDS = 0.05

_Context: TypeAlias = grpc.aio.ServicerContext


class Services:
    """Classify, Regress and MultiInference have no handler, so gRPC answers UNIMPLEMENTED."""

    def __init__(
        self, dispatcher: Dispatcher, manager: Manager, monitor: Monitor, settings: ServerSettings
    ) -> None:
        self._dispatcher, self._manager, self._monitor = dispatcher, manager, monitor
        self._settings = settings
        self._uploads = Uploads(settings.byte_budget // settings.max_request_bytes)

    def handlers(self) -> list[grpc.GenericRpcHandler]:
        # On the wire a stream of one message is a unary call. gRPC would read a unary call's
        # message before any handler could refuse it.
        handler = grpc.stream_unary_rpc_method_handler
        prediction = {
            "Predict": handler(self._predict),
            "GetModelMetadata": handler(self._method(GetModelMetadataRequest, self._metadata)),
        }
        models = {
            "GetModelStatus": handler(self._method(GetModelStatusRequest, self._status)),
            "HandleReloadConfigRequest": handler(self._method(ReloadConfigRequest, self._reload)),
        }
        return [
            grpc.method_handlers_generic_handler(PREDICTION_SERVICE, prediction),
            grpc.method_handlers_generic_handler(MODEL_SERVICE, models),
        ]

    async def _predict(self, _: object, context: _Context) -> bytes:
        started, dispatcher, name = time.perf_counter(), self._dispatcher, ""
        code = StatusCode.INTERNAL
        try:
            with dispatcher.admitted(0) as ticket:
                message = await self._uploads.read(context)
                ticket.grow(size := len(message))
                request = _parse(PredictRequest, message)
                spec = request.model_spec
                name, signature = spec.name, spec.signature_name or "serving_default"
                loaded = dispatcher.resolve(spec)
                tensors = loaded.servable.signature(signature).outputs
                inputs = decode_inputs(request.inputs, self._settings.max_request_bytes)
                ticket.grow(max(sum([array.nbytes for array in inputs.values()]) - size, 0))
                wanted = request.output_filter[:]
                del message, request, spec  # only the arrays need wait in the queue
                outputs = await dispatcher.predict(
                    loaded, signature, inputs, wanted, context.time_remaining()
                )
                reply = PredictResponse()
                spec, protos = reply.model_spec, reply.outputs
                spec.name, spec.signature_name, spec.version.value = name, signature, loaded.version
                as_content = self._settings.enable_serialization_as_tensor_content
                for key, array in outputs.items():
                    encode(array, tensors[key].dtype, protos[key], as_content)
                serialized: bytes = reply.SerializeToString()
                code = StatusCode.OK
                return serialized
        except RequestError as error:
            code = error.code
            return _refuse(context, error)
        except asyncio.CancelledError:
            left = context.time_remaining()  # a caller's clock runs out a little before ours
            is_late = left is not None and left < _CLOCK_SKEW_SECONDS
            code = StatusCode.DEADLINE_EXCEEDED if is_late else StatusCode.CANCELLED
            raise
        finally:
            seconds = time.perf_counter() - started
            self._monitor.request(dispatcher.metric_label(name), "Predict", "GRPC", code, seconds)

    def _method(
        self, request_type: Any, answer: Callable[[Any], Awaitable[Any]]
    ) -> Callable[[object, _Context], Awaitable[bytes]]:
        async def method(_: object, context: _Context) -> bytes:
            try:
                request = _parse(request_type, await self._uploads.read(context))
                return bytes((await answer(request)).SerializeToString())
            except RequestError as error:
                return _refuse(context, error)

        return method

    async def _metadata(self, request: GetModelMetadataRequest) -> Any:
        if set(request.metadata_field) != {"signature_def"}:
            raise invalid('metadata_field must be "signature_def"')
        return self._dispatcher.metadata(request.model_spec)

    async def _status(self, request: GetModelStatusRequest) -> Any:
        if not request.HasField("model_spec"):
            raise invalid("model_spec is missing")
        return self._dispatcher.status(request.model_spec)

    async def _reload(self, request: ReloadConfigRequest) -> Any:
        if not self._settings.enable_reload_config_request:
            message = "the server was started without --enable_reload_config_request"
            raise RequestError(StatusCode.PERMISSION_DENIED, message)
        with self._dispatcher.admitted(request.ByteSize()):
            await asyncio.wrap_future(self._manager.reload(parse_models(request.config)))
        return ReloadConfigResponse(status={"error_code": "OK"})


def _parse(message_type: Any, message: bytes) -> Any:
    try:
        return message_type.FromString(message)
    except DecodeError:
        raise invalid(f"the message is not a {message_type.DESCRIPTOR.name}") from None


def _refuse(context: _Context, error: RequestError) -> bytes:
    """`context.abort` would raise, and its traceback would keep the request in a cycle."""
    details = str(error).encode(errors="replace")
    suffix = "...TRUNCATED" if len(details) > _MAX_ERROR_BYTES else ""
    context.set_code(error.code)
    context.set_details(details[:_MAX_ERROR_BYTES].decode(errors="ignore") + suffix)
    return b""
