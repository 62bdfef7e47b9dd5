"""The work of `recommend` and `embed`: check, load either model, then stream blocks of rows."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from implicitce.cli.reading import as_in_its_run, input_settings
from implicitce.cli.terminal import progress_bar, quietly
from implicitce.cli.vector_files import WRITERS, Blocks, Stamp, files_of, write_vectors
from implicitce.components.beam_jobs import check_runner
from implicitce.components.beam_settings import BeamSettings
from implicitce.components.bulk import Answers, Part, Question, answer_all
from implicitce.components.files import replacing
from implicitce.components.unseen import version_of
from implicitce.interactions.errors import InputError
from implicitce.interactions.lists import read_item_names
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.shards import would_read
from implicitce.interactions.spreadsheets import guarded
from implicitce.models.progress import report, watching
from implicitce.models.store import find_weights, read_header, read_item_ids
from implicitce.models.vectors import vector_table
from implicitce.serving.bulk import (
    has_index,
    indexed_version,
    read_input_ids,
    require_indexed_version,
)

# Arrow quotes every string in a CSV file, so an id such as 007 stays text.
_TABLE_WRITERS = {".csv": pyarrow.csv.CSVWriter, ".parquet": pyarrow.parquet.ParquetWriter}
_ONE_PROCESS = BeamSettings()
_ITEM_BLOCK = 8192
_SLOW_SCORES = 10**9  # users x items


def write_recommendations(
    model: Path,
    auxiliary: Path,
    out: Path,
    k: int,
    exclude: Path | None = None,
    allow: Path | None = None,
    approximate: bool = False,
    beam: BeamSettings = _ONE_PROCESS,
    item_names: Path | None = None,
    assignments: Sequence[str] | None = None,
) -> None:
    weights = find_weights(model).absolute()
    reading = input_settings(assignments, as_in_its_run(weights))
    for source in (auxiliary, exclude, allow, item_names):
        _check_outputs(out, _TABLE_WRITERS, [out], source, weights)
    if approximate:
        require_indexed_version(model)
    check_runner(beam)
    names = read_item_names(reading.plain(item_names)).target if item_names else None
    histories = read_interactions(reading.auxiliary(auxiliary))
    if not approximate:
        _hint_at_the_index(weights, len(histories))
    given = (("exclude", exclude), ("allow", allow))
    lists = {name: reading.plain(path) for name, path in given if path}
    ranked = answer_all(Question(weights, k, approximate), Part(histories, lists), beam, out.parent)
    with _working_on(ranked):
        blocks = _reported(ranked, out, len(histories))
        if names is not None:
            blocks = _named(blocks, names)
        if out.suffix.lower() == ".csv":
            blocks = map(guarded, blocks)
        first, rows = next(blocks), 0
        open_writer = _TABLE_WRITERS[out.suffix.lower()]
        with replacing(out) as partial, open_writer(str(partial), first.schema) as writer:
            for block in chain([first], blocks):
                writer.write_table(block)
                rows += block.num_rows
    print(f"Wrote {rows:,} rows for {len(histories):,} users to {out}")
    _tell_of_strangers(weights, histories)


def write_embeddings(
    model: Path,
    auxiliary: Path | None,
    out: Path,
    beam: BeamSettings = _ONE_PROCESS,
    assignments: Sequence[str] | None = None,
) -> None:
    """Of the users in `auxiliary`, or without it of the catalogue's items."""
    weights, files = find_weights(model).absolute(), files_of(out).values()
    _check_outputs(out, WRITERS, files, auxiliary, weights)
    check_runner(beam)
    reading = input_settings(assignments, as_in_its_run(weights))
    histories = read_interactions(reading.auxiliary(auxiliary)) if auxiliary else None
    version, header, question = version_of(weights), read_header(weights), Question(weights)
    if histories:
        blocks = answer_all(question, Part(histories, {}), beam, out.parent)
    else:
        blocks = _item_blocks(question)
    with _working_on(blocks):
        first = next(blocks)
        stamp = Stamp(
            model=header.kind,
            model_version=version.name if version and version.name.isdecimal() else None,
            embedding_space=header.embedding_space,
            of="users" if histories else "items",
            rows=len(histories or read_item_ids(weights)),
            dimensions=first.num_columns - 1,
        )
        write_vectors(_reported(chain([first], blocks), out, stamp.rows), stamp, out)
    print(f"Wrote the embeddings of {stamp.rows:,} {stamp.of} to {', '.join(map(str, files))}")
    if histories:
        _tell_of_strangers(weights, histories)


@contextmanager
def _working_on(blocks: Answers) -> Iterator[None]:
    with quietly() as console, progress_bar(console) as draw, watching(draw), closing(blocks):
        yield


def _item_blocks(question: Question) -> Answers:
    model = question.load()
    vectors, ids = model.item_embeddings(), model.catalogue.ids
    for start in range(0, len(ids), _ITEM_BLOCK):
        rows = slice(start, start + _ITEM_BLOCK)
        yield vector_table("item_id", ids[rows], vectors[rows])


def _named(blocks: Blocks, names: Mapping[str, str]) -> Blocks:
    for block in blocks:
        titles = [names.get(item, "") for item in block["item_id"].to_pylist()]
        yield block.append_column("name", pa.array(titles, pa.string()))


def _reported(blocks: Blocks, out: Path, total: int) -> Blocks:
    done = 0
    for block in blocks:
        yield block
        done += pc.count_distinct(block.column(0)).as_py()
        report(f"Writing {out.name}", done, total)


def _hint_at_the_index(weights: Path, users: int) -> None:
    is_slow = users * len(read_item_ids(weights)) >= _SLOW_SCORES
    if is_slow and (version := indexed_version(weights)) and has_index(version):
        print("Scoring every item for every user is slow; --approximate uses the index", flush=True)


def _tell_of_strangers(weights: Path, histories: Interactions) -> None:
    if strangers := np.count_nonzero(~histories.has_any(read_input_ids(weights).to_numpy())):
        print(f"{strangers:,} of them have no item that the model knows, so all get one answer")


def _check_outputs(
    out: Path, endings: Collection[str], files: Iterable[Path], source: Path | None, weights: Path
) -> None:
    if out.suffix.lower() not in endings:
        raise InputError(f"{out}: the name must end in {' or '.join(endings)}")
    for file in files:
        if file.is_dir():
            raise InputError(f"{file}: is a folder")
        if source and file.exists() and source.exists() and file.samefile(source):
            raise InputError(f"{file}: is the input file, and will not be written over")
        if source and would_read(source, file):
            raise InputError(f"{file}: is among the shards of {source}, and would be read as data")
        if file.resolve().is_relative_to(weights.resolve()):
            raise InputError(f"{file}: is inside the model, which will not be written over")
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    if not os.access(out.parent, os.W_OK | os.X_OK):
        raise InputError(f"{out.parent}: no permission to write there")
