"""The folder in which a Beam job's driver and workers meet. All see it under the same path."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
from scipy import sparse

from implicitce.components.files import replacing, write_whole
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions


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
