import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from implicitce import ImplicitCE, InputError
from implicitce.interactions.reader import read_interactions
from implicitce.models.store import WEIGHTS_FOLDER
from implicitce.serving.client import Client
from implicitce.serving.export import export
from implicitce.serving.settings import IndexSettings
from implicitce.serving.verify import verify

# Nothing of ours is imported, and ScaNN only once the stock model has answered.
FRESH_PROCESS = """
import json, sys
import tensorflow as tf

stock, scann_model, item_ids, weights = json.load(sys.stdin)

def ask(folder):
    model = tf.saved_model.load(folder)
    out = model.signatures["recommend"](
        item_ids=tf.constant([item_ids]), weights=tf.constant([weights]),
        length=tf.constant([len(item_ids)]), k=tf.constant([10]))
    embedded = model.signatures["embed"](examples=tf.constant([b"", b"\\xff"]))
    assert embedded["known_items"].numpy().tolist() == [0, 0]
    return [item.decode() for item in out["item_ids"].numpy()[0]], out["scores"].numpy()[0].tolist()

answers = [ask(stock)]
try:
    tf.saved_model.load(scann_model)
    sys.exit("the ScaNN model loaded without its ops")
except (RuntimeError, FileNotFoundError, tf.errors.NotFoundError):
    import scann
print(json.dumps([*answers, ask(scann_model)]))
"""


def nodes(folder):
    graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0].graph_def
    return [*graph.node, *(node for f in graph.library.function for node in f.node_def)]


def test_both_exports_answer_as_the_model_in_a_fresh_process(large):
    user = large.new_users.take(slice(1))
    rows = user.to_table().to_pydict()
    job = json.dumps([str(large.stock), str(large.scann), rows["item_id"], rows["weight"]])
    done = subprocess.run(
        [sys.executable, "-c", FRESH_PROCESS], input=job, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    expected = large.model.recommend(user.to_table(), 10**6).set_index("item_id")["score"]
    stock, scann = json.loads(done.stdout)
    assert stock[0] == list(expected.index[:10])
    assert len(set(scann[0]) & set(stock[0])) >= 5  # recall is promised only on average
    for items, scores in (stock, scann):
        np.testing.assert_allclose(scores, expected[items], rtol=1e-5, atol=1e-5)


def test_a_partitioned_index_keeps_its_recall_for_new_users(large, large_servers):
    assert large.report.leaves_to_search < large.report.leaves / 2
    assert large.report.recall >= 0.95
    table = large.new_users.take(slice(200)).to_table()
    exact = large.model.recommend(table, 10).groupby("user_id")["item_id"].agg(set)
    hits = 0
    with Client(large_servers["scann"].address, "model", timeout=60) as client:
        for user, rows in table.to_pandas().groupby("user_id"):
            found = client.recommend(rows.set_index("item_id")["weight"])
            hits += len(exact[user] & set(found.item_ids))
    assert hits / (10 * len(exact)) >= 0.95


def test_graphs_hold_no_table_no_assertion_and_only_the_expected_custom_ops(large):
    for folder, custom in [
        (large.stock, set()),
        (large.scann, {"Scann>TensorsToScann", "Scann>ScannSearchBatched"}),
    ]:
        graph = nodes(folder)
        assert {node.op for node in graph if ">" in node.op} == custom
        assert not {"Assert", "PyFunc", "EagerPyFunc"} & {node.op for node in graph}
        constants = [node for node in graph if node.op == "Const"]
        assert max(node.ByteSize() for node in constants) < 8000


def test_no_file_holds_a_user_id(exported, split):
    users = [user.encode() for user in split.known.auxiliary.users[::20]]
    for file in exported.stock.parent.parent.rglob("*"):
        if file.is_file():
            content = file.read_bytes()
            assert not any(user in content for user in users), file


def test_each_version_carries_the_model_stored_once(exported, model, synthetic):
    users = synthetic.auxiliary.take(slice(5))
    for folder in (exported.stock, exported.scann):
        np.testing.assert_array_equal(ImplicitCE.load(folder).scores(users), model.scores(users))
    for file in (exported.stock / WEIGHTS_FOLDER).iterdir():
        assert file.samefile(exported.scann / WEIGHTS_FOLDER / file.name)


def test_an_export_is_never_written_over(exported, model, synthetic, tmp_path):
    with pytest.raises(InputError, match="already exists"):
        export(model, synthetic.auxiliary, tmp_path / "new", exported.scann, IndexSettings())
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("size", [1, 10])
def test_tiny_catalogues_with_awkward_ids(export_to, serving, size):
    names = ["a\nb", "nul\0", "é 🙂", " ", "007", "7", "x\r\n", '"q",', "\t", "z"]
    rows = [(f"u{n}", (n + step) % 10) for n in range(80) for step in range(2)]

    def frame(items):
        return pd.DataFrame(
            [(u, names[i % items]) for u, i in rows], columns=["user_id", "item_id"]
        )

    model = ImplicitCE(dimensions=4, units=8, epochs=1).fit(frame(10), frame(size))
    histories = read_interactions(frame(10))
    folders = export_to(model, histories)
    outcome = verify(model, histories, folders.stock, folders.scann, IndexSettings())
    assert outcome.passed, outcome.reason
    with serving(folders.scann.parent, rest_api_port=-1) as caller:
        for address in (caller.address, f"http://{caller.server.rest_address}"):
            with Client(address, "model", timeout=60) as client:
                ranking = client.recommend(names, 50)
                assert (sorted(ranking.item_ids), ranking.known_items) == (sorted(names[:size]), 10)
                assert set(client.recommend(names, 50, exclude=names[::2]).item_ids) == set(
                    names[1:size:2]
                )
