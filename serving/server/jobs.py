"""A request on its way through a model, and the ways of running several at once."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from implicitce.interactions.arrays import Array
from implicitce.serving.servable import Servable

RUN_BYTES = 200 * 2**20  # the memory that one run of a graph may need

Tensors = dict[str, Array]


@dataclass(slots=True)
class Job:
    signature: str
    feeds: Tensors
    outputs: tuple[str, ...]
    lane: Hashable | None = None  # jobs of one lane may share a batch
    rows: int = 1
    row_bytes: int = 0  # the memory that each row of its batch will need, at least
    width: int = 0  # of an export's results, were the job run alone
    ids: int = 0  # in the histories that it sends to an export
    abandoned: bool = False  # its caller has stopped waiting


class Runner:
    """Runs each request alone and as it came. Subclasses batch."""

    uses_batch_threads = False
    has_queue_limit = False

    def __init__(self, servable: Servable) -> None:
        self.servable = servable

    def plan(self, signature: str, feeds: Tensors, outputs: tuple[str, ...]) -> Job:
        """Check a request, and say how it may be batched. Raises `RequestError`."""
        return Job(signature, feeds, outputs)

    def run(self, jobs: Sequence[Job]) -> list[Tensors]:
        """Each job's outputs. Several jobs are all of one lane."""
        return [self.servable.call(job.signature, job.feeds, job.outputs) for job in jobs]
