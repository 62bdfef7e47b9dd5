"""From a file in each format to the sparse matrix: our reader, and the same done with pandas."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from page import table, times
from scipy import sparse
from timing import in_turns, seconds_of
from twitter_shape import twitter_users
from workspace import Workspace

from implicitce import Input
from implicitce.interactions.reader import read_interactions

SHARE = 0.044  # of the Twitter shape: a million auxiliary rows
WORKBOOK_ROWS = 100_000
CUT = "2024-07-01"
IDS = {"user_id": str, "item_id": str}


class Format(NamedTuple):
    ending: str
    write: Callable[[pd.DataFrame, Path], object]
    read: Callable[[Path], pd.DataFrame]
    settings: dict[str, Any]


def _csv(ending: str, **dialect: str) -> Format:
    write = partial(pd.DataFrame.to_csv, index=False, **dialect)
    return Format(ending, write, partial(pd.read_csv, dtype=IDS, na_filter=False, **dialect), {})


def _write_log(rows: pd.DataFrame, path: Path) -> None:
    seconds = np.random.default_rng(0).integers(366 * 86_400, size=len(rows))
    dates = np.datetime64("2024-01-01", "s") + seconds
    rows.assign(timestamp=dates).to_csv(path, index=False)


def _read_log(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path, dtype=IDS, na_filter=False, parse_dates=["timestamp"])
    return rows[rows.timestamp < CUT]


FORMATS = {
    "CSV": _csv("csv"),
    "CSV, gzipped": _csv("csv.gz"),
    "Semicolons, decimal commas": _csv("csv", sep=";", decimal=","),
    "A log, cut at a date": Format("csv", _write_log, _read_log, {"before": CUT}),
    "Parquet": Format("parquet", pd.DataFrame.to_parquet, pd.read_parquet, {}),
    "JSON Lines": Format(
        "jsonl",
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        partial(pd.read_json, lines=True, dtype=IDS),
        {},
    ),
    "xlsx": Format(
        "xlsx",
        partial(pd.DataFrame.to_excel, index=False),
        partial(pd.read_excel, dtype=IDS, na_filter=False),
        {},
    ),
}


def with_pandas(kind: Format, path: Path) -> sparse.csr_matrix:
    rows = kind.read(path)
    users, items = (pd.factorize(rows[name], sort=True)[0] for name in IDS)
    return sparse.csr_matrix((rows.weight.to_numpy(np.float32), (users, items)))


def measure(work: Workspace) -> str:
    everything = twitter_users(work, SHARE).auxiliary.to_table().to_pandas()
    lines = []
    for name, kind in FORMATS.items():
        rows = everything[:WORKBOOK_ROWS] if kind.ending == "xlsx" else everything
        with tempfile.TemporaryDirectory(dir=work.folder(SHARE)) as folder:
            path = Path(folder, f"rows.{kind.ending}")
            kind.write(rows, path)
            ours = partial(read_interactions, Input(path, **kind.settings))
            peer = partial(with_pandas, kind, path)
            assert not (ours().weights != peer()).nnz, f"{name}: the two disagree"
            jobs = {"ours": partial(seconds_of, ours), "pandas": partial(seconds_of, peer)}
            seconds = in_turns(jobs, 3)
        rates = (f"{len(rows) / seconds[who]:,.0f}" for who in jobs)
        lines.append([name, f"{len(rows):,}", *rates, times(seconds["pandas"] / seconds["ours"])])
    return table(["Format", "Rows", "Ours, rows/s", "pandas, rows/s", "Ratio"], lines)
