from datetime import date, datetime, timedelta, timezone

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from implicitce import Input, InputError
from implicitce.interactions.input_settings import InputSettings
from implicitce.interactions.reader import read_domains, read_interactions

LOG = """visitor,page,surface,timestamp
ann,a,Web,2024-05-31T23:59:59Z
ann,a,web,2024-05-02
ann,b,app,2024-05-02
ann,c,web,2024-06-01
bob,b,app,2024-06-01T01:00:00+02:00
bob,d,app,2024-06-01
bob,e,mail,2024-07-01
"""
COLUMNS = {"user_column": "visitor", "item_column": "page", "domain_column": "surface"}


def weights(read):
    return {row["item_id"]: row["weight"] for row in read.to_table().to_pylist()}


def sides(tmp_path, **told):
    log = tmp_path / "log.csv"
    log.write_text(LOG)
    both = read_domains(*InputSettings.parse(COLUMNS | told).domains(log, log))
    return ["".join(one.items) for one in both]


@pytest.mark.parametrize(
    ("told", "expected"),
    [
        ({"auxiliary_domain": "web", "target_domain": "APP"}, ["ac", "bd"]),
        ({"target_domain": "app"}, ["ace", "bd"]),
        ({"auxiliary_domain": "web"}, ["ac", "bde"]),
        ({"cut": date(2024, 6, 1)}, ["ab", "cde"]),
        ({"cut": 20240601, "auxiliary_domain": "web", "target_domain": "app"}, ["a", "d"]),
        ({"cut": "1 June 2024", "auxiliary_domain": "app", "target_domain": "app"}, ["b", "d"]),
    ],
)
def test_one_log_gives_both_domains(tmp_path, told, expected):
    assert sides(tmp_path, **told) == expected


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({}, r"is both the auxiliary and the target input.*'Web', 'app', 'mail', 'web'"),
        ({"target_domain": "ap"}, "no row of the domain 'ap', only 'Web', 'app'"),
        ({"target_domain": "app", "domain_column": []}, "no domain column.*'surface'"),
        ({"auxiliary_domain": "app", "target_domain": "App"}, "needs a cut"),
        ({"cut": 2023}, "no row before 2023; .* spans 2024-05-02 to 2024-07-01"),
        ({"cut": 17}, "cannot be taken for dates"),
        ({"cut": "01/06/2024"}, "setting cut = '01/06/2024'"),
    ],
)
def test_a_log_that_gives_no_two_domains_says_why(tmp_path, told, message):
    with pytest.raises(InputError, match=message):
        sides(tmp_path, **told)


def test_a_fault_keeps_its_line_after_rows_are_left_out(tmp_path):
    (tmp_path / "a.csv").write_text("user,item,domain\nu,,login\nu,i,web\n,i,web\n")
    with pytest.raises(InputError, match="line 4: user is empty"):
        read_interactions(Input(tmp_path / "a.csv", domain="web"))


def test_rows_that_are_left_out_still_show_how_numbers_and_dates_are_written(tmp_path):
    rows = "u\ta\t2,5\t31/01/2024\tweb\nu\tb\t1.200\t01/02/2024\tapp\nu\tc\t\t\tmail\n"
    (tmp_path / "a.tsv").write_text("user\titem\tcount\tdate\tdomain\n" + rows)
    read = read_interactions(Input(tmp_path / "a.tsv", domain="app", since="2024-01-15"))
    assert weights(read) == {"b": 1200}


@pytest.mark.parametrize("times", [[202301, 202407], [2024013112, 2024070100]])
def test_short_dates_of_digits_are_not_unix_time(times):
    table = pa.table({"user": [1, 1], "item": ["a", "b"], "time": times})
    assert list(read_interactions(Input(table, since="2024-06-01")).items) == ["b"]


@pytest.mark.parametrize(
    ("told", "message"),
    [
        ({"date_format": "%d/%m/%Y %H:%m"}, "each field once"),
        ({"date_format": "dd/mm/yyyy"}, "must be a strptime pattern"),
        ({"time_column": "when", "date_format": "%d/%m/%Y"}, "does not match date_format"),
        ({}, "no time column.*'when'"),
    ],
)
def test_a_refused_time_names_what_would_mend_it(told, message):
    frame = pd.DataFrame({"user": [1], "item": [1], "count": [1], "when": ["01/02/2024 10:00"]})
    with pytest.raises(InputError, match=message):
        read_interactions(Input(frame, since=2020, **told))


def test_weights_halve_with_age_from_the_cut_or_the_newest_shard(tmp_path):
    (tmp_path / "1.csv").write_text("user,item,count,date\nu,a,8,2024-01-01\nu,b,8,2024-01-11\n")
    (tmp_path / "2.csv").write_text("user,item,count,date\nu,a,8,2024-01-21\nu,old,1,1980-01-01\n")
    decayed = weights(read_interactions(Input(tmp_path, half_life_days=10)))
    assert decayed == {"a": 2 + 8, "b": 4, "old": 2.0**-40}
    decayed = weights(read_interactions(Input(tmp_path, half_life_days=10, before="2024-01-16")))
    assert decayed == pytest.approx({"a": 8 * 0.5**1.5, "b": 8 * 0.5**0.5, "old": 2.0**-40})


SPELLINGS = {
    **{
        pattern: lambda time, pattern=pattern: time.strftime(pattern)
        for pattern in (
            "%Y-%m-%dT%H:%M:%SZ",
            "%Y-%m-%d %H:%M:%S.%f UTC",
            "%Y/%m/%d %H:%M",
            "%d.%m.%Y %H:%M",
            "%d/%m/%Y, %H:%M:%S",
            "%-m/%-d/%Y %-I:%M %p",
            "%-m/%-d/%y %H:%M",
            "%b %-d, %Y %H:%M",
            "%d %B %Y %H:%M",
            "%d-%b-%y %H:%M",
            "%a, %d %b %Y %H:%M:%S GMT",
            "%Y%m%d%H%M%S",
            "%Y%m%d%H%M",
        )
    },
    "capitals": lambda time: time.strftime("%d %b %Y %I:%M %p").upper(),
    "zone": lambda time: time.astimezone(timezone(timedelta(hours=-8))).isoformat(),
    "seconds": lambda time: str(int(time.timestamp())),
    "fractions": lambda time: time.timestamp() + 0.5,
    "milliseconds": lambda time: int(time.timestamp()) * 10**3,
    "nanoseconds": lambda time: str(int(time.timestamp()) * 10**9),
    "typed": lambda time: time.astimezone(timezone(timedelta(hours=9))),
}
any_minute = st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)).map(
    lambda time: time.replace(second=0, microsecond=0, tzinfo=timezone.utc)
)


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=10)
@given(st.lists(any_minute, min_size=1, max_size=8))
def test_every_spelling_of_a_time_falls_on_its_side_of_the_cut(spelling, times):
    times = [*times, datetime(1974, 1, 31, tzinfo=timezone.utc)]  # its day tells the order
    written = list(map(SPELLINGS[spelling], times))
    if spelling == "%d-%b-%y %H:%M":  # where a century begins is the library's choice
        times = [pd.Timestamp(text, tz="UTC") for text in written]
    table = pa.table({"user": [1] * len(times), "item": range(len(times)), "time": written})
    later = read_interactions(Input(table, since=times[0].isoformat()))
    assert set(later.items) == {str(n) for n, time in enumerate(times) if time >= times[0]}


@pytest.mark.parametrize(
    "times",
    [
        ["01/02/2024", "03/04/2024"],
        ["13/02/2024", "02/13/2024"],
        ["24/01/15", "24/01/16"],
        ["2024-01-01", "2024-13-01"],
        ["2024-01-01", "2024-02-30"],
        ["2024-01-01", "12:30"],
        ["2024-01-01", "now"],
        ["2024-01-01", "March 2024"],
        ["2024-01-01", "2024-01-01 10:00 EST"],
        ["2024-01-01", "2024-01-01 10:00 GMT+2"],
        ["2024-01-01", "Jan 2, 2024 10:00 PM ET"],
    ],
)
def test_a_time_that_could_be_misread_is_refused(times):
    table = pa.table({"user": [1, 1], "item": [1, 2], "time": times})
    with pytest.raises(InputError, match=r"row \d: time .*date_format"):
        read_interactions(Input(table, since="1990"))


def test_a_format_settles_the_order_and_plain_numbers_are_compared_as_they_are():
    table = pa.table({"user": [1, 1], "item": ["a", "b"], "time": ["01/02/2024", "02/01/2024"]})
    for order, early in (("%d/%m/%Y", "b"), ("%m/%d/%Y", "a")):
        read = read_interactions(Input(table, before="2024-01-15", date_format=order))
        assert list(read.items) == [early]
    for told, written in (
        ("%d%m%Y", ["01022024", "02012024"]),
        ("%d/%m/%Y", ["2024-02-01", "2024-01-02"]),
    ):
        other = Input(
            table.set_column(2, "time", pa.array(written)), before=20240115, date_format=told
        )
        assert list(read_interactions(other).items) == ["b"]
    steps = table.set_column(2, "time", pa.array([5, 2500]))
    assert list(read_interactions(Input(steps, before=2013)).items) == ["a"]
    with pytest.raises(InputError, match="from 5 to 2500 cannot be taken for dates"):
        read_interactions(Input(steps, before="2013-01-01"))
