"""Run our own Beam jobs. Workers and driver see the same paths, and meet in a scratch folder."""

import importlib.util
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.feather
from scipy import sparse

from implicitce.components.beam_settings import DASK, DIRECT, BeamSettings
from implicitce.components.files import replacing, write_whole
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions


def check_runner(settings: BeamSettings) -> None:
    """Beam would drop a mistyped flag, and end the process on a bad value."""
    if settings.runner == DASK:
        if not importlib.util.find_spec("distributed"):
            raise InputError(f"{DASK} needs Dask: pip install 'implicitce[dask]'")
        importlib.import_module("apache_beam.runners.dask.dask_runner")  # declares its flags
    if settings.flags:
        from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

        class Parser(_BeamArgumentParser):
            def error(self, message: str) -> NoReturn:
                raise InputError(f"Beam's flags: {message}")

        parser = Parser(add_help=False)
        for options in {str(one): one for one in PipelineOptions.__subclasses__()}.values():
            options._add_argparse_args(parser)
        unknown = parser.parse_known_args(settings.flags)[1]
        if unknown and settings.runner in (DIRECT, DASK):  # others declare more when they start
            raise InputError(f"Beam has no flag {unknown[0]}")


def make_pipeline(arguments: Sequence[str]) -> Any:
    from apache_beam.pipeline import Pipeline

    return Pipeline(argv=list(arguments))


def run_tasks(
    settings: BeamSettings,
    count: int,
    work: Callable[[int], Any],
    merge: Callable[[Any], None] | None = None,
) -> None:
    """Call `work` with each number below `count`.

    With `merge`, `work` yields (key, value), and `merge` gets each key with all its values.
    """
    import apache_beam as beam

    def job(pipeline: Any) -> None:
        tasks = pipeline | beam.Create(range(count))
        if merge:
            tasks | "Work" >> beam.FlatMap(work) | beam.GroupByKey() | "Merge" >> beam.Map(merge)
        else:
            tasks | "Work" >> beam.Map(work)

    if settings.runner == DASK:
        from implicitce.components.dask_runner import run_on_dask

        run_on_dask(job, settings.flags)
    else:
        with make_pipeline(settings.arguments) as pipeline:
            job(pipeline)


@dataclass(frozen=True)
class Scratch:
    """Each file appears whole, so a task may be retried, or run twice at once."""

    folder: Path

    @classmethod
    @contextmanager
    def within(cls, parent: Path) -> Iterator["Scratch"]:
        # A temporary folder would be private, and workers may run as another user.
        folder = parent.absolute() / f".beam-{uuid.uuid4().hex[:8]}"
        folder.mkdir(parents=True)
        try:
            yield cls(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def write(self, name: str, table: pa.Table) -> None:
        with replacing(self.folder / name) as partial:
            pyarrow.feather.write_feather(table, str(partial))

    def read(self, name: str) -> pa.Table:
        return pyarrow.feather.read_table(str(self.folder / name), memory_map=False)

    def write_matrix(self, name: str, matrix: Interactions) -> None:
        """Unlike rows of pairs, this keeps the users who have no weight."""
        weights = matrix.weights
        ids = [pa.array(each, pa.large_string()) for each in (matrix.users, matrix.items)]
        parts = [*ids, *map(pa.array, (weights.data, weights.indices, weights.indptr))]
        lists = [pa.LargeListArray.from_arrays([0, len(part)], part) for part in parts]
        self.write(name, pa.table(lists, ["users", "items", "data", "indices", "indptr"]))

    def read_matrix(self, name: str) -> Interactions:
        users, items, *parts = (
            np.array(column[0].values.to_numpy(zero_copy_only=False)) for column in self.read(name)
        )
        return Interactions(users, items, sparse.csr_matrix(tuple(parts), (len(users), len(items))))

    @contextmanager
    def noting_refusal(self, task: int) -> Iterator[None]:
        """A runner would retry bad input, and then report it as a crash."""
        try:
            yield
        except InputError as error:
            write_whole(self.folder / f"refusal-{task:09}", str(error).encode(errors="replace"))

    def raise_refusal(self) -> None:
        """The first, which is the one that a single process would have met."""
        if refusals := sorted(self.folder.glob("refusal-*")):
            raise InputError(refusals[0].read_text("utf-8"))
