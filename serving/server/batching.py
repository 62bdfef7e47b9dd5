"""TF Serving's batching, for a model of which nothing is known."""

import math
from collections.abc import Sequence

from grpc import StatusCode

from implicitce.interactions.arrays import Array
from implicitce.serving.errors import RequestError, invalid
from implicitce.serving.servable import Servable
from implicitce.serving.server.config_files import BatchingParameters
from implicitce.serving.server.jobs import RUN_BYTES, Job, Runner, Tensors
from implicitce.serving.server.padding import join, joined_shape


class BatchingRunner(Runner):
    uses_batch_threads = True
    has_queue_limit = True

    def __init__(self, servable: Servable, parameters: BatchingParameters) -> None:
        super().__init__(servable)
        self._parameters = parameters

    def plan(self, signature: str, feeds: Tensors, outputs: tuple[str, ...]) -> Job:
        sizes = {array.shape[:1] for array in feeds.values()}
        if len(sizes) != 1 or () in sizes:
            raise invalid("with batching, inputs need one first dimension, and none may be scalar")
        (rows,), most = sizes.pop(), self._parameters.max_batch_size
        if rows > most:
            raise invalid(f"the request has {rows} rows, and max_batch_size is {most}")
        # Requests that could not be joined are kept apart, where TF Serving would fail them.
        pads = self._parameters.pad_variable_length_inputs
        shapes = [
            array.ndim if pads and array.size else array.shape[1:] for array in feeds.values()
        ]
        lane = (self, signature, outputs, *shapes) if rows else None
        row_bytes = sum(array.nbytes for array in feeds.values()) // max(rows, 1)
        return Job(signature, feeds, outputs, lane, rows, row_bytes)

    def run(self, jobs: Sequence[Job]) -> list[Tensors]:
        first, rows = jobs[0], sum(job.rows for job in jobs)
        allowed = self._parameters.allowed_batch_sizes if rows else ()
        size = next((size for size in allowed if size >= rows), rows)
        feeds = {
            name: _merge([job.feeds[name] for job in jobs], size - rows) for name in first.feeds
        }
        outputs = self.servable.call(first.signature, feeds, first.outputs)
        for name, array in outputs.items():
            if array.shape[:1] != (size,):
                message = f"with batching, output {name!r} must have a row for each input row"
                raise RequestError(StatusCode.FAILED_PRECONDITION, message)
        replies, start = [], 0
        for job in jobs:
            replies.append(
                {name: array[start : start + job.rows] for name, array in outputs.items()}
            )
            start += job.rows
        return replies


def _merge(arrays: list[Array], filler_rows: int) -> Array:
    arrays += [arrays[-1][:1]] * filler_rows
    if len(arrays) > 1 and math.prod(joined_shape(arrays)) * arrays[0].itemsize > RUN_BYTES:
        raise invalid("the request is too large to be padded to a batch")
    return join(arrays)
