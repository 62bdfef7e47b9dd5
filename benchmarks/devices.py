"""Every way to train: the quality of each on one data set, or this machine's speed.

Run: IMPLICITCE_DATA=<folder> python benchmarks/devices.py quality [--data dblp] [way]...
     python benchmarks/devices.py speed [--batch 1024] [--share 1] [--precision auto]
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

# TensorFlow's XLA would otherwise compute in float32 on a CPU, whatever it is asked for.
_REAL_ROUNDING = {"XLA_FLAGS": "--xla_disable_hlo_passes=simplify-fp-conversions"}
_JAX = {"KERAS_BACKEND": "jax"}
CLUSTER = "two workers"
WAYS: dict[str, tuple[dict[str, Any], dict[str, str]]] = {
    "host": ({"placement": "host"}, {}),
    "device": ({"placement": "device", "precision": "float32", "devices": 1}, {}),
    "device, bfloat16": ({"precision": "bfloat16", "devices": 1}, _REAL_ROUNDING),
    "device, JAX": ({"placement": "device", "precision": "float32"}, _JAX),
    "two devices": ({"devices": 2, "precision": "float32"}, {}),
    CLUSTER: ({"precision": "float32"}, {}),
}
_WORKER = "from implicitce.cli import main; main()"


def quality(data: str, ways: list[str]) -> None:
    """A process for each way, as its backend, devices and cluster are fixed when it starts."""
    print(
        "| Way | Correlation | NDCG@10 | Both, without links | | Best epoch |\n" + "|---" * 6 + "|"
    )
    for way in ways:
        environment, workers = os.environ | WAYS[way][1], []
        try:
            if way == CLUSTER:
                chief, other = _local_cluster()
                command = [sys.executable, "-c", _WORKER, "worker"]
                workers.append(subprocess.Popen(command, env=environment | other))
                environment |= chief
            command = [sys.executable, __file__, "one", "--data", data, way]
            subprocess.run(command, env=environment, check=True)
            if any(worker.wait(60) for worker in workers):
                sys.exit("the worker failed")
        finally:
            for worker in workers:
                worker.kill()


def one(data: str, way: str) -> None:
    from public_data import dataset_of, default_split

    from implicitce import ImplicitCE
    from implicitce.metrics.per_user import measure
    from implicitce.metrics.ranks import rank_users

    model = ImplicitCE().using(**WAYS[way][0])
    split = default_split(Path(os.environ["IMPLICITCE_DATA"]) / data)
    model.fit_dataset(dataset_of(split))
    cells = [way]
    for each in (model, model.embeddings_only()):
        measured = measure(rank_users(each.scores, split.test, each.catalogue, each.block_size))
        cells += [f"{measured[name].mean():.4f}" for name in ("correlation", "ndcg@10")]
    print(f"| {' | '.join(cells)} | {model.training.best_epoch} |", flush=True)


def speed(share: float, batch: int, precision: str, epochs: int = 3) -> None:
    """Whole epochs at the Twitter shape, with their shuffling, sampling and gathering."""
    import keras
    import numpy as np
    from twitter_shape import AUXILIARY_ITEMS, ITEMS_PER_USER, TARGET_ITEMS, USERS

    from implicitce.interactions.dataset import Dataset
    from implicitce.interactions.split import Cohort
    from implicitce.interactions.synthetic import generate
    from implicitce.models.compute import ComputeSettings
    from implicitce.models.settings import ModelSettings
    from implicitce.models.trainer import Trainer

    users, *items = (round(share * size) for size in (USERS, AUXILIARY_ITEMS, TARGET_ITEMS))
    data = generate(users, items[0], items[1], ITEMS_PER_USER)
    dataset = Dataset.count(Cohort(data.auxiliary, data.target), np.zeros(users, bool), 2)
    compute = ComputeSettings.parse({"placement": "device", "precision": precision})
    trainer = Trainer(dataset, ModelSettings(batch_size=batch), compute=compute)
    trainer.epoch("")  # ships the data, and compiles
    on_device = trainer.on_device
    assert on_device
    print(f"{keras.backend.backend()}, {users:,} users, {len(dataset.target_items):,} items")
    for name, epoch in (
        ("with input", lambda: on_device.run("", trainer.rng, None)),
        ("with the tables copied back after each epoch", lambda: trainer.epoch("")),
    ):
        started = time.perf_counter()
        for _ in range(epochs):
            epoch()
        print(f"{epochs * users / (time.perf_counter() - started):,.0f} users/s {name}")


def _local_cluster() -> list[dict[str, str]]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]}
    tasks = ({"type": "worker", "index": index} for index in range(2))
    return [{"TF_CONFIG": json.dumps({"cluster": cluster, "task": task})} for task in tasks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["quality", "speed", "one"])
    parser.add_argument("ways", nargs="*", help=f"by default all of: {'; '.join(WAYS)}")
    parser.add_argument("--data", default="dblp")
    parser.add_argument("--share", type=float, default=1, help="of the Twitter shape")
    parser.add_argument("--batch", type=int, default=1024)
    parser.add_argument("--precision", default="auto")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.ways) - set(WAYS):
        parser.error(f"unknown ways: {sorted(unknown)}")
    if arguments.mode == "speed":
        speed(arguments.share, arguments.batch, arguments.precision)
    elif arguments.mode == "one":
        one(arguments.data, *arguments.ways)
    else:
        quality(arguments.data, arguments.ways or list(WAYS))


if __name__ == "__main__":
    main()
