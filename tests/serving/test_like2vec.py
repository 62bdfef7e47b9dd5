"""Like2Vec through the same export, index and check as ImplicitCE."""

from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from implicitce import Like2Vec
from implicitce.interactions.synthetic import generate
from implicitce.serving.requests import serialize_example
from implicitce.serving.servable import Servable
from implicitce.serving.settings import IndexSettings
from implicitce.serving.verify import verify


@pytest.fixture(scope="module", params=["cosine", "regression"])
def like2vec(export_to, request):
    everyone = generate(users=2400, target_items=1600).target
    known = everyone.take(slice(2000))
    model = Like2Vec(dimensions=16, walks=3, scoring=request.param).fit(known)
    folders = export_to(model, known, partition_from=1000, sample_users=300)
    return SimpleNamespace(model=model, new_users=everyone.take(slice(2000, None)), **vars(folders))


def test_a_tuned_index_keeps_its_recall_for_new_users(like2vec):
    assert like2vec.report.leaves > 1
    result = verify(
        like2vec.model, like2vec.new_users, like2vec.stock, like2vec.scann, IndexSettings()
    )
    assert result.passed, result.reason


@pytest.mark.parametrize("export", ["stock", "scann"])
def test_a_user_gets_k_items_that_they_lack_where_k_exist(like2vec, export):
    ids = [item.encode() for item in like2vec.model.catalogue.ids]
    chess = [item for item in ids if b"chess" in item]
    histories = [chess[:3], chess, ids[4:], ids, [b"unknown"], []]
    examples = np.array([serialize_example(history, [], 40) for history in histories], object)
    with closing(Servable(getattr(like2vec, export))) as servable:
        answer, alone, empty = (
            servable.run("serving_default", {"examples": rows})
            for rows in (examples, examples[:1], examples[:0])
        )
    assert empty["count"].shape == (0,)
    assert answer["count"].tolist() == [40, 40, 4, 0, 40, 40]
    for history, items, count in zip(histories, answer["item_ids"], answer["count"], strict=True):
        assert len(set(items[:count]) - set(history)) == count
        assert set(items[count:]) <= {b""}
    assert all(b"chess" in item for item in answer["item_ids"][0, :10])
    np.testing.assert_allclose(alone["scores"][0], answer["scores"][0], 1e-4)


def test_where_no_search_can_promise_the_recall_both_exports_are_exact(small_like2vec, export_to):
    model, users = small_like2vec.model, small_like2vec.users.take(slice(50))
    folders = export_to(model, users, min_recall=1)
    assert (small_like2vec.report.leaves, folders.report.leaves) == (1, 0)
    result = verify(model, users, folders.stock, folders.scann, IndexSettings(min_recall=1))
    assert (result.passed, result.scann_recall) == (True, 1)
