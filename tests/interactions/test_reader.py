import csv
import gzip
import json
from collections import Counter
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from implicitce import Input, InputError
from implicitce.interactions.limits import MAX_ID_BYTES, MAX_ITEMS_PER_USER, MAX_LINE_BYTES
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


any_id = st.one_of(
    st.sampled_from(["007", "7", "NA", "null", "1e5", "9007199254740993123", "2020-01-01", "=1"]),
    st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]), min_size=1, max_size=6),
    st.text(',;\t|"\n a', min_size=1, max_size=4).map("a{}a".format),
)
any_rows = st.lists(st.tuples(any_id, any_id, st.integers(1, 4000).map((0.25).__mul__)), min_size=1)
any_header = st.sampled_from(
    [
        ("user_id", "item_id", "weight"),
        ("userId", "movieId", "rating"),
        ("USER", "Item ID", "Count"),
    ]
)


def totals(rows):
    expected = Counter()
    for user, item, weight in rows:
        expected[user, item] += weight
    return expected


@settings(max_examples=150)
@given(
    any_rows,
    any_header,
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from([[], [["Visits, by day"], []]]),
    st.sampled_from([(open, "a.csv"), (gzip.open, "a.tsv.gz")]),
    st.sampled_from(".,"),
    st.permutations(range(3)),
)
def test_text_is_read_as_it_was_written(
    tmp_path_factory, rows, header, separator, end, quoting, encoding, title, kind, mark, order
):
    path = tmp_path_factory.getbasetemp() / kind[1]
    typed = [(user, item, str(weight).replace(".", mark)) for user, item, weight in rows]
    with kind[0](path, "wt", newline="", encoding=encoding) as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=end, quoting=quoting)
        writer.writerows([*title, *([row[n] for n in order] for row in (header, *typed))])
    assert pairs(path) == totals(rows)


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.data_type in "fe"):
        cell.data_type = "s"
    book.save(path)


@given(any_rows, any_header, st.sampled_from(["jsonl", "parquet", "xlsx"]), st.integers(1, 3))
def test_shards_of_other_formats_are_too(tmp_path_factory, rows, header, ending, shards):
    folder = tmp_path_factory.mktemp("shards")
    for number in range(min(shards, len(rows))):
        part, path = rows[number::shards], folder / f"{number}.{ending}"
        if ending == "jsonl":
            lines = (json.dumps(dict(zip(header, row, strict=True))) for row in part)
            path.write_text("\n".join(lines))
        elif ending == "parquet":
            pd.DataFrame(part, columns=header).to_parquet(path)
        else:
            write_workbook(path, [header, *part])
    assert pairs(folder) == totals(rows)


@pytest.mark.parametrize(
    "text",
    [
        "Visits\nMade on 2024-01-01, at noon\n\nuser_id,item_id,count\nu,é,1200.5\nv,j,2\n",
        "sep=;\nUser ID;Item ID;Rating\nu;é;1.200,5\n;;\n  \nv;j;2\n",
        'user_id,item_id,count\ru,é,"1,200.5"\rv,j,2',
        "user_id\titem_id\tcount\nu\té\t1\u202f200,50\n\ufeffuser_id\titem_id\tcount\nv\tj\t2\n",
        '"user_id", "item_id", "count"\n"u", "é", 1200.5\n"v", "j", 2\n',
        "Customer ID;Product ID;Name, first;count;ORDERID\nu;é;a, b;1200,5;1\nv;j;c;2;2\n",
        '\ufeff"user","item","count"\nu,é,1200.5\n\ufeff"user","item","count"\nv,j,2\n',
        ",user_id,item_id,count,\n0,u,é,1200.5,\n1,v,j,2,\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert pairs(tmp_path / "a.csv") == {("u", "é"): 1200.5, ("v", "j"): 2}


@pytest.mark.parametrize(
    ("content", "told", "expected"),
    [
        (
            b"who,what,dwell\nu,i,3\n",
            {"user_column": "Who", "item_column": "page,what", "weight_column": "dwell"},
            ("i", 3),
        ),
        (b"user,item,price\nu,i,3\n", {"ignore_columns": "price"}, ("i", 1)),
        (b"user,item,count,rating\nu,i,3,4\n", {"weight_column": "rating"}, ("i", 4)),
        (b"user,item\nu,i\n", {"weight_column": "dwell", "user_column": "visitor"}, ("i", 1)),
        (b"user,domain,sessionId,device,ts\nu,i,17,tv,5\n", {"item_column": "domain"}, ("i", 1)),
        (b"i,u,4.0,1400000000\n", {"header": "item,user,rating,time"}, ("i", 4)),
        (b"user;item;count\nu;i;1.234\n", {"decimal_mark": ","}, ("i", 1234)),
        (
            b'{"user":"u","item":"i","count":1.125}',
            {"decimal_mark": ",", "format": "jsonl"},
            ("i", 1.125),
        ),
        (b"user,item,count\nu,i,4.5\n", {"decimal_mark": ","}, ("i", 4.5)),
        (b"user,item,sessionid,sex\nu,i,5,f\nu,i,6,f\nu,i,7,m\n", {}, ("i", 3)),
        (b"user item\nu i\n", {"separator": " "}, ("i", 1)),
        (b'user\titem\nu\t"12 inch\n', {"quoted": False}, ('"12 inch', 1)),
        (b"user,item\nu,caf\xe9\n", {"encoding": "cp1252"}, ("café", 1)),
        ("user\titem\r\nu\té\r\n".encode("utf-16"), {"encoding": "UTF-16"}, ("é", 1)),
        (b'{"user": "u", "item": 1e5}', {"format": "jsonl"}, ("1e5", 1)),
    ],
)
def test_settings_say_what_a_file_cannot(tmp_path, content, told, expected):
    (tmp_path / "export").write_bytes(content)
    assert pairs(Input(tmp_path / "export", **told)) == {("u", expected[0]): expected[1]}


@pytest.mark.parametrize("told", [{"user_column": "acount"}, {"weight_column": "dwel"}])
def test_a_mistyped_column_is_not_replaced_by_a_usual_one(told):
    table = pa.table({"user": ["u"], "account": ["a"], "item": ["i"], "count": [1], "dwell": [2]})
    with pytest.raises(InputError, match=repr(*told.values())):
        read_interactions(Input(table, **told))


def test_a_warehouses_number_types_match_the_same_digits_in_text(tmp_path):
    digits = "1234567890123456789"
    for kind, value in [
        (pa.int64(), int(digits)),
        (pa.decimal128(38, 0), Decimal(digits)),
        (pa.binary(), digits.encode()),
    ]:
        table = pa.table(
            {"USER_ID": pa.array([value], kind), "ITEM_ID": [7], "COUNT": [Decimal("1.5")]}
        )
        pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
        assert pairs(tmp_path / "a.parquet") == {(digits, "7"): 1.5}


def test_json_keeps_its_numbers_as_typed(tmp_path):
    ids = ["7", '"007"', "1e5", "123456789012345678901234", '"2020-01-01"', "7.0"]
    (tmp_path / "a.json").write_text("".join(f'{{"user": 1, "item": {one}}}\n\n' for one in ids))
    assert pairs(tmp_path / "a.json") == {("1", one.strip('"')): 1 for one in ids}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"user": 1, "item": 2, "count": 3}', "line 1: count None is not a number"),
        ('{"user": 1}', "line 2: item is empty"),
        ('{"user": 1, "item": [2]}', r"line 2: item .* is neither text"),
        ('{"user": 1, "it', "line 2: is not a whole JSON object"),
    ],
)
def test_faults_in_json_name_their_line(tmp_path, second, message):
    (tmp_path / "a.jsonl").write_text('{"user": 1, "item": 2}\n' + second)
    with pytest.raises(InputError, match=message):
        read_interactions(tmp_path / "a.jsonl")


@pytest.mark.parametrize("damaged", [1234567890123456789, 1.1, date(2020, 3, 1), True])
def test_an_id_that_a_spreadsheet_has_changed_is_refused(tmp_path, damaged):
    rows = [["Visits"], [], ["User ID", "Item"], [7, "007"], [], [7, "a"]]
    write_workbook(tmp_path / "a.xlsx", rows)
    assert pairs(tmp_path / "a.xlsx") == {("7", "007"): 1, ("7", "a"): 1}
    write_workbook(tmp_path / "a.xlsx", [*rows, [7, damaged]])
    with pytest.raises(InputError, match=r"sheet 'Sheet', row 7: Item .* store ids as text"):
        read_interactions(tmp_path / "a.xlsx")


def test_the_sheet_with_the_header_is_read_and_two_need_a_choice(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Notes"])
    for title in ("visits", "follows"):
        sheet = book.create_sheet(title)
        sheet.append(["user", "item"])
        sheet.append(["u", title])
        book.save(path)
        assert title == "follows" or pairs(path) == {("u", "visits"): 1}
    assert pairs(Input(path, sheet="follows")) == {("u", "follows"): 1}
    with pytest.raises(InputError, match="'visits', 'follows' all fit"):
        read_interactions(path)


def test_the_limits_hold_to_the_byte(tmp_path):
    path, longest = tmp_path / "a.csv", "x" * MAX_ID_BYTES
    path.write_text(f"user,item,note\nu,{longest},{'y' * (MAX_LINE_BYTES // 2)}\n")
    assert pairs(path) == {("u", longest): 1}
    path.write_text(f"user,item\nu,{longest}x\n")
    with pytest.raises(InputError, match=r"line 2: item .{,60} is above the limit of 16,384 bytes"):
        read_interactions(path)
    for above in (1, 100):
        path.write_text(
            "user,item,note\n" + "u,i,\n" * above + "u,i," + "y" * MAX_LINE_BYTES + "y\n"
        )
        with pytest.raises(InputError, match=f"line {above + 2}: is longer than the limit"):
            read_interactions(path)
    items = np.arange(MAX_ITEMS_PER_USER + 1)
    with pytest.raises(InputError, match="user '0' has 1,000,001 items"):
        read_interactions(pa.table({"user": 0 * items, "item": items}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        (HEADER, "no rows"),
        ("who,item_id\nu,i\n", "line 1: no user_id column"),
        ("user_id,item_id,dwell\nu,i,3\n", "no weight column.*'dwell'"),
        ("user_id,item_id,clicked\nu,i,false\n", "'clicked' could be one"),
        ("user_id,item_id,count,rating\nu,i,3,4\n", "'count' and 'rating'.*weight_column"),
        ("who,what\nu,i\n", "no user_id or item_id column.*user_column=NAME --set item_column"),
        ("user_id,item_id,clicked\nu,i,f\nu,j,t\n", "'clicked' could be one"),
        ("user_id,item_id,amountpaid\nu,i,3\n", "'amountpaid' could be one"),
        ("who,what,\nu,i,x\n", "line 1: no user_id or item_id"),
        ('user\titem\nu\t"Heroes" live\n', "line 2: a quoted field .* quoted=false"),
        ("userId,User ID,item\nu,v,i\n", "'userId' and 'User ID'.*user_column"),
        ("a,b,1\n" + HEADER + "u,i,1\n", "line 2: the header stands right below"),
        ('user_id,item_id\nu,"i\nv,j\nw,k\n', "line 2: a quoted field is not closed"),
        ('user_id,item_id\nu,"i\nv,"j\nw,k\n', "line 2: a quoted field is not closed"),
        ("user_id;item_id;count\nu;i;1.234\n", "line 2: count '1.234' could have thousands"),
        (HEADER + 'u,i,2\nu,j,"1,234"\n', "line 3: weight '1,234' could have thousands"),
        (HEADER + 'u,i,1.5\nu,j,"1,5"\n', "line 3: weight '1,5' has another decimal mark"),
        ("Title\n\n" + HEADER + ",,\n \nu,i,1\nTotal,,1\n", "line 7: item_id is empty"),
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
