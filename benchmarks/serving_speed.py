"""Latency and throughput over gRPC at the paper's Twitter size, against exact search and a peer.

Run: python benchmarks/serving_speed.py FOLDER   (it keeps the trained model and exports there)
"""

import asyncio
import itertools
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import grpc
import numpy as np
from serving_peer import LEAVES, Peer
from serving_process import child_server, serve_command
from tensorflow import make_ndarray, make_tensor_proto
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse
from twitter_shape import twitter_shape

from implicitce import ImplicitCE
from implicitce.interactions.arrays import Array
from implicitce.interactions.matrix import Interactions
from implicitce.serving.export import export
from implicitce.serving.recall import RECALL_AT, recall
from implicitce.serving.settings import IndexSettings
from implicitce.serving.verify import request_columns

EPOCHS, USERS, CLIENTS, ROUNDS, SECONDS = 3, 1000, 64, 5, 1.5
OURS = "implicitce, ScaNN"
PREDICT = "/tensorflow.serving.PredictionService/Predict"
OPTIONS = [("grpc.enable_http_proxy", 0)]


class Result(NamedTuple):
    recall: float
    p50: float
    p99: float
    per_second: float


def requests_of(users: Interactions) -> list[bytes]:
    requests = []
    for user in users.blocks(1):
        request = PredictRequest(model_spec={"name": "default", "signature_name": "recommend"})
        for name, value in request_columns(user, RECALL_AT).items():
            request.inputs[name].CopyFrom(make_tensor_proto(value))
        requests.append(request.SerializeToString())
    return requests


def one_at_a_time(address: str, requests: list[bytes]) -> tuple[Array, Array]:
    """Each reply's scores and milliseconds; for as many as fit in `SECONDS`."""
    with grpc.insecure_channel(address, OPTIONS) as channel:
        predict, scores, times = channel.unary_unary(PREDICT), [], []
        for request in requests[-3:]:
            predict(request)
        end = time.perf_counter() + SECONDS
        for request in itertools.takewhile(lambda _: time.perf_counter() < end, requests):
            started = time.perf_counter()
            reply = predict(request)
            times.append(1000 * (time.perf_counter() - started))
            scores.append(make_ndarray(PredictResponse.FromString(reply).outputs["scores"])[0])
    return np.array(scores), np.array(times)


async def under_load(address: str, requests: list[bytes]) -> float:
    """Requests a second, from `CLIENTS` callers who each wait for one answer at a time."""
    stream, done = itertools.cycle(requests), itertools.count()
    async with grpc.aio.insecure_channel(address, OPTIONS) as channel:
        predict, started = channel.unary_unary(PREDICT), time.perf_counter()

        async def client() -> None:
            while time.perf_counter() < started + SECONDS:
                await predict(next(stream))
                next(done)

        await asyncio.gather(*(client() for _ in range(CLIENTS)))
        return next(done) / (time.perf_counter() - started)


def measure(
    commands: dict[str, list[str]], requests: list[bytes], best: Array
) -> dict[str, Result]:
    """The servers take turns, so that a slow spell of the machine falls on all of them."""
    recalls, times, rates = ({name: [] for name in commands} for _ in range(3))
    with ExitStack() as stack:
        addresses = {name: stack.enter_context(child_server(c))[1] for name, c in commands.items()}
        for users in np.array_split(np.arange(len(requests)), ROUNDS):
            for name, address in addresses.items():
                scores, taken = one_at_a_time(address, [requests[user] for user in users])
                recalls[name] += list(recall(scores, best[users[: len(scores)]]))
                times[name] += list(taken)
                rates[name].append(asyncio.run(under_load(address, requests)))
    return {
        name: Result(np.mean(recalls[name]), *np.percentile(times[name], [50, 99]), np.median(rate))
        for name, rate in rates.items()
    }


def prepare(folder: Path) -> tuple[dict[str, ImplicitCE], Interactions]:
    """The exported models, and users whom neither they nor their index has met."""
    dataset, test = twitter_shape()
    if not (folder / "model").exists():
        ImplicitCE(epochs=EPOCHS).fit_dataset(dataset).save(folder / "model")
    model = ImplicitCE.load(folder / "model")
    models = {"embeddings": model.embeddings_only(), "links": model}
    for name, each in models.items():
        if not (folder / name).exists():
            versions = (folder / name / base / "1" for base in ("serving", "serving_scann"))
            export(each, dataset.users.auxiliary, *versions, IndexSettings())
    return models, test.auxiliary.take(slice(USERS))


def main(folder: Path) -> None:
    models, users = prepare(folder)
    requests, peers, rows = requests_of(users), [], []
    for name, model in models.items():
        blocks = (model.history(block) for block in users.blocks(model.block_size))
        best = np.vstack([model.scorer.rank(block, RECALL_AT).scores for block in blocks])
        base, ours = folder / name, {OURS: serve_command(folder / name / "serving_scann")}
        if not (base / "peer").exists():
            aim = measure(ours, requests, best)[OURS].recall
            peers = peers or [Peer(model.item_embeddings(), leaves) for leaves in LEAVES]
            tried = [(c, p) for p in peers for c in p.choices(model, users, best, aim)]
            choice, peer = min(tried, key=lambda pair: pair[0])
            peer.export(model, choice, base / "peer" / "1")
        plain = [sys.executable, str(Path(__file__).with_name("plain_server.py"))]
        others = {
            "TFRS ScaNN, in a plain grpcio server": [*plain, str(base / "peer" / "1")],
            "TFRS ScaNN, unbatched in ours": serve_command(
                base / "peer", f"--grpc_max_threads={os.cpu_count()}"
            ),
            "implicitce, exact": serve_command(base / "serving"),
        }
        results = measure(ours | others, requests, best)
        rows += [
            f"| {name} | {search} | {r.recall:.3f} | {r.p50:.2f} | {r.p99:.2f} "
            f"| {r.per_second:,.0f} | {results[OURS].per_second / r.per_second:.1f} x |"
            for search, r in results.items()
        ]
    print("| Model | Search | Recall@10 | p50 ms | p99 ms | Requests/s | Ours against it |")
    print("|---|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
