"""TF Serving's `Predict` over gRPC."""

import math
import struct
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import grpc

from .errors import ServingError
from .messages import PredictRequest, PredictResponse
from .retries import Deadline
from .transport import Model, Reply, Tensor, Tls

_FLOAT, _INT32, _STRING, _INT64 = 1, 3, 7, 9  # TensorFlow's DataType
_DTYPES = {"text": _STRING, "bytes": _STRING, "float32": _FLOAT, "int32": _INT32}
_FIELDS = {_FLOAT: "float_val", _INT32: "int_val", _STRING: "string_val", _INT64: "int64_val"}
_FORMATS = {_FLOAT: "f", _INT32: "i", _INT64: "q"}
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", -1),
    # By default a channel shuns a server for up to two minutes after an outage.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class GrpcTransport:
    def __init__(self, address: str, model: Model, tls: Tls | None) -> None:
        self._model = model
        if tls:
            files = (tls.ca, tls.key, tls.certificate)
            pems = [Path(file).read_bytes() if file else None for file in files]
            credentials = grpc.ssl_channel_credentials(*pems)
            self._channel = grpc.secure_channel(address, credentials, _OPTIONS)
        else:
            self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._predict = self._channel.unary_unary(
            "/tensorflow.serving.PredictionService/Predict",
            request_serializer=PredictRequest.SerializeToString,
            response_deserializer=PredictResponse.FromString,
        )

    def predict(self, signature: str, inputs: Mapping[str, Tensor], deadline: Deadline) -> Reply:
        # No `output_filter`: TF Serving keeps its batch queues for whole signatures.
        request = PredictRequest()
        spec = request.model_spec
        spec.name, spec.signature_name = self._model.name, signature
        spec.version_label = self._model.label or ""
        if self._model.version is not None:
            spec.version.value = self._model.version
        for name, tensor in inputs.items():
            _write(tensor, request.inputs.add(key=name).value)
        seconds = deadline.left()
        failure = None
        try:
            response = self._predict(request, timeout=seconds)
        except grpc.RpcError as error:
            failure = ServingError(error.code(), error.details() or "")
        if failure:  # raised out here, since Dask pickles an error's context and gRPC's has a lock
            raise failure
        spec = response.model_spec
        outputs = {output.key: _read(output.value) for output in response.outputs}
        return Reply(outputs, spec.version.value if spec.HasField("version") else None)

    def close(self) -> None:
        self._channel.close()


def _write(tensor: Tensor, proto: Any) -> None:
    values = tensor.rows
    proto.dtype = _DTYPES[tensor.kind]
    proto.tensor_shape.dim.add(size=len(values))
    if isinstance(values[0], list):
        proto.tensor_shape.dim.add(size=len(values[0]))
        values = list(chain.from_iterable(values))
    if tensor.kind == "text":
        values = [value.encode() for value in values]
    getattr(proto, _FIELDS[proto.dtype]).extend(values)


def _read(proto: Any) -> list[Any]:
    shape = [dim.size for dim in proto.tensor_shape.dim]
    size, content = math.prod(shape), proto.tensor_content
    values: list[Any]
    try:
        if not content:
            values = list(getattr(proto, _FIELDS[proto.dtype]))
        elif proto.dtype == _STRING:
            values = list(_unpack_strings(content, size))
        else:
            values = list(struct.unpack(f"<{size}{_FORMATS[proto.dtype]}", content))
        if proto.dtype == _STRING:
            values = [value.decode() for value in values]
        if len(values) != size:
            raise ValueError(f"{len(values)} values for shape {shape}")
    except (LookupError, ValueError, struct.error) as error:
        raise ServingError(grpc.StatusCode.INTERNAL, f"unreadable output: {error!r}") from None
    if len(shape) < 2:
        return values
    width = math.prod(shape[1:])
    return [values[row * width : (row + 1) * width] for row in range(shape[0])]


def _unpack_strings(content: bytes, count: int) -> Iterator[bytes]:
    """As `tensor_content`, strings are all their lengths as varints, then all their bytes."""
    lengths, position = [], 0
    for _ in range(count):
        length, shift, more = 0, 0, True
        while more:
            length |= (content[position] & 0x7F) << shift
            more = content[position] > 0x7F
            position, shift = position + 1, shift + 7
        lengths.append(length)
    for length in lengths:
        yield content[position : position + length]
        position += length
