"""The device's epochs against the host's, which share neither batches nor row updates with them."""

import os
import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest

from implicitce import ImplicitCE, InputError
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.split import Cohort
from implicitce.interactions.synthetic import generate
from implicitce.metrics.per_user import correlation
from implicitce.metrics.ranks import rank_users
from implicitce.models.compute import ComputeSettings
from implicitce.models.device.replicas import naming_a_full_device
from implicitce.models.settings import ModelSettings
from implicitce.models.trainer import Trainer

# With nothing random inside a step, one seed gives both the same users and samples.
PLAIN = {"dimensions": 8, "units": 16, "layers": 1, "dropout": 0, "history_dropout": 0}
PLAIN |= {"batch_size": 50, "sample_items": 40}
LEARNED = {"profiles": False, "row_optimizer": "adam", "row_learning_rate": 0.01}
CASES = {
    "learned": {**LEARNED, "loss": "scu", "pretraining": "none", "l2": 0.01},
    "whole": {"loss": "correlation", "similarity": "dot", "user_bias": True},
    # The host draws own items from the stream that gives its samples, so these take every item.
    "bpr": {"loss": "bpr", "profiles": False, "sample_items": 300},
    "euclidean": {"similarity": "euclidean", "sample_items": 300},
}


def small_dataset(one_target_item=False):
    data = generate(users=140, auxiliary_items=90, target_items=300, items_per_user=9)
    target = data.target
    if one_target_item:  # so that drawing from a user's items is no matter of chance
        weights = target.weights.copy()
        kept = np.zeros(weights.nnz)
        kept[weights.indptr[1:] - 1] = 1
        weights.data *= kept
        weights.eliminate_zeros()
        target = replace(target, weights=weights)
    return Dataset.count(Cohort(data.auxiliary, target), np.zeros(140, bool), min_users=2)


def trainers(dataset, compute=None, **changes):
    settings = ModelSettings(**PLAIN | changes)
    places = [{"placement": "host"}, compute or {"placement": "device"}]
    return [Trainer(dataset, settings, compute=ComputeSettings(**each)) for each in places]


def assert_same_epoch(host, device):
    before = host.target.rows.copy()
    assert device.epoch("") == pytest.approx(host.epoch(""), rel=1e-4)
    assert np.abs(host.target.rows - before).max() > 0.01
    for ours, theirs in zip(device.state(), host.state(), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("case", ["learned", "euclidean"])
def test_an_epoch_equals_the_hosts(case):
    assert_same_epoch(*trainers(small_dataset(case in ("bpr", "euclidean")), **CASES[case]))


def test_one_long_history_loses_nothing_and_enlarges_only_its_own_step():
    data = generate(users=140, auxiliary_items=3000, target_items=300, items_per_user=5)
    weights = data.auxiliary.weights.tolil()
    weights[7] = 1
    cohort = Cohort(replace(data.auxiliary, weights=weights.tocsr()), data.target)
    dataset = Dataset.count(cohort, np.zeros(140, bool), min_users=1)
    host, device = trainers(dataset, batch_size=10, item_bias=True)
    assert_same_epoch(host, device)
    long, *others = device.on_device.capacities(np.arange(140).reshape(14, 1, 10))
    assert len(set(others)) == 1
    assert long.histories >= 4 * others[0].histories


def test_a_restored_state_repeats_its_epoch():
    _, device = trainers(small_dataset(), dropout=0.3, history_dropout=0.3)
    device.epoch("")
    state, random = [part.copy() for part in device.state()], device.rng.bit_generator.state
    loss = device.epoch("")
    device.restore(state)
    device.rng.bit_generator.state = random
    assert device.epoch("") == loss


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        ({"placement": "host", "precision": "bfloat16"}, "neither bfloat16"),
        ({"backend": "jax"}, "KERAS_BACKEND=jax"),
        ({"backend": "jax", "devices": 2}, "several devices need"),
    ],
)
def test_impossible_choices_are_refused(compute, message):
    with pytest.raises(InputError, match=message):
        ImplicitCE().using(**compute)


@pytest.fixture(scope="module")
def jax_folder(split, tmp_path_factory):
    """One process without TensorFlow, whose XLA would also skip bfloat16's rounding."""
    folder = tmp_path_factory.mktemp("jax")
    for name in ("auxiliary", "target"):
        rows = getattr(split.known, name).to_table().to_pandas()
        rows.to_csv(folder / f"{name}.csv", index=False)
    script = (
        "import runpy, sys; sys.modules['tensorflow'] = None; "
        f"here = runpy.run_path({__file__!r}); here['check_jax_epochs'](); here['fit_on_jax']()"
    )
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, check=True)
    return folder


def check_jax_epochs():
    """They equal the host's, can be in bfloat16, copy no table, and name a full device."""
    import jax

    for case in ("whole", "bpr"):
        test_an_epoch_equals_the_hosts(case)
    dataset = small_dataset()
    host, device = trainers(dataset, {"precision": "bfloat16"})
    assert 1e-6 < abs(device.epoch("") - host.epoch("")) < 2e-3
    assert [part.dtype for part in device.state()] == [part.dtype for part in host.state()]
    assert {layer.compute_dtype for layer in device.network.layers} == {"float32"}

    def enlarged(part):
        is_table = part.shape[:1] == (len(dataset.target_items),)
        return jax.ShapeDtypeStruct((10**6, *part.shape[1:]), part.dtype) if is_table else part

    replica, table_bytes = device.on_device.replicas, 10**6 * 8 * 4
    (capacity,) = device.on_device.capacities(np.arange(50).reshape(1, 1, 50))
    step = replica.compiled.lower(*jax.tree.map(enlarged, replica.memory), capacity).compile()
    use = step.memory_analysis()
    assert use.alias_size_in_bytes > table_bytes > 4 * use.temp_size_in_bytes
    with pytest.raises(InputError, match=r'compute\.placement = "host"'), naming_a_full_device():
        np.asarray(keras.ops.ones((2**30, 2**20)))


def fit_on_jax():
    model = ImplicitCE(dimensions=32, units=64, epochs=10).using(placement="device")
    model.fit("auxiliary.csv", "target.csv").save("model")
    model.recommend("auxiliary.csv", k=3).to_parquet("best.parquet")


def test_jax_trains_as_the_host_does_and_its_model_opens_here(jax_folder, split, model):
    loaded = ImplicitCE.load(jax_folder / "model")
    on_jax, here = (
        correlation(rank_users(each.scores, split.test, each.catalogue, 100)).mean()
        for each in (loaded, model)
    )
    assert on_jax == pytest.approx(here, abs=0.03)
    best = loaded.recommend(jax_folder / "auxiliary.csv", k=3)
    expected = pd.read_parquet(jax_folder / "best.parquet")
    np.testing.assert_allclose(best.score, expected.score, atol=1e-5)
