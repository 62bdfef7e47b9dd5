"""Rows a second of our Ingest and of TFX's CsvExampleGen, each as a node under LocalDagRunner."""

import gc
import os
import statistics
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from page import NO_VERDICT, VERDICT, Bar, gigabytes, table, times
from tfx import v1 as tfx
from tfx.orchestration.metadata import Metadata, sqlite_metadata_connection_config
from timing import own_peak_bytes, seconds_of
from twitter_shape import twitter_files, twitter_users
from workspace import Workspace

from implicitce.pipeline.local import run_locally
from implicitce.pipeline.plan import Plan, plan_run
from implicitce.pipeline.settings import RunSettings

BAR = Bar(30, "x", goal=100)
SHARE = 0.022  # of the Twitter shape: a million rows
CORES = len(os.sched_getaffinity(0))
PEER_MODES = {
    "as it comes": [],
    f"in {CORES} processes": [
        "--direct_running_mode=multi_processing",
        f"--direct_num_workers={CORES}",
        "--sdk_container_image=unused",  # or TFX first builds a package of itself for the workers
    ],
}


class _Ingested(Exception):
    """Ends a run early."""


class _Stopwatch:
    def started(self, stage: str) -> None:
        self._start = time.perf_counter()

    def finished(self, stage: str, cached: bool) -> None:
        if stage == "Ingest":
            self.seconds = time.perf_counter() - self._start
            raise _Ingested


def our_seconds(plan: Plan) -> float:
    stopwatch = _Stopwatch()
    with tempfile.TemporaryDirectory(dir=Path(plan.out).parent) as out, suppress(_Ingested):
        run_locally(replace(plan, out=out, kept=[]), stopwatch)  # so that it parses the files too
    return stopwatch.seconds


def peer_seconds(files: Path, beam_args: list[str]) -> float:
    """It writes one split, which is the least that it can be asked."""
    splits = tfx.proto.SplitConfig(splits=[{"name": "train", "hash_buckets": 1}])
    reader = tfx.components.CsvExampleGen(
        str(files), output_config=tfx.proto.Output(split_config=splits)
    )
    with tempfile.TemporaryDirectory(dir=files.parent) as root:
        connection = sqlite_metadata_connection_config(f"{root}/metadata.db")
        pipeline = tfx.dsl.Pipeline(
            "peer", root, connection, [reader], beam_pipeline_args=beam_args
        )
        with Metadata(connection):  # our run, too, has made its database and frozen the imports
            gc.freeze()
        return seconds_of(lambda: tfx.orchestration.LocalDagRunner().run(pipeline))


def measure(work: Workspace) -> str:
    (small, rows), (large, more_rows) = (_planned(work, share) for share in (SHARE, 10 * SHARE))
    ours, peers = [our_seconds(small)], {}
    for mode, beam_args in PEER_MODES.items():
        peers[mode] = peer_seconds(Path(small.auxiliary).parent, beam_args)
        ours.append(our_seconds(small))
    best = rows / min(peers.values())

    def row(name: str, count: int, seconds: float, has_bar: bool = False) -> list[str]:
        ratio = count / seconds / best
        figures = f"{count:,}", f"{seconds:.1f} s", f"{count / seconds:,.0f}", times(ratio)
        return [name, *figures, *(BAR.cells(ratio) if has_bar else NO_VERDICT)]

    lines = [
        *(row(f"CsvExampleGen, {mode}", rows, seconds) for mode, seconds in peers.items()),
        row("Ingest", rows, statistics.median(ours), has_bar=True),
        row("Ingest, on ten times the rows", more_rows, our_seconds(large)),
    ]
    header = ["Component", "Rows", "Time", "Rows/s", "Against the faster peer", *VERDICT]
    return f"{table(header, lines)}\n\nTheir one process peaked at {gigabytes(own_peak_bytes())}."


def _planned(work: Workspace, share: float) -> tuple[Plan, int]:
    everyone = twitter_users(work, share)
    plan = plan_run(*twitter_files(work, share), work.folder(share) / "ingest", RunSettings())
    return plan, everyone.auxiliary.weights.nnz + everyone.target.weights.nnz
