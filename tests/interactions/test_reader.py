import csv
import gzip
from collections import Counter

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from implicitce import InputError
from implicitce.interactions.reader import read_interactions

HEADER = "user_id,item_id,weight\n"


def pairs(source):
    rows = read_interactions(source).to_table().to_pylist()
    return {(row["user_id"], row["item_id"]): row["weight"] for row in rows}


def test_ids_stay_as_typed_and_repeated_pairs_add_up(tmp_path):
    ids = ["007", "7", "NA", "null", "1e5", "9007199254740993123", " x"]
    path = tmp_path / "a.csv"
    path.write_text(HEADER + "".join(f"01,{item},1.5\n" for item in [*ids, "7"]))
    assert pairs(path) == {("01", item): 3 if item == "7" else 1.5 for item in ids}


def test_every_kind_of_source_gives_the_same(tmp_path):
    frame = pd.DataFrame({"user_id": [1, 1, 2], "item_id": ["a", "a", "b"]})
    frame.to_csv(tmp_path / "a.csv.gz", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "excel.csv").write_bytes(
        b"\xef\xbb\xbfUser_ID, Item_ID\r\n1, a\r\n\r\n1, a\r\n2, b\r\n"
    )
    for source in (frame, frame.astype("category"), pa.table(frame), *tmp_path.iterdir()):
        assert pairs(source) == {("1", "a"): 2, ("2", "b"): 1}


any_id = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=6)


@given(st.lists(st.tuples(any_id, any_id, st.integers(1, 1000)), min_size=1, max_size=20))
def test_what_is_written_is_read(tmp_path_factory, rows):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("user_id", "item_id", "weight"), *rows])
    expected = Counter()
    for user, item, weight in rows:
        expected[user, item] += weight
    assert pairs(path) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "no rows"),
        ("user,item_id\nu,i\n", "line 1: no user_id column"),
        ("user_id,item_id,count\nu,i,3\n", "no weight column.*'count'"),
        ("user_id,item_id,weight,Weight\nu,i,3,4\n", "more than one weight"),
        (HEADER + 'u,"two\nlines",1\n\nu,j,-2\n', "line 5: weight '-2' is negative"),
        (HEADER + "u,i,many\n", "line 2: weight 'many' is not a number"),
        (HEADER + "u,i,1\nu,j,\n", "line 3: weight '' is not a number"),
        (HEADER + "u,i,nan\n", "line 2: weight 'nan' is not a number"),
        (HEADER + "u,i,1e39\n", "line 2: .* above the limit"),
        (HEADER + "u,i,1\n,j,1\n", "line 3: user_id is empty"),
        (HEADER + "u,i,1\nu,j\n", "line 3: 2 fields where the header has 3"),
        (HEADER + "u,caf\xe9,1\n", "line 2: not UTF-8"),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(tmp_path, content, message):
    path = tmp_path / "visits.csv"
    path.write_text(content, "latin-1")
    with pytest.raises(InputError, match=rf"visits\.csv.*{message}"):
        read_interactions(path)


def test_a_cut_off_archive_is_refused(tmp_path):
    whole = gzip.compress((HEADER + "".join(f"u{n},i{n},1\n" for n in range(50_000))).encode())
    (tmp_path / "a.csv.gz").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"a\.csv\.gz"):
        read_interactions(tmp_path / "a.csv.gz")


def test_float_ids_are_refused_since_they_may_have_lost_digits(tmp_path):
    table = pa.table({"user_id": [1.0], "item_id": ["a"]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(InputError, match="user_id holds double"):
        read_interactions(tmp_path / "a.parquet")
