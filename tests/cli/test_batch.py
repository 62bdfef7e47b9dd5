import json

import numpy as np
import pandas as pd
import pyarrow.parquet
import pytest

from implicitce import ImplicitCE, Like2Vec
from implicitce.cli.batch import write_embeddings, write_recommendations


@pytest.fixture
def newcomers(tmp_path, synthetic):
    known = synthetic.auxiliary.items
    path = tmp_path / "new.csv"
    path.write_text(f'user_id,item_id\n007,{known[0]}\n7,{known[1]}\n"a,b",never-seen\n')
    return path


def test_recommend_writes_what_the_python_api_answers(tmp_path, pushed, newcomers, command):
    out = tmp_path / "top.csv"
    result = command(
        "recommend", "--model", pushed.out, "--auxiliary", newcomers, "-k", "3", "--out", out
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "Wrote 9 rows for 3 users" in result.stdout
    assert "1 of them have no item that the model knows" in result.stdout
    assert out.read_text().splitlines()[1].startswith('"007",1,')
    expected = ImplicitCE.load(pushed.out).recommend(newcomers, k=3)
    written = pd.read_csv(out, dtype={"user_id": str})
    pd.testing.assert_frame_equal(written, expected, check_dtype=False, atol=1e-5)


def test_embed_writes_what_the_python_api_answers(tmp_path, pushed, newcomers, in_process):
    out, base_path = tmp_path / "vectors.parquet", pushed.out / "serving_scann"
    result = in_process("embed", "--model", base_path, "--auxiliary", newcomers, "--out", out)
    assert (result.returncode, result.stderr) == (0, "")
    expected = ImplicitCE.load(pushed.out).embed(newcomers)
    pd.testing.assert_frame_equal(pd.read_parquet(out), expected, atol=1e-5)
    assert set(tmp_path.iterdir()) == {newcomers, out}
    (version,) = base_path.glob("[0-9]*")
    assert pyarrow.parquet.read_schema(out).metadata[b"model_version"] == version.name.encode()


def test_embed_writes_the_items(tmp_path, pushed, in_process):
    result = in_process("embed", "--model", pushed.out, "--items", "--out", tmp_path / "items.npy")
    assert (result.returncode, result.stderr) == (0, "")
    model = ImplicitCE.load(pushed.out)
    np.testing.assert_array_equal(np.load(tmp_path / "items.npy"), model.item_embeddings())
    assert json.loads((tmp_path / "items.ids.json").read_text()) == model.catalogue.ids.tolist()
    stamp = json.loads((tmp_path / "items.npy.json").read_text())
    assert (stamp["of"], stamp["embedding_space"]) == ("items", model.embedding_space)


def test_both_commands_take_like2vec(tmp_path, synthetic, newcomers):
    model, saved = Like2Vec(dimensions=8).fit(synthetic.auxiliary), tmp_path / "model"
    model.save(saved)
    write_recommendations(saved, newcomers, tmp_path / "top.parquet", 3)
    top = pd.read_parquet(tmp_path / "top.parquet")
    pd.testing.assert_frame_equal(top, model.recommend(newcomers, 3))
    write_embeddings(saved, newcomers, tmp_path / "users.csv")
    users = pd.read_csv(tmp_path / "users.csv", dtype={"user_id": str})
    pd.testing.assert_frame_equal(users, model.embed(newcomers), check_dtype=False, atol=1e-6)
    stamp = json.loads((tmp_path / "users.csv.json").read_text())
    assert (stamp["model"], stamp["model_version"]) == ("Like2Vec", None)


def test_embed_needs_users_or_items_and_spares_its_input(tmp_path, pushed, newcomers, refusal):
    start = ["embed", "--model", pushed.out, "--out", tmp_path / "users.npy"]
    assert "either --auxiliary" in refusal(*start)
    assert "either --auxiliary" in refusal(*start, "--items", "--auxiliary", newcomers)
    companion = newcomers.rename(tmp_path / "users.ids.json")
    assert "is the input file" in refusal(*start, "--auxiliary", companion)


@pytest.mark.parametrize("name", ["recommend", "embed"])
def test_bad_arguments_are_refused(tmp_path, pushed, newcomers, refusal, name):
    def refuse(out, model=pushed.out, auxiliary=newcomers):
        return refusal(name, "--model", model, "--auxiliary", auxiliary, "--out", out)

    before, alias = newcomers.read_text(), tmp_path / "alias.csv"
    alias.symlink_to(newcomers)
    assert "is the input file" in refuse(newcomers)
    assert "is the input file" in refuse(alias)
    assert "inside the model" in refuse(next(pushed.out.glob("serving/*/**/items.parquet")))
    assert "must end in .csv or .parquet" in refuse(tmp_path / "out.json")
    assert "no such folder" in refuse(tmp_path / "absent/out.csv")
    assert "holds no model" in refuse(tmp_path / "out.csv", model=tmp_path)
    assert "no such file" in refuse(tmp_path / "out.csv", auxiliary=tmp_path / "absent.csv")
    assert set(tmp_path.iterdir()) == {newcomers, alias}
    assert newcomers.read_text() == before


def test_k_must_be_positive(tmp_path, newcomers, refusal):
    inputs = ["--model", tmp_path, "--auxiliary", newcomers]
    assert "at least 1" in refusal("recommend", *inputs, "-k", "0", "--out", tmp_path / "out.csv")
