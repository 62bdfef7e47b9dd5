"""Two logical devices, and two processes on ports of this machine, against one device."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from implicitce import ImplicitCE, InputError
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import pair_domains, split_users
from implicitce.interactions.synthetic import generate
from implicitce.models.compute import ComputeSettings
from implicitce.models.device.cluster import configured_cluster
from implicitce.models.settings import ModelSettings
from implicitce.models.stopping import train_and_stop
from implicitce.models.trainer import Trainer

# With nothing random inside a step, the halves of a batch must add up to the whole.
SETTINGS = ModelSettings(
    dimensions=8,
    units=16,
    layers=1,
    dropout=0,
    history_dropout=0,
    batch_size=50,
    profiles=False,
    patience=1,
)


def trained(**compute):
    data = generate(users=300, auxiliary_items=90, target_items=200, items_per_user=9)
    split = split_users(pair_domains(data.auxiliary, data.target), DataSettings())
    dataset = Dataset.count(split.known, split.is_validation, min_users=2)
    trainer = Trainer(dataset, SETTINGS, compute=ComputeSettings(**compute))
    trainer.epoch("")
    first = [part.copy() for part in trainer.state()]
    course = train_and_stop(trainer, 8, None)
    trainer.epoch("")  # from the best epoch's state, which only the chief kept
    return trainer, first, course.best


def train_and_save(**compute):
    trainer, first, correlation = trained(**compute)
    np.savez("first", *first)
    np.savez("last", *trainer.state())
    np.savez("correlation", correlation)
    return trainer


@contextmanager
def running(folder, *scripts, cluster=True):
    with ExitStack() as ports:
        sockets = [ports.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]
    start = f"import runpy; globals().update(runpy.run_path({__file__!r}))\n"
    processes = []
    try:
        for index, script in enumerate(scripts):
            task = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
            environment = os.environ | {"TF_CONFIG": json.dumps(task if cluster else {})}
            command = [sys.executable, "-c", start + script]
            processes.append(subprocess.Popen(command, cwd=folder, env=environment))
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def alone():
    return trained(placement="host")[1:]


def assert_as_one(folder, alone):
    first, last, other, (correlation,) = (
        list(np.load(folder / f"{name}.npz").values())
        for name in ("first", "last", "other", "correlation")
    )
    for ours, theirs in zip(first, alone[0], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)
    assert correlation == pytest.approx(alone[1], abs=0.01)
    assert correlation > 0.1
    for ours, theirs in zip(last, other, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_two_devices_train_as_one_hold_the_same_weights_and_say_when_full(
    tmp_path, alone, monkeypatch
):
    script = """
import keras
from implicitce.models.device.replicas import naming_a_full_device
np.savez("other", *train_and_save(devices=2).on_device.replicas.get("state", 1))
with pytest.raises(InputError, match='compute.placement = "host"'), naming_a_full_device():
    np.asarray(keras.ops.ones((2**30, 2**20)))
"""
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "0")  # its allocator waits before it gives up
    with running(tmp_path, script, cluster=False) as (process,):
        assert process.wait(300) == 0
    assert_as_one(tmp_path, alone)


def test_two_workers_train_as_one_and_hold_the_same_weights(tmp_path, alone):
    worker = """
from implicitce.models.device.workers import work
np.savez("other", *work(ComputeSettings()).get("state"))
"""
    with running(tmp_path, "train_and_save()", worker) as processes:
        assert [process.wait(300) for process in processes] == [0, 0]
    assert_as_one(tmp_path, alone)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{", "TF_CONFIG: Invalid JSON"),
        ('{"cluster": {"worker": ["127.0.0.1:0", "127.0.0.1:0"]}}', "not a chief or worker"),
        (
            '{"cluster": {"chief": ["127.0.0.1:0"], "worker": ["127.0.0.1:0"]},'
            ' "task": {"type": "worker"}}',
            "run `implicitce worker` here",
        ),
    ],
)
def test_a_wrong_configuration_is_named(monkeypatch, config, message):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(InputError, match=message):
        ImplicitCE().using()


def test_one_machine_is_no_cluster(monkeypatch):
    monkeypatch.setenv("TF_CONFIG", '{"cluster": {"chief": ["127.0.0.1:0"]}}')
    assert configured_cluster() is None


def test_the_chief_does_not_wait_for_ever(monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        addresses = ["127.0.0.1:0", f"127.0.0.1:{silent.getsockname()[1]}"]
        config = {"cluster": {"worker": addresses}, "task": {"type": "worker"}}
        monkeypatch.setenv("TF_CONFIG", json.dumps(config))
        with pytest.raises(InputError, match=f"no worker came up at {addresses[1]}"):
            ImplicitCE().using(worker_wait=0.01)
