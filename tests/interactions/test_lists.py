import csv

import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st

from implicitce import Input, InputError
from implicitce.interactions.lists import read_item_names, read_items, read_pairs
from implicitce.interactions.spreadsheets import guarded


def test_formulas_are_guarded_and_handles_and_numbers_are_not():
    formulas = ["=1+1", "=A1", " =A1", "+1+1", "-2+3", "@SUM(A1)", "-cmd|' /C x'!A0", "\tx", "'=1"]
    plain = ["@ann_7", "-12", "+4915", "-1.5", "-", "a=b", "'a", "@zoë"]
    written = guarded(pa.table({"id": formulas + plain}))["id"].to_pylist()
    assert written == [f"'{one}" for one in formulas] + plain


@given(st.lists(st.text("=+-@' a1(\t", min_size=1, max_size=4).filter(str.strip), min_size=1))
def test_a_list_that_we_wrote_is_read_back_as_it_was(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "top.csv"
    pyarrow.csv.write_csv(guarded(pa.table({"user_id": ids, "item_id": ids})), path)
    assert [list(side) for side in read_pairs(path)] == [ids, ids]
    with path.open(newline="") as file:
        assert not any(row[0].lstrip().startswith("=") for row in csv.reader(file))


def test_a_list_of_items_has_no_other_column(tmp_path):
    (tmp_path / "a.csv").write_text("Withdrawn\n\nSKU\n007\n\n7\n")
    assert read_items(tmp_path / "a.csv") == {"007", "7"}
    with pytest.raises(InputError, match="also has 'user_id'"):
        read_items(pa.table({"user_id": [1], "item_id": [2]}))


def test_a_name_holds_in_both_domains_unless_one_is_given():
    rows = {"item_id": [1, 1, 2, 3], "title": ["Book", "Film ", "Both", None]}
    names = read_item_names(pa.table(rows | {"domain": ["auxiliary", "Target", None, None]}))
    assert (names.auxiliary, names.target) == (
        {"1": "Book", "2": "Both"},
        {"1": "Film", "2": "Both"},
    )
    beside_a_log = Input(
        pa.table({"item": [1], "name": ["A"], "genre": ["x"]}), domain_column="app"
    )
    assert read_item_names(beside_a_log).target == {"1": "A"}
    with pytest.raises(InputError, match="row 2: item '1' is named both 'Book' and 'Film'"):
        read_item_names(pa.table(rows))
