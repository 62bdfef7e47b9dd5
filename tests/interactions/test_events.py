import pandas as pd
import pytest

from implicitce.interactions.errors import InputError
from implicitce.interactions.events import read_events
from implicitce.interactions.reader import read_interactions


def written(tmp_path, *times):
    rows = [f"u,{item},{time}" for item, time in zip("abc", times, strict=True)]
    path = tmp_path / "events.csv"
    path.write_text("\n".join(["user_id,item_id,timestamp", *rows]))
    return path


@pytest.mark.parametrize(
    "times",
    [
        ("10", "9", "10"),
        ("1700000000000000001", "1700000000000000000", "1700000000000000001"),
        ("-0.5", "-1e3", " -0.5"),
        ("2020-01-01T23:00:00Z", "2020-01-02T00:00:00+05:00", "2020-01-01 23:00"),
    ],
)
def test_times_are_ordered_by_value_and_equal_ones_share_a_visit(tmp_path, times):
    visits, owners = read_events(written(tmp_path, *times)).visits()
    assert (visits.toarray().tolist(), list(owners)) == ([[0, 1, 0], [1, 0, 1]], [0, 0])


@pytest.mark.parametrize(
    "times", [("1", "", "3"), ("1", "soon", "3"), ("2020-01-01", "01/02/2020", "2020-01-03")]
)
def test_a_bad_time_is_named_with_its_line(tmp_path, times):
    with pytest.raises(InputError, match=f"line 3: timestamp '{times[1]}'"):
        read_events(written(tmp_path, *times))


def test_totals_are_what_the_plain_reader_gives():
    rows = {"user_id": [2, 1, 2, 2, 3], "item_id": list("xyxxz"), "weight": [1, 2, 3, 4, 0]}
    frame = pd.DataFrame(rows).assign(timestamp=pd.to_datetime([5, 5, 5, 1, 1], unit="D"))
    events, plain = read_events(frame), read_interactions(frame)
    assert list(events.weights) == [2, 4, 4]
    assert (events.totals().weights != plain.weights).nnz == 0
    assert (read_events(plain).totals().weights != plain.weights).nnz == 0
