"""Users' embeddings or best items, from one process or from Beam's workers.

Both cut the users into the same parts, as a float's last digits can depend on a block's other rows.
"""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from implicitce.components.beam_jobs import run_tasks
from implicitce.components.beam_settings import BeamSettings
from implicitce.components.files import replacing
from implicitce.components.scratch import Scratch
from implicitce.interactions.lists import read_pairs
from implicitce.interactions.matrix import Interactions
from implicitce.models.progress import report
from implicitce.serving.bulk import BLOCK_USERS, IndexedRecommender

Answers: TypeAlias = Generator[pa.Table, None, None]

PART_USERS = 4 * BLOCK_USERS
_LISTS = ("exclude", "allow")


class Part(NamedTuple):
    histories: Interactions
    lists: dict[str, Any]  # `exclude` and `allow`, where there are any


@dataclass(frozen=True)
class Question:
    weights: Path
    k: int | None = None  # None asks for embeddings
    approximate: bool = False

    def load(self, threads: int | None = None) -> Any:
        report("Loading the model", 0, 0)
        if self.approximate:
            return IndexedRecommender(self.weights, threads)
        from implicitce.models.loading import load_model

        return load_model(self.weights)

    def answer(self, model: Any, part: Part) -> Iterator[pa.Table]:
        if self.k is None:
            yield from model.embed_blocks(part.histories)
        else:
            yield from model.recommend_blocks(part.histories, self.k, **part.lists)


def answer_all(question: Question, everyone: Part, beam: BeamSettings, folder: Path) -> Answers:
    """In the users' order. `folder` is one that Beam's workers can write to."""
    if beam.runner:
        yield from _on_beam(question, everyone, beam, folder)
        return
    model = question.load()
    if question.approximate:  # its blocks already end where the parts do
        with closing(model):
            yield from question.answer(model, everyone)
    else:
        for part in _parts(everyone):
            yield from question.answer(model, part)


def _parts(everyone: Part) -> Iterator[Part]:
    histories, lists = everyone.histories, {}
    for name, source in everyone.lists.items():
        users, items = read_pairs(source)
        rows = pd.Index(histories.users).get_indexer(users)
        order = np.argsort(rows, kind="stable")
        lists[name] = rows[order], users[order], items[order]
    for start in range(0, len(histories), PART_USERS):
        own = {}
        for name, (rows, users, items) in lists.items():
            first, last = np.searchsorted(rows, [start, start + PART_USERS])
            if first < last:
                own[name] = pa.table({"user_id": users[first:last], "item_id": items[first:last]})
        yield Part(histories.take(slice(start, start + PART_USERS)), own)


def _on_beam(
    question: Question, everyone: Part, beam: BeamSettings, folder: Path
) -> Iterator[pa.Table]:
    from apache_beam.utils.shared import Shared

    report(f"Running on Beam's {beam.runner}", 0, 0)
    with Scratch.within(folder) as scratch:
        count = 0
        for part in _parts(everyone):
            scratch.write_matrix(f"histories-{count}", part.histories)
            for name, pairs in part.lists.items():
                scratch.write(f"{name}-{count}", pairs)
            count += 1
        run_tasks(beam, count, _Worker(question, scratch, Shared()).answer)
        scratch.raise_refusal()
        for number in range(count):
            with pa.OSFile(str(scratch.folder / f"answer-{number}")) as file:
                blocks = pa.ipc.open_file(file)
                for block in range(blocks.num_record_batches):
                    yield pa.Table.from_batches([blocks.get_batch(block)])
                if not blocks.num_record_batches:
                    yield blocks.schema.empty_table()


@dataclass(frozen=True)
class _Worker:
    question: Question
    scratch: Scratch
    shared: Any  # one model for each process

    def answer(self, number: int) -> None:
        scratch, names = self.scratch, {name: f"{name}-{number}" for name in _LISTS}
        with scratch.noting_refusal(number):
            model = self.shared.acquire(partial(self.question.load, threads=1))
            lists = {name: scratch.read(file) for name, file in names.items() if scratch.has(file)}
            part = Part(scratch.read_matrix(f"histories-{number}"), lists)
            blocks = self.question.answer(model, part)
            first = next(blocks)
            with (
                replacing(scratch.folder / f"answer-{number}") as draft,
                pa.ipc.new_file(str(draft), first.schema) as writer,
            ):
                writer.write_table(first)
                for block in blocks:
                    writer.write_table(block)
