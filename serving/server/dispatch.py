"""What gRPC and REST both do with a request, once it is out of its wire format."""

import asyncio
from collections.abc import Mapping, Sequence

from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataResponse, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse
from tensorflow_serving.apis.model_pb2 import ModelSpec

from implicitce.interactions.arrays import Array
from implicitce.serving.errors import RequestError, invalid
from implicitce.serving.server.admission import Admission, Ticket
from implicitce.serving.server.loading import Loaded
from implicitce.serving.server.manager import Manager
from implicitce.serving.server.monitoring import UNKNOWN_MODEL
from implicitce.serving.server.scheduler import Scheduler

_MANY_ROWS = 64  # checking more than these would hold up the event loop


class Dispatcher:
    """Its methods belong to the event loop, and refuse with a `RequestError`."""

    def __init__(
        self, manager: Manager, admission: Admission, batched: Scheduler, unbatched: Scheduler
    ) -> None:
        self._manager, self._admission = manager, admission
        self._batched, self._unbatched = batched, unbatched

    @property
    def is_serving(self) -> bool:
        models = self._manager.models.values()
        return not self.is_draining and any(model.loaded for model in models)

    @property
    def is_draining(self) -> bool:
        return self._admission.is_draining

    def admitted(self, size: int) -> Ticket:
        """A context that counts a request of `size` bytes as in flight, if there is room."""
        return Ticket(self._admission, size)

    def metric_label(self, name: str) -> str:
        """Metrics keep every label for good, so callers must not be able to make them up."""
        return name if name in self._manager.seen else UNKNOWN_MODEL

    def resolve(self, spec: ModelSpec) -> Loaded:
        """The version that a request means. It stays usable for as long as it is held."""
        if not (name := spec.name):
            raise invalid("model_spec.name is missing")
        model, choice = self._manager.models.get(name), spec.WhichOneof("version_choice")
        if choice == "version_label":
            version = model.config.labels.get(spec.version_label) if model else None
            if version is None:
                raise invalid(f"unknown version label {spec.version_label!r}")
        else:
            version = spec.version.value if choice else None
        if model is None:
            raise RequestError(StatusCode.NOT_FOUND, f"no model named {name!r}")
        if loaded := model.newest if version is None else model.loaded.get(version):
            return loaded
        if self._manager.models.get(name) is not model:  # a reload has just replaced it
            return self.resolve(spec)
        which = "no version" if version is None else f"version {version}"
        state = "is loaded" if version is None else "is not loaded"
        raise RequestError(StatusCode.NOT_FOUND, f"{which} of {name!r} {state}")

    async def predict(
        self,
        loaded: Loaded,
        signature: str,
        inputs: Mapping[str, Array],
        outputs: Sequence[str] = (),
        timeout: float | None = None,
    ) -> dict[str, Array]:
        """The named outputs, or all. A request whose `timeout` passes in the queue is not run."""
        runner, servable = loaded.runner, loaded.servable
        feeds, fetches = servable.feeds(signature, inputs), servable.fetches(signature, outputs)
        if any(array.ndim and len(array) > _MANY_ROWS for array in feeds.values()):
            job = await asyncio.to_thread(runner.plan, signature, feeds, fetches)
        else:
            job = runner.plan(signature, feeds, fetches)
        scheduler = self._batched if runner.uses_batch_threads else self._unbatched
        return await scheduler.run(loaded, job, timeout)

    def status(self, spec: ModelSpec) -> GetModelStatusResponse:
        """Every version that was ever seen, or the one asked for. A label is ignored."""
        model = self._manager.models.get(spec.name) or self._manager.seen.get(spec.name)
        if not (statuses := model.statuses.copy() if model else {}):
            raise RequestError(StatusCode.NOT_FOUND, f"no version of {spec.name!r} is known")
        if spec.HasField("version"):
            if (version := spec.version.value) not in statuses:
                message = f"version {version} of {spec.name!r} is not known"
                raise RequestError(StatusCode.NOT_FOUND, message)
            statuses = {version: statuses[version]}
        reply = GetModelStatusResponse()
        for version, (state, error) in sorted(statuses.items(), reverse=True):
            status = {"error_code": "UNKNOWN" if error else "OK", "error_message": error}
            reply.model_version_status.add(version=version, state=state, status=status)
        return reply

    def metadata(self, spec: ModelSpec) -> GetModelMetadataResponse:
        loaded = self.resolve(spec)
        reply = GetModelMetadataResponse(model_spec={"name": loaded.name})
        reply.model_spec.version.value = loaded.version
        signatures = SignatureDefMap(signature_def=loaded.servable.signatures)
        reply.metadata["signature_def"].Pack(signatures)
        return reply
