"""TF Serving's `PredictionService`, over gRPC."""

import grpc
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceServicer

from implicitce.serving.errors import RequestError
from implicitce.serving.registry import Registry
from implicitce.serving.tensors import decode, encode

_MAX_ERROR_BYTES = 1024  # an error travels in a header, and clients drop long ones


class PredictionService(PredictionServiceServicer):
    """Answers Predict; the service's other methods are UNIMPLEMENTED."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def Predict(self, request: PredictRequest, context: grpc.ServicerContext) -> PredictResponse:
        try:
            return self._predict(request)
        except RequestError as error:
            return context.abort(error.code, _shorten(str(error)))

    def _predict(self, request: PredictRequest) -> PredictResponse:
        version, servable = self._registry.resolve(request.model_spec)
        name = request.model_spec.signature_name or "serving_default"
        signature = servable.signature(name)
        inputs = {}
        for key, proto in request.inputs.items():
            try:
                inputs[key] = decode(proto)
            except ValueError as error:
                message = f"input {key!r} is not a valid tensor: {error}"
                raise RequestError(grpc.StatusCode.INVALID_ARGUMENT, message) from error

        response = PredictResponse()
        response.model_spec.name = request.model_spec.name
        response.model_spec.version.value = version
        response.model_spec.signature_name = name
        for key, array in servable.run(name, inputs, request.output_filter).items():
            encode(array, signature.outputs[key].dtype, response.outputs[key])
        return response


def _shorten(message: str) -> str:
    encoded = message.encode()
    if len(encoded) <= _MAX_ERROR_BYTES:
        return message
    return encoded[:_MAX_ERROR_BYTES].decode(errors="ignore") + "...TRUNCATED"
