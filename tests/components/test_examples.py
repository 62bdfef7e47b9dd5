import numpy as np
import pandas as pd
import tensorflow as tf

from implicitce.components import examples
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.split import pair_domains

COLUMNS = ["user_id", "item_id", "weight"]


def test_each_user_is_one_standard_example(tmp_path):
    visits = pd.DataFrame(
        [("007", "a b", 2.0), ("007", "é\n", 0.5), ("7", "a b", 1)], None, COLUMNS
    )
    follows = pd.DataFrame([("007", "x", 3.0)], None, COLUMNS)
    everyone = pair_domains(read_interactions(visits), read_interactions(follows))
    examples.write_users(everyone, tmp_path)

    records = tf.data.TFRecordDataset([str(path) for path in tmp_path.iterdir()], "GZIP")
    first, second = (tf.train.Example.FromString(r.numpy()).features.feature for r in records)
    assert first["user_id"].bytes_list.value == [b"007"]
    assert first["auxiliary_items"].bytes_list.value == [b"a b", "é\n".encode()]
    assert first["auxiliary_weights"].float_list.value == [2, 0.5]
    assert first["target_items"].bytes_list.value == [b"x"]
    assert second["user_id"].bytes_list.value == [b"7"]
    assert second["target_items"].bytes_list.value == []


def test_users_come_back_from_several_files_and_blocks(tmp_path, split, monkeypatch):
    monkeypatch.setattr(examples, "_BLOCK_USERS", 100)
    monkeypatch.setattr(examples, "_FILE_USERS", 300)
    for name, rows in (("a", split.is_validation), ("b", ~split.is_validation), ("c", slice(0))):
        examples.write_users(split.known.take(rows), tmp_path / name)

    back = examples.read_users([f"{tmp_path}/{name}/*" for name in "abc"])
    for domain in examples.DOMAINS:
        got, expected = getattr(back, domain), getattr(split.known, domain)
        np.testing.assert_array_equal(got.users, expected.users)
        pd.testing.assert_frame_equal(rows_of(got), rows_of(expected))
    assert len(examples.read_user_ids([f"{tmp_path}/c/*"])) == 0


def rows_of(interactions):
    return interactions.to_table().to_pandas().sort_values(COLUMNS, ignore_index=True)
