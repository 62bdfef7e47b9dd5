"""Running implicitce's own exports, whose rows are independent and whose costs are known."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow.parquet
from grpc import StatusCode

from implicitce.interactions.arrays import Array
from implicitce.serving.errors import RequestError, invalid
from implicitce.serving.servable import Servable
from implicitce.serving.server.export_requests import count_rows, inspect
from implicitce.serving.server.jobs import RUN_BYTES, Job, Runner, Tensors
from implicitce.serving.server.monitoring import Monitor
from implicitce.serving.server.padding import join
from implicitce.serving.server.settings import ServerSettings

_RANKING = {"recommend", "serving_default", "similar_items"}
_RESULTS = {"item_ids", "scores", "contributions"}  # the outputs whose width follows the request
_USUAL_WIDTH = 1000  # the graph works on about this many vectors a row, however little is asked
_USUAL_ROWS = 32
_MAX_ROWS = 100_000


class ExportRunner(Runner):
    """Refuses what is past the limits, and gives each caller the reply it would have had alone."""

    uses_batch_threads = True

    def __init__(
        self,
        servable: Servable,
        weights_folder: Path,
        name: str,
        settings: ServerSettings,
        monitor: Monitor,
    ) -> None:
        super().__init__(servable)
        self._name, self._monitor = name, monitor
        self._batches = settings.enable_batching is not False
        self._max_reply_values = settings.max_reply_values
        self._items = pyarrow.parquet.read_metadata(weights_folder / "items.parquet").num_rows
        self._dimensions = servable.signature("embed").outputs["embedding"].tensor_shape.dim[1].size
        # How many values a row of each signature's reply holds, besides its results.
        self._fixed_values = {
            key: sum(
                max(tensor.tensor_shape.dim[-1].size, 1)
                for output, tensor in signature.outputs.items()
                if output not in _RESULTS and len(tensor.tensor_shape.dim) == 2
            )
            for key, signature in servable.signatures.items()
        }

    def plan(self, signature: str, feeds: Tensors, outputs: tuple[str, ...]) -> Job:
        if (rows := count_rows(feeds)) > _MAX_ROWS:
            raise invalid(f"the request has {rows} rows, and the limit is {_MAX_ROWS}")
        demand = inspect(feeds, rows)
        vectors = max(demand.history, demand.k, demand.allow, demand.exclude, _USUAL_WIDTH)
        row_bytes, width = 4 * self._dimensions * vectors, 0
        if signature in _RANKING:
            width = max(min(demand.k, self._items), 1)
            row_bytes += 0 if self.servable.uses_scann else 16 * self._items
        elif signature == "explain":
            width = demand.history
        if (values := rows * (width + self._fixed_values[signature])) > self._max_reply_values:
            raise invalid(
                f"the reply would hold {values} values, and the limit is {self._max_reply_values}; "
                "send fewer rows at a time"
            )
        # Large requests have lanes of their own, or small ones would be padded and kept waiting.
        shares = self._batches and rows and demand.is_plain
        lane = (self, signature, vectors > _USUAL_WIDTH, rows > _USUAL_ROWS) if shares else None
        return Job(signature, feeds, outputs, lane, rows, row_bytes, width, demand.ids)

    def run(self, jobs: Sequence[Job]) -> list[Tensors]:
        first = jobs[0]
        if len(jobs) == 1:
            outputs = self._run_in_slices(first)
            replies = [{name: outputs[name] for name in first.outputs}]
        else:
            feeds = {
                # A weight that a row lacks is 1; one that pads it has no id, and is ignored.
                name: join([job.feeds[name] for job in jobs], 1 if name == "weights" else b"")
                for name in first.feeds
            }
            outputs = self.servable.call(first.signature, feeds)
            replies = _split(outputs, jobs)
        if first.signature != "similar_items":  # whose rows are items, not users
            known, ids = outputs["known_items"].tolist(), sum(job.ids for job in jobs)
            unknown = max(ids - sum(known), 0)
            self._monitor.users(self._name, len(known), known.count(0), ids, unknown)
        return replies

    def _run_in_slices(self, job: Job) -> Tensors:
        step = max(RUN_BYTES // job.row_bytes, 1)
        if job.rows <= step:
            return self.servable.call(job.signature, job.feeds)
        parts = []
        for start in range(0, job.rows, step):
            if job.abandoned:
                raise RequestError(StatusCode.CANCELLED, "the caller has gone")
            feeds = {name: array[start : start + step] for name, array in job.feeds.items()}
            parts.append(self.servable.call(job.signature, feeds))
        return {
            name: join([part[name] for part in parts], _blank(array))
            for name, array in parts[0].items()
        }


def _split(outputs: Tensors, jobs: Sequence[Job]) -> list[Tensors]:
    replies, start = [], 0
    for job in jobs:
        rows, width = slice(start, start + job.rows), job.width
        if job.signature == "explain":
            width = max(int(outputs["count"][rows].max()), 1)
        replies.append(
            {
                name: outputs[name][rows, :width] if name in _RESULTS else outputs[name][rows]
                for name in job.outputs
            }
        )
        start = rows.stop
    return replies


def _blank(array: Array) -> bytes | int:
    return b"" if array.dtype == np.object_ else 0
