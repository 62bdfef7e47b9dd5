import copy
import os
import shutil

import numpy as np
import pytest

from implicitce import ImplicitCE
from implicitce.models.store import WEIGHTS_FOLDER
from implicitce.models.topics import TopicClassifier
from implicitce.serving.index import Effort, ScannIndex, TunedIndex
from implicitce.serving.settings import IndexSettings
from implicitce.serving.signatures import IndexedCopy, save_signatures
from implicitce.serving.verify import verify

SETTINGS = IndexSettings()


def test_a_sound_export_passes(exported, model, split):
    outcome = verify(model, split.test.auxiliary, exported.stock, exported.scann, SETTINGS)
    assert outcome.passed, outcome.reason
    assert outcome.scann_recall == 1


@pytest.mark.parametrize(
    "file",
    ["saved_model.pb", "variables/variables.data-00000-of-00001", f"{WEIGHTS_FOLDER}/arrays.npz"],
)
def test_a_damaged_export_fails(exported, model, split, tmp_path, file):
    damaged = shutil.copytree(exported.stock, tmp_path / "1")
    content = (damaged / file).read_bytes()
    middle = len(content) // 2
    (damaged / file).write_bytes(content[:middle] + b"\xff" * 2000 + content[middle + 2000 :])
    outcome = verify(model, split.test.auxiliary, damaged, exported.scann, SETTINGS)
    assert not outcome.passed
    assert outcome.reason.startswith("the stock export is faulty")


def test_a_pickle_in_an_export_is_not_loaded(exported, model, split, tmp_path):
    class Telltale:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    file = shutil.copytree(exported.stock, tmp_path / "1") / WEIGHTS_FOLDER / "arrays.npz"
    with np.load(file) as arrays:
        names = list(arrays)
    np.savez(file, **dict.fromkeys(names, np.array([Telltale()])))
    outcome = verify(model, split.test.auxiliary, tmp_path / "1", exported.scann, SETTINGS)
    assert outcome.reason.startswith("the stock export is faulty")
    assert not (tmp_path / "unpickled").exists()


def test_another_models_export_fails(exported, large):
    """It gets as far as that only since the stock export, with its topics, is sound."""
    outcome = verify(large.model, large.new_users, large.stock, exported.scann, SETTINGS)
    assert not outcome.passed
    assert outcome.reason == "the ScaNN export is faulty: it carries another model's weights"


def test_other_scores_under_the_same_name_fail(exported, split):
    changed = ImplicitCE.load(exported.stock)
    changed.scorer.item_vectors.assign(changed.scorer.item_vectors[::-1])
    outcome = verify(changed, split.test.auxiliary, exported.stock, exported.scann, SETTINGS)
    assert not outcome.passed
    assert "scores of `recommend` differ" in outcome.reason


def test_other_topics_or_none_fail(large, exported, model):
    def reason(original, folders):
        changed = copy.copy(original)
        arrays = {"topic_kernel": np.eye(32, 2), "topic_bias": [0, 1.1]}
        changed.classifier = TopicClassifier(large.model.classifier.topics, arrays)
        return verify(changed, large.new_users, folders.stock, folders.scann, SETTINGS).reason

    assert "its topics differ" in reason(large.model, large)
    assert "no signature 'topics'" in reason(model, exported)


def test_a_search_that_is_too_narrow_fails(large, tmp_path):
    model = large.model.embeddings_only()  # linked items would make up for the search
    stock, scann = tmp_path / "stock", tmp_path / "scann"
    index = ScannIndex(model.scorer.item_vectors.numpy(), partitioned=True)
    for folder in (stock, scann):
        model.save(folder / WEIGHTS_FOLDER)
    narrow = TunedIndex(index, Effort(leaves=1, candidates=32))
    save_signatures(model, stock, IndexedCopy(scann, narrow))
    outcome = verify(model, large.new_users, stock, scann, SETTINGS)
    assert not outcome.passed
    assert 0.1 < outcome.scann_recall < 0.95
