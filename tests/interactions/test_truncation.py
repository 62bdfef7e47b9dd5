import pandas as pd
import pytest

from implicitce import InputError
from implicitce.interactions.events import read_events
from implicitce.interactions.formats.truncation import ends_mid_line
from implicitce.interactions.reader import read_interactions

WHOLE = "user_id,item_id,weight\nu,i,1\n"


@pytest.mark.parametrize("read", [read_interactions, read_events])
@pytest.mark.parametrize("name", ["a.csv.gz", "a.parquet"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9999])
def test_a_cut_archive_is_called_truncated(tmp_path, read, name, share):
    path, table = tmp_path / name, pd.DataFrame({"user_id": range(9000), "item_id": range(9000)})
    (table.to_parquet if "parquet" in name else table.to_csv)(path, index=False)
    assert not ends_mid_line(str(path))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="the file is truncated"):
        read(path)


@pytest.mark.parametrize("rest", [b"v", b"v,", b"v,j,", b'v,"j', b"v,j,1e", b"v,\xc3"])
def test_a_cut_in_mid_line_is_called_truncated(tmp_path, rest):
    (tmp_path / "a.csv").write_bytes(WHOLE.encode() + rest)
    with pytest.raises(InputError, match=r"line 3 \(it ends in mid-line: .* truncated\)"):
        read_interactions(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", WHOLE + "v,j\n"), ("a.csv", WHOLE + "v,j\nw,j,1"), ("a.parquet", WHOLE)],
)
def test_other_faults_are_not(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError) as refused:
        read_interactions(tmp_path / name)
    assert "truncated" not in str(refused.value)
