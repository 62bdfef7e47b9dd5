import copy
import shutil

import numpy as np
import pytest

from implicitce import ImplicitCE
from implicitce.models.store import WEIGHTS_FOLDER
from implicitce.models.topics import TopicClassifier
from implicitce.serving.index import Effort, ScannIndex, TunedIndex
from implicitce.serving.settings import IndexSettings
from implicitce.serving.signatures import save_signatures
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


def test_another_models_export_fails(exported, large):
    outcome = verify(large.model, large.new_users, large.stock, exported.scann, SETTINGS)
    assert not outcome.passed
    assert outcome.reason == "the ScaNN export is faulty: it carries another model's weights"


def test_other_scores_under_the_same_name_fail(exported, split):
    changed = ImplicitCE.load(exported.stock)
    changed.scorer.item_vectors.assign(changed.scorer.item_vectors[::-1])
    outcome = verify(changed, split.test.auxiliary, exported.stock, exported.scann, SETTINGS)
    assert not outcome.passed
    assert "scores of `recommend` differ" in outcome.reason


def test_other_topics_or_none_fail(export_to, exported, model, split):
    def with_bias(bias):
        classified = copy.copy(model)
        arrays = {"topic_kernel": np.eye(model.settings.dimensions, 2), "topic_bias": [0, bias]}
        classified.classifier = TopicClassifier(np.array(["chess", "日本語"], object), arrays)
        return classified

    def reason(expected, folders):
        return verify(expected, split.test.auxiliary, folders.stock, folders.scann, SETTINGS).reason

    folders = export_to(with_bias(1), split.known.auxiliary)
    assert reason(with_bias(1), folders).startswith("both exports answer as the model does")
    assert "its topics differ" in reason(with_bias(1.1), folders)
    assert "no signature 'topics'" in reason(with_bias(1), exported)


def test_a_search_that_is_too_narrow_fails(large, tmp_path, tmp_path_factory):
    model = large.model.embeddings_only()  # linked items would make up for the search
    stock = tmp_path_factory.mktemp("stock")
    model.save(stock / WEIGHTS_FOLDER)
    save_signatures(model, stock)
    index = ScannIndex(model.scorer.item_vectors.numpy(), partitioned=True)
    model.save(tmp_path / WEIGHTS_FOLDER)
    save_signatures(model, tmp_path, TunedIndex(index, Effort(leaves=1, candidates=32)))
    outcome = verify(model, large.new_users, stock, tmp_path, SETTINGS)
    assert not outcome.passed
    assert 0.1 < outcome.scann_recall < 0.95
