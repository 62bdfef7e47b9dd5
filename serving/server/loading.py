"""Loading a version, warming it up, and giving its memory back."""

import ctypes
import gc
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from grpc import StatusCode
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from implicitce.interactions.errors import InputError
from implicitce.models.store import WEIGHTS_FOLDER
from implicitce.serving.errors import RequestError
from implicitce.serving.servable import WARMUP_FILE, Servable
from implicitce.serving.server.batching import BatchingRunner
from implicitce.serving.server.config_files import BatchingParameters
from implicitce.serving.server.exports import ExportRunner
from implicitce.serving.server.jobs import Runner
from implicitce.serving.server.monitoring import Monitor
from implicitce.serving.server.settings import ServerSettings
from implicitce.serving.tensors import decode_inputs

_MAX_WARMUP_RECORDS = 1000


@dataclass(frozen=True, eq=False)
class Loaded:
    """A version that can answer. Its session stays open for as long as anyone holds this."""

    name: str
    version: int
    servable: Servable
    runner: Runner


@dataclass(frozen=True)
class Loader:
    settings: ServerSettings
    batching: BatchingParameters
    monitor: Monitor

    def load(self, name: str, folder: Path) -> Loaded:
        """Raises `InputError` for a version that cannot serve."""
        servable = Servable(folder, self.settings.saved_model_tags.split(","))
        try:
            servable.compile_all()
            runner = self._runner(name, folder, servable)
            if self.settings.enable_model_warmup and (folder / WARMUP_FILE).exists():
                self._warm_up(servable, folder)
        except Exception as error:  # a damaged file can fail in any library
            servable.close()
            raise InputError(f"{folder}: cannot load the version: {error}") from error
        return Loaded(name, int(folder.name), servable, runner)

    def _runner(self, name: str, folder: Path, servable: Servable) -> Runner:
        if (weights := folder / WEIGHTS_FOLDER).is_dir():
            return ExportRunner(servable, weights, name, self.settings, self.monitor)
        if self.settings.enable_batching:
            return BatchingRunner(servable, self.batching)
        return Runner(servable)

    def _warm_up(self, servable: Servable, folder: Path) -> None:
        started, code = time.perf_counter(), StatusCode.OK
        try:
            for log in _read_warmup(folder / WARMUP_FILE):
                if log.HasField("predict_log"):  # the other methods are never served
                    request = log.predict_log.request
                    signature = request.model_spec.signature_name or "serving_default"
                    servable.run(signature, decode_inputs(request.inputs), request.output_filter)
        except RequestError as error:
            code = error.code
            raise InputError(f"warm-up failed: {error}") from error
        finally:
            self.monitor.warmup(folder, code, time.perf_counter() - started)


def release_memory() -> None:
    """A closed version leaves a graph full of cycles."""
    gc.collect()
    trim_heap()


def trim_heap() -> None:
    """Hand back the free pages that glibc would keep."""
    with suppress(AttributeError):  # another C library
        ctypes.CDLL(None).malloc_trim(0)


def _read_warmup(path: Path) -> list[PredictionLog]:
    try:
        reader = tf.data.TFRecordDataset([str(path)]).as_numpy_iterator()
        logs = [PredictionLog.FromString(r) for r in islice(reader, _MAX_WARMUP_RECORDS + 1)]
    except (tf.errors.OpError, DecodeError) as error:
        raise RequestError(StatusCode.DATA_LOSS, f"{path.name} is corrupt") from error
    if len(logs) > _MAX_WARMUP_RECORDS:
        message = f"{path.name} has more than {_MAX_WARMUP_RECORDS} records"
        raise RequestError(StatusCode.INVALID_ARGUMENT, message)
    if not all(log.WhichOneof("log_type") for log in logs):
        raise RequestError(StatusCode.UNIMPLEMENTED, f"{path.name} has a record with no request")
    return logs
