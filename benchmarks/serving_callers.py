"""Ask a server for users' top 10 over gRPC or REST: one request at a time, or many at once."""

import asyncio
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager as AsyncManager
from contextlib import AbstractContextManager as Manager
from contextlib import asynccontextmanager, closing, contextmanager
from http.client import HTTPConnection

import aiohttp
import grpc
import numpy as np
import orjson
from tensorflow import make_ndarray, make_tensor_proto
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from implicitce.interactions.arrays import Array
from implicitce.interactions.matrix import Interactions
from implicitce.serving.recall import RECALL_AT
from implicitce.serving.verify import request_columns

CLIENTS = 64
Call = Callable[[bytes], bytes]
AsyncCall = Callable[[bytes], Awaitable[bytes]]


class Caller(ABC):
    """Requests are encoded beforehand, and replies decoded off the clock."""

    def __init__(self, address: str, users: Interactions) -> None:
        self.address = address
        self._requests = [self._encode(request_columns(one, RECALL_AT)) for one in users.blocks(1)]

    @abstractmethod
    def _encode(self, columns: dict[str, Array]) -> bytes: ...

    @abstractmethod
    def _scores(self, reply: bytes) -> Array: ...

    @abstractmethod
    def _connect(self) -> Manager[Call]: ...

    @abstractmethod
    def _connect_many(self) -> AsyncManager[AsyncCall]: ...

    def one_at_a_time(self, users: Array, seconds: float) -> tuple[Array, Array]:
        """Each reply's scores and milliseconds; for as many of `users` as fit in `seconds`."""
        with self._connect() as predict:
            for request in self._requests[-3:]:
                predict(request)
            scores, times, end = [], [], time.perf_counter() + seconds
            for user in itertools.takewhile(lambda _: time.perf_counter() < end, users):
                started = time.perf_counter()
                reply = predict(self._requests[user])
                times.append(1000 * (time.perf_counter() - started))
                scores.append(self._scores(reply))
        return np.array(scores), np.array(times)

    async def under_load(self, seconds: float) -> float:
        """Requests a second, from `CLIENTS` callers who each wait for one answer at a time."""
        stream, done = itertools.cycle(self._requests), itertools.count()
        async with self._connect_many() as predict:
            started = time.perf_counter()

            async def client() -> None:
                while time.perf_counter() < started + seconds:
                    await predict(next(stream))
                    next(done)

            await asyncio.gather(*(client() for _ in range(CLIENTS)))
            return next(done) / (time.perf_counter() - started)


class GrpcCaller(Caller):
    _PREDICT = "/tensorflow.serving.PredictionService/Predict"
    _OPTIONS = (("grpc.enable_http_proxy", 0),)

    def _encode(self, columns: dict[str, Array]) -> bytes:
        request = PredictRequest(model_spec={"name": "default", "signature_name": "recommend"})
        for name, value in columns.items():
            request.inputs[name].CopyFrom(make_tensor_proto(value))
        return request.SerializeToString()

    def _scores(self, reply: bytes) -> Array:
        return make_ndarray(PredictResponse.FromString(reply).outputs["scores"])[0]

    @contextmanager
    def _connect(self) -> Iterator[Call]:
        with grpc.insecure_channel(self.address, self._OPTIONS) as channel:
            yield channel.unary_unary(self._PREDICT)

    @asynccontextmanager
    async def _connect_many(self) -> AsyncIterator[AsyncCall]:
        async with grpc.aio.insecure_channel(self.address, self._OPTIONS) as channel:
            yield channel.unary_unary(self._PREDICT)


class RestCaller(Caller):
    _PREDICT = "/v1/models/default:predict"

    def _encode(self, columns: dict[str, Array]) -> bytes:
        inputs = {name: value.tolist() for name, value in columns.items()}
        return orjson.dumps({"signature_name": "recommend", "inputs": inputs}, bytes.decode)

    def _scores(self, reply: bytes) -> Array:
        return np.array(orjson.loads(reply)["outputs"]["scores"][0], np.float32)

    @contextmanager
    def _connect(self) -> Iterator[Call]:
        with closing(HTTPConnection(self.address)) as connection:

            def predict(request: bytes) -> bytes:
                connection.request("POST", self._PREDICT, request)
                return connection.getresponse().read()

            yield predict

    @asynccontextmanager
    async def _connect_many(self) -> AsyncIterator[AsyncCall]:
        async with aiohttp.ClientSession(
            f"http://{self.address}", raise_for_status=True
        ) as session:

            async def predict(request: bytes) -> bytes:
                async with session.post(self._PREDICT, data=request) as reply:
                    return await reply.read()

            yield predict
