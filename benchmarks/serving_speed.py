"""Latency and throughput at the Twitter shape, against exact search and a peer."""

import asyncio
import os
import shutil
import socket
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from page import gigabytes, table, times
from serving_callers import GrpcCaller, RestCaller
from serving_peer import LEAVES, THOROUGH, Peer
from serving_process import child_server, serve_command
from twitter_shape import twitter_split
from watching import Tree
from workspace import Workspace

from implicitce import ImplicitCE
from implicitce.components.publishing import SERVING, SERVING_SCANN
from implicitce.interactions.arrays import Array
from implicitce.interactions.matrix import Interactions
from implicitce.serving.export import export
from implicitce.serving.recall import RECALL_AT, recall
from implicitce.serving.settings import IndexSettings

USERS, ROUNDS, SECONDS = 1000, 5, 1.5
OURS, OURS_BY_REST = "implicitce, ScaNN", "implicitce, ScaNN, over REST"


class Result(NamedTuple):
    recall: float
    p50: float
    p99: float
    per_second: float
    peak_bytes: int


def measure(work: Workspace) -> str:
    run, split = work.twitter_run(), twitter_split(work)
    users, model = split.test.auxiliary.take(slice(USERS)), ImplicitCE.load(run)
    kept = run / "benchmark"  # exports of this model, which go when the run does
    models = {"Embeddings only": (model.embeddings_only(), kept), "With links": (model, run)}
    if not any(kept.glob(f"{SERVING_SCANN}/1/assets.extra/*")):
        shutil.rmtree(kept, ignore_errors=True)
        versions = (kept / base / "1" for base in (SERVING, SERVING_SCANN))
        export(model.embeddings_only(), split.known.auxiliary, *versions, IndexSettings())
    peers, rows = [], []
    for name, (each, folder) in models.items():
        blocks = (each.history(block) for block in users.blocks(each.block_size))
        best = np.vstack([each.scorer.rank(block, RECALL_AT).scores for block in blocks])
        peer_base = kept / f"peer, {name.lower()}"
        if not (peer_base / "1" / "saved_model.pb").exists():
            aim = _recall_of(serve_command(folder / SERVING_SCANN), users, best)
            peers = peers or [Peer(model.item_embeddings(), leaves) for leaves in LEAVES]
            tried = [(c, p) for p in peers for c in p.choices(each, users, best, aim)]
            choice, peer = min(tried, key=lambda pair: pair[0], default=(THOROUGH, peers[0]))
            peer.export(each, choice, peer_base / "1")
        results = _in_turns(folder, peer_base, users, best, work)
        for search, r in results.items():
            figures = f"{r.recall:.3f}", f"{r.p50:.1f}", f"{r.p99:.1f}", f"{r.per_second:,.0f}"
            ratio = times(results[OURS].per_second / r.per_second) if search != OURS else ""
            rows.append([name, search, *figures, ratio, gigabytes(r.peak_bytes)])
    header = ["Model", "Search and server", "Recall@10", "p50 ms", "p99 ms", "Requests/s"]
    return table([*header, "Ours against it", "Peak memory"], rows, labels=2)


def _recall_of(command: list[str], users: Interactions, best: Array) -> float:
    with child_server(command) as (_, address):
        scores, _ = GrpcCaller(address, users).one_at_a_time(np.arange(len(users)), np.inf)
    return float(recall(scores, best).mean())


def _in_turns(
    folder: Path, peer_base: Path, users: Interactions, best: Array, work: Workspace
) -> dict[str, Result]:
    """The servers take turns, so that a slow spell of the machine falls on all of them."""
    with socket.create_server(("127.0.0.1", 0)) as probe:  # to the server, 0 would mean no REST
        rest_port = probe.getsockname()[1]
    plain = [sys.executable, str(Path(__file__).with_name("plain_server.py"))]
    commands = {
        OURS: serve_command(folder / SERVING_SCANN, f"--rest_api_port={rest_port}"),
        "TFRS, unbatched in `implicitce serve`": serve_command(
            peer_base, f"--grpc_max_threads={os.cpu_count()}"
        ),
        "TFRS, in a plain grpcio server": [*plain, str(peer_base / "1")],
        "implicitce, exact": serve_command(folder / SERVING),
    }
    with ExitStack() as stack:
        servers = {}
        for name, command in commands.items():
            pid, address = stack.enter_context(child_server(command))
            servers[name] = pid, GrpcCaller(address, users)
            if name == OURS:
                servers[OURS_BY_REST] = pid, RestCaller(f"127.0.0.1:{rest_port}", users)
        recalls, latencies, rates = ({name: [] for name in servers} for _ in range(3))
        for some in np.array_split(np.arange(len(users)), work.scaled(ROUNDS)):
            for name, (_, caller) in servers.items():
                scores, taken = caller.one_at_a_time(some, SECONDS)
                recalls[name] += list(recall(scores, best[some[: len(scores)]]))
                latencies[name] += list(taken)
                rates[name].append(asyncio.run(caller.under_load(SECONDS)))
        return {
            name: Result(
                np.mean(recalls[name]),
                *np.percentile(latencies[name], [50, 99]),
                np.median(rates[name]),
                Tree(pid).resident_bytes(),
            )
            for name, (pid, _) in servers.items()
        }
