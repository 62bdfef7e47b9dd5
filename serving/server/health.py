"""gRPC's standard health service, answered from the server's state at that moment."""

import asyncio
from collections.abc import AsyncIterator

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthServicer

from implicitce.serving.server.dispatch import Dispatcher
from implicitce.serving.server.services import MODEL_SERVICE, PREDICTION_SERVICE

HEALTH_SERVICE = "grpc.health.v1.Health"

# TF Serving answers to the short names.
_NAMES = {"", PREDICTION_SERVICE, MODEL_SERVICE, "PredictionService", "ModelService"}
_WATCH_SECONDS = 0.1


class Health(HealthServicer):
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    async def Check(
        self, request: HealthCheckRequest, context: grpc.aio.ServicerContext
    ) -> HealthCheckResponse:
        if request.service not in _NAMES:
            await context.abort(grpc.StatusCode.NOT_FOUND, "unknown service")
        return HealthCheckResponse(status=self._status(request.service))

    async def Watch(
        self, request: HealthCheckRequest, context: grpc.aio.ServicerContext
    ) -> AsyncIterator[HealthCheckResponse]:
        sent = None
        while True:
            is_last = self._dispatcher.is_draining  # an open stream would hold up the shutdown
            if (status := self._status(request.service)) != sent:
                yield HealthCheckResponse(status=(sent := status))
            if is_last:
                return
            await asyncio.sleep(_WATCH_SECONDS)

    def _status(self, service: str) -> str:
        if service not in _NAMES:
            return "SERVICE_UNKNOWN"
        return "SERVING" if self._dispatcher.is_serving else "NOT_SERVING"
