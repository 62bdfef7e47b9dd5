"""What `recommend` and `embed` share: check, load, then stream blocks of rows into one file."""

import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from implicitce.cli.terminal import progress_bar, quietly
from implicitce.components.files import replacing
from implicitce.interactions.arrays import Array
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.models.progress import report, watching
from implicitce.models.store import find_weights

if TYPE_CHECKING:
    from implicitce.models.implicitce import ImplicitCE

# Arrow quotes every string in a CSV file, so an id such as 007 stays text.
_WRITERS = {".csv": pyarrow.csv.CSVWriter, ".parquet": pyarrow.parquet.ParquetWriter}


def answer_in_file(
    model: Path,
    auxiliary: Path,
    out: Path,
    answer: Callable[["ImplicitCE", Interactions], Iterator[pa.Table]],
) -> None:
    weights = find_weights(model)
    _check_output(out, auxiliary, weights)
    histories = read_interactions(auxiliary)
    with quietly() as console, progress_bar(console) as draw, watching(draw):
        report("Loading the model", 0, 0)
        from implicitce.models.implicitce import ImplicitCE

        loaded = ImplicitCE.load(weights)
        rows = _write(answer(loaded, histories), out, len(histories))
        strangers = int((~_knows_an_item(loaded, histories)).sum())
    print(f"Wrote {rows:,} rows for {len(histories):,} users to {out}")
    if strangers:
        print(f"{strangers:,} of them have no item that the model knows, so all get one answer")


def _knows_an_item(model: "ImplicitCE", histories: Interactions) -> Array:
    known = pd.Index(histories.items).isin(model.scorer.input_ids)
    return np.asarray(histories.weights @ known > 0)


def _check_output(out: Path, auxiliary: Path, weights: Path) -> None:
    if out.suffix.lower() not in _WRITERS:
        raise InputError(f"{out}: the name must end in {' or '.join(_WRITERS)}")
    if out.is_dir():
        raise InputError(f"{out}: is a folder")
    if out.exists() and auxiliary.exists() and out.samefile(auxiliary):
        raise InputError(f"{out}: is the input file, and will not be written over")
    if out.resolve().is_relative_to(weights.resolve()):
        raise InputError(f"{out}: is inside the model, which will not be written over")
    if not out.parent.is_dir():
        raise InputError(f"{out.parent}: no such folder")
    if not os.access(out.parent, os.W_OK | os.X_OK):
        raise InputError(f"{out.parent}: no permission to write there")


def _write(blocks: Iterator[pa.Table], out: Path, users: int) -> int:
    first, rows, done = next(blocks), 0, 0
    open_writer = _WRITERS[out.suffix.lower()]
    with replacing(out) as partial, open_writer(str(partial), first.schema) as writer:
        for block in chain([first], blocks):
            writer.write_table(block)
            rows += block.num_rows
            done += pc.count_distinct(block["user_id"]).as_py()
            report(f"Writing {out.name}", done, users)
    return rows
