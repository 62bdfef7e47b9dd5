"""Many clients ask `implicitce serve` while its model is replaced five times, and broken once.

No request may fail, each reply must be what the version that it names gives, and the server's
memory must return to its level. Reads memory from /proc, so it needs Linux.

    python benchmarks/serving_soak.py [--requests 100000] [--clients 16]
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from implicitce import ImplicitCE  # isort: skip  (first: it sets TensorFlow's environment)

import grpc
import numpy as np
from serving_process import child_server, serve_command
from tensorflow.core.framework.types_pb2 import DataType
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from implicitce.interactions.arrays import Array
from implicitce.interactions.synthetic import generate
from implicitce.models.blocklist import write_blocklist
from implicitce.serving.export import export
from implicitce.serving.servable import Servable
from implicitce.serving.settings import IndexSettings
from implicitce.serving.tensors import decode_inputs, encode

VERSIONS, CORRUPT = range(1, 8), 4
QUESTIONS = 200
_VARIABLES = "variables/variables.data-00000-of-00001"

Answer = dict[str, Array]


def build_versions(folder: Path) -> list[PredictRequest]:
    """Write the versions, and return requests. Two models alternate; each version blocks others."""
    data = generate(users=8000, auxiliary_items=20_000, target_items=40_000, items_per_user=40)
    for seed in (0, 1):
        model = ImplicitCE(dimensions=192, units=64, epochs=2, seed=seed)
        model.fit(data.auxiliary.to_table(), data.target.to_table())
        folders = folder / f"stock{seed}", folder / f"scann{seed}"
        export(model, data.auxiliary, *folders, IndexSettings(sample_users=200))
    random = np.random.default_rng(0)
    for version in VERSIONS:
        path = folder / str(version)
        shutil.copytree(folder / f"scann{version % 2}", path)
        write_blocklist(path, [item for item in data.target.items if random.random() < 0.2])
    os.truncate(corrupt := folder / str(CORRUPT) / _VARIABLES, corrupt.stat().st_size // 2)

    requests = []
    for length in random.integers(1, 65, QUESTIONS):
        request = PredictRequest(model_spec={"name": "default", "signature_name": "recommend"})
        ids = [item.encode() for item in random.choice(model.scorer.input_ids, length)]
        for name, dtype, array in [
            ("item_ids", "DT_STRING", np.array([ids], object)),
            ("weights", "DT_FLOAT", random.integers(1, 9, [1, length])),
            ("length", "DT_INT32", np.array([length])),
            ("k", "DT_INT32", random.integers(10, 21, 1)),
        ]:
            encode(array, DataType.Value(dtype), request.inputs[name])
        requests.append(request)
    return requests


def answers_of(version: Path, requests: list[PredictRequest]) -> list[Answer]:
    """What a version gives with no server, and no batch."""
    with closing(Servable(version)) as servable:
        return [servable.run("recommend", decode_inputs(one.inputs)) for one in requests]


def agree(one: Answer, other: Answer) -> bool:
    """A batch rounds differently, which may swap two items that all but tie."""
    return (
        all(np.array_equal(one[name], other[name]) for name in ("count", "known_items"))
        and sorted(one["item_ids"].flat) == sorted(other["item_ids"].flat)
        and np.allclose(one["scores"], other["scores"], rtol=1e-4, atol=1e-4)
    )


def resident_mb(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1000


def connect(address: str) -> grpc.Channel:
    own_connection = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(address, own_connection)


def wait_until(condition: Callable[[], bool], seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the server made no progress")
        time.sleep(0.05)


def soak(folder: Path, total: int, clients: int) -> bool:
    requests = build_versions(folder)
    expected = {n: answers_of(folder / str(n), requests) for n in VERSIONS if n != CORRUPT}
    for n, answers in expected.items():
        for m in expected.keys() - {n}:
            assert sum(map(agree, answers, expected[m])) < QUESTIONS / 10, "versions must differ"
    size = (folder / "1" / _VARIABLES).stat().st_size / 1e6
    outcomes: list[str] = []
    done = threading.Event()

    def client(seed: int) -> None:
        random = np.random.default_rng(seed)
        with connect(address) as channel:
            predict = PredictionServiceStub(channel).Predict
            while not done.is_set():
                question = random.integers(QUESTIONS)
                try:
                    reply = predict(requests[question], 30)
                except grpc.RpcError as error:
                    outcomes.append(f"FAILED with {error.code().name}")
                    continue
                n = reply.model_spec.version.value
                right = n in expected and agree(decode_inputs(reply.outputs), expected[n][question])
                outcomes.append(f"version {n}" if right else f"WRONG from version {n}")

    def has_taken_over(version: int) -> bool:
        reply = models.GetModelStatus(GetModelStatusRequest(model_spec={"name": "default"}), 30)
        statuses = {status.version: status for status in reply.model_version_status}
        if version == CORRUPT:
            return version in statuses and bool(statuses[version].status.error_code)
        live = {n: s.state for n, s in statuses.items() if s.state != ModelVersionStatus.END}
        return live == {version: ModelVersionStatus.AVAILABLE}

    (base := folder / "served").mkdir()
    (folder / "1").rename(base / "1")
    memory = []
    with (
        child_server(serve_command(base)) as (pid, address),
        connect(address) as channel,
        ThreadPoolExecutor(clients) as pool,
    ):
        models = ModelServiceStub(channel)
        running = [pool.submit(client, seed) for seed in range(clients)]
        try:
            for version in VERSIONS:
                if version > 1:
                    (folder / str(version)).rename(base / str(version))
                wait_until(lambda version=version: has_taken_over(version))
                goal = max(total * version / len(VERSIONS), len(outcomes) + 100)
                wait_until(lambda goal=goal: len(outcomes) >= goal)
                memory.append(resident_mb(pid))
        finally:
            done.set()
        for one in running:
            one.result()

    counts = Counter(outcomes)
    print(f"{len(outcomes)} requests from {clients} clients; version {CORRUPT} was corrupt")
    for outcome, count in sorted(counts.items()):
        print(f"  {outcome}: {count}")
    print(f"A version's variables: {size:.0f} MB")
    print("Server's RSS after each version, MB: " + ", ".join(f"{mb:.0f}" for mb in memory))
    print(f"RSS before the swaps {memory[0]:.0f} MB, after {memory[-1]:.0f} MB")
    # A fragmented heap makes RSS drift a little; one version left behind would add its whole size.
    return counts.keys() == {f"version {n}" for n in expected} and memory[-1] - memory[0] < size / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000, help="at least so many are sent")
    parser.add_argument("--clients", type=int, default=16)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        passed = soak(Path(folder), options.requests, options.clients)
    print("PASSED" if passed else "FAILED")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
