import pandas as pd
import pytest

from implicitce.components.files import sha256_of
from implicitce.interactions.errors import InputError
from implicitce.interactions.events import read_events
from implicitce.interactions.lists import read_pairs
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.shards import list_shards, would_read

HEADER = "user_id,item_id,weight\n"


@pytest.fixture
def folder(tmp_path):
    files = {
        "part-1.csv": HEADER + "b,x,1\na,x,2\n",
        "part-0.csv": HEADER + "a,x,0.5\n",
        "part-2.csv": HEADER,
        "day=2/part-0.csv": HEADER + "7,y,3\n",
        **dict.fromkeys(["_SUCCESS", ".hidden.csv", "part-0.crc", "_temporary/part-9.csv"], "junk"),
    }
    for name, text in files.items():
        file = tmp_path / "in [1]" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return tmp_path / "in [1]"


def test_listing_is_sorted_and_skips_what_is_not_data(folder):
    def names(source):
        return [str(shard.relative_to(folder)) for shard in list_shards(source)]

    everything = ["day=2/part-0.csv", "part-0.csv", "part-1.csv", "part-2.csv"]
    assert names(folder) == names(folder / "*") == names(folder / "**/*.csv") == everything
    assert names(folder / "part-[01].csv") == everything[1:3]
    assert names(folder / ".hidden.csv") == [".hidden.csv"]
    (folder / "empty").mkdir()
    for source, cause in (("*.parquet", "no match"), ("empty", "no data file"), ("a", "no such")):
        with pytest.raises(InputError, match=cause):
            list_shards(folder / source)


def test_shards_of_any_format_read_as_one_file(folder):
    assert read_events(folder).totals().weights.sum() == 6.5
    assert read_pairs(folder)[0].tolist() == ["7", "a", "b", "a"]
    pd.DataFrame({"item_id": ["y"], "user_id": [7]}).to_parquet(folder / "more.parquet")
    rows = read_interactions(folder).to_table().to_pandas().values.tolist()
    assert rows == [["7", "y", 4], ["a", "x", 2.5], ["b", "x", 1]]
    assert read_events(folder).totals().weights.sum() == 7.5
    pd.DataFrame({"item_id": ["y"], "user_id": [7], "ts": [1]}).to_parquet(folder / "more.parquet")
    with pytest.raises(InputError, match=r"more\.parquet has numbers"):
        read_events(folder)


@pytest.mark.parametrize("read", [read_interactions, read_events])
def test_a_fault_names_its_shard_and_line(folder, read):
    with pytest.raises(InputError, match="has a header but no rows"):
        read(folder / "part-2.*")
    (folder / "part-2.csv").write_text(HEADER + "a,x,1\nb,x,-1\n")
    with pytest.raises(InputError, match=r"part-2\.csv, line 3: weight '-1' is negative"):
        read(folder)


def test_the_hash_covers_every_shard_and_nothing_else(folder):
    before = sha256_of(folder)
    (folder / "_SUCCESS").write_text("other")
    assert sha256_of(folder) == before
    (folder / "part-2.csv").write_text(HEADER + "c,x,1\n")
    assert sha256_of(folder) != before


def test_an_output_must_not_become_a_shard(folder):
    assert would_read(folder, folder / "top.csv")
    assert would_read(folder / "*", folder / "run/top.csv")
    assert would_read(folder / "part-*", folder / "part-top.csv")
    assert not would_read(folder / "part-*", folder / "top.csv")
    assert not would_read(folder, folder / "_results/top.csv")
    assert not would_read(folder, folder.parent / "top.csv")
