import shutil

import numpy as np
import pandas as pd
import pytest

from implicitce.cli import batch
from implicitce.interactions.errors import InputError
from implicitce.models.blocklist import write_blocklist
from implicitce.serving import bulk, bulk_requests
from implicitce.serving.bulk import IndexedRecommender
from implicitce.serving.requests import serialize_example


def pairs(lists):
    rows = [(user, item) for user, items in lists.items() for item in items]
    return pd.DataFrame(rows, columns=["user_id", "item_id"])


def served(caller, users, k, **lists):
    """One user at a time, over gRPC."""
    rows = []
    for user, history in zip(users.users, users.weights, strict=True):
        own = {name: [i.encode() for i in each.get(user, ())] for name, each in lists.items()}
        ids = [item.encode() for item in users.items[history.indices]]
        answer = caller.ask(examples=[serialize_example(ids, history.data, k, **own)])
        for place in range(answer["count"][0]):
            item, score = answer["item_ids"][0, place].decode(), answer["scores"][0, place]
            rows.append((user, place + 1, item, score))
    return pd.DataFrame(rows, columns=["user_id", "rank", "item_id", "score"])


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-5)


@pytest.fixture(scope="module")
def indexed(large):
    with IndexedRecommender(large.stock.parent.parent) as recommender:
        yield recommender


def test_answers_are_the_servers(large, indexed, large_servers, monkeypatch):
    monkeypatch.setattr(bulk, "BLOCK_USERS", 16)
    users = large.new_users.take(slice(120))
    plain = indexed.recommend(users, 5)
    best = plain.groupby("user_id")["item_id"].agg(list)
    exclude = {user: [*best[user][:3], "unknown"] for user in users.users[:40:2]}
    allow = {user: large.model.catalogue.ids[n::90] for n, user in enumerate(users.users[30:45])}
    allow[users.users[50]] = ["unknown"]
    listed = indexed.recommend(users, 5, exclude=pairs(exclude), allow=pairs(allow))
    assert large.report.leaves > 1
    assert users.users[50] not in set(listed["user_id"])
    caller = large_servers["scann"]
    assert_same(plain, served(caller, users, 5))
    assert_same(listed, served(caller, users, 5, exclude=exclude, allow=allow))


def test_a_stranger_gets_the_popular_items(large, indexed):
    stranger = pairs({"é": ["never seen"]})
    assert_same(indexed.recommend(stranger, 3), large.model.recommend(stranger, 3))


def test_the_command_obeys_the_blocklist(tmp_path, large, indexed, monkeypatch, capsys):
    version, users, out = tmp_path / "copy", tmp_path / "users.csv", tmp_path / "top.parquet"
    large.new_users.to_table().to_pandas().to_csv(users, index=False)
    blocked = set(indexed.recommend(users, 1)["item_id"])
    write_blocklist(shutil.copytree(large.scann, version), blocked)
    batch.write_recommendations(version, users, out, 4, approximate=True)
    written = pd.read_parquet(out)
    assert len(written) == 4 * len(large.new_users)
    assert not blocked & set(written["item_id"])

    monkeypatch.setattr(batch, "_SLOW_SCORES", len(large.new_users) * len(large.model.catalogue))
    assert "--approximate" not in capsys.readouterr().out
    batch.write_recommendations(version, users, out, 4)
    assert "--approximate" in capsys.readouterr().out


def test_like2vec_answers_are_the_servers(small_like2vec, serving):
    folders, users = small_like2vec, small_like2vec.users.take(slice(30))
    timed = users.to_table().to_pandas().assign(timestamp=1)
    with IndexedRecommender(folders.stock) as indexed, serving(folders.scann.parent) as caller:
        assert_same(indexed.recommend(timed, 5), served(caller, users, 5))


def test_nothing_is_cut_to_the_served_limits(large, indexed, monkeypatch):
    monkeypatch.setattr(bulk, "MAX_K", 20)
    monkeypatch.setattr(bulk_requests, "MAX_HISTORY", 3)
    monkeypatch.setattr(bulk_requests, "MAX_FILTER", 2)
    inputs, items = large.model.scorer.input_ids, large.model.catalogue.ids
    user = pairs({"u": np.append(inputs[:3], "unknown")})
    assert len(indexed.recommend(user, 20, exclude=pairs({"u": items[:2]}))) == 20
    with pytest.raises(InputError, match="k = 21 is above"):
        indexed.recommend(user, 21)
    with pytest.raises(InputError, match="'u' has 4 known items in their history"):
        indexed.recommend(pairs({"u": inputs[:4]}))
    for name in ("exclude", "allow"):
        with pytest.raises(InputError, match=f"'u' has 3 known items in {name}"):
            indexed.recommend(user, **{name: pairs({"u": items[:3]})})


def test_a_model_without_a_scann_export_is_refused(tmp_path, large):
    large.model.save(tmp_path / "saved")
    shutil.copytree(large.stock, tmp_path / "serving/1")
    for path in (tmp_path / "saved", tmp_path):
        with pytest.raises(InputError, match="has no ScaNN export"):
            IndexedRecommender(path)
