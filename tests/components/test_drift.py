import json
import shutil

import numpy as np
import pandas as pd
import pytest

from implicitce.components.check_settings import CheckSettings
from implicitce.components.drift.baseline import (
    PROFILE,
    Baseline,
    DataMemory,
    served_baseline,
    stamp_profile,
)
from implicitce.components.drift.causes import drift_causes
from implicitce.components.drift.profile import Census
from implicitce.components.drift.sketch import shared_pairs, sketch
from implicitce.components.publishing import EXPORTS
from implicitce.interactions.reader import read_interactions
from implicitce.models.store import WEIGHTS_FOLDER


def rows(seed, users=2000, each=12, items=500, prefix="i", skew=3):
    random = np.random.default_rng(seed)
    picks = (items * random.random(users * each) ** skew).astype(int)
    table = {
        "user_id": [f"u{n // each}" for n in range(users * each)],
        "item_id": [f"{prefix}{pick}" for pick in picks],
        "weight": random.integers(1, 6, users * each),
    }
    return pd.DataFrame(table).drop_duplicates(["user_id", "item_id"])


VISITS, FOLLOWS = rows(0, prefix="page"), rows(1)


def census(target=FOLLOWS, auxiliary=VISITS, cut=False):
    domains = {"auxiliary": read_interactions(auxiliary), "target": read_interactions(target)}
    return Census.of(domains, {"auxiliary": False, "target": cut})


def causes(today, before=None, **settings):
    before = before or census()
    known = {name: items.ids[items.user_counts > 1] for name, items in before.items.items()}
    served = Baseline(1, DataMemory.of(before, known), known)
    return drift_causes(today, served, CheckSettings(**settings))


def shuffled(table):
    return table.assign(item_id=np.random.default_rng(0).permutation(table.item_id))


def test_the_profile_is_what_pandas_counts(tmp_path):
    target = FOLLOWS[FOLLOWS.user_id != "u5"]
    census(target).write(str(tmp_path))
    found = Census.read(str(tmp_path))
    profile, counts = found.profile.files["target"], target.item_id.value_counts()
    assert (profile.rows, profile.users, found.profile.users_in_both) == (len(target), 1999, 1999)
    assert profile.typical_weight == pytest.approx(np.exp(np.log(target.weight).mean()))
    assert profile.top_reach == pytest.approx(counts.max() / 1999)
    items = found.items["target"]
    assert dict(zip(items.ids, items.user_counts, strict=True)) == counts.to_dict()


@pytest.mark.parametrize("kept", [0, 0.4, 1])
def test_sketches_of_different_sizes_estimate_the_shared_pairs(kept):
    old = rows(2, users=4000, items=10**6, skew=1)
    new = pd.concat([old.sample(frac=kept, random_state=0), rows(3, users=12_000, prefix="new")])
    one, other = (sketch(read_interactions(table)) for table in (old, new))
    estimate = shared_pairs(one, other)
    assert len(one) < len(other)
    assert abs(estimate.value - kept * len(old)) < 3 * estimate.error < 0.25 * len(old)


def test_sketches_stay_comparable_between_releases_and_small_files_have_none():
    grid = pd.MultiIndex.from_product([range(100), range(100)], names=["user_id", "item_id"])
    table = grid.to_frame(index=False)
    assert sketch(read_interactions(table))[:6] == [3, -3, 9, -4, 7, 6]
    assert sketch(read_interactions(table[:8000])) == []


@pytest.mark.parametrize("items", [500, 200_000], ids=["dense", "sparse"])
@pytest.mark.parametrize(("first", "then"), [(2000, 2000), (1000, 2000), (20, 2000), (30, 27)])
def test_growth_and_small_changes_pass(items, first, then):
    visits, follows = rows(4, items=items, prefix="page"), rows(5, items=items)

    def earliest(users):
        return census(*(t[t.user_id.str[1:].astype(int) < users] for t in (follows, visits)))

    assert causes(earliest(then), earliest(first)) == []


def test_steady_churn_of_items_passes():
    days = [rows(day, each=3, items=60, prefix=f"day{day}-") for day in range(6)]
    assert causes(census(pd.concat(days[1:])), census(pd.concat(days[:-1]))) == []


HALF = FOLLOWS[: len(FOLLOWS) // 2]
TOP = FOLLOWS.item_id.value_counts()
EVERYONE = pd.DataFrame({"user_id": FOLLOWS.user_id.unique(), "item_id": "null", "weight": 1})


@pytest.mark.parametrize(
    ("target", "cause", "way_out"),
    [
        (
            HALF,
            f"looks truncated: it has {len(HALF):,} rows where there were {len(FOLLOWS):,}",
            {"max_shrink": 0.6},
        ),
        (
            FOLLOWS.assign(user_id="u" + (FOLLOWS.index // 24).astype(str)),
            "has 1,000 users where there were 2,000",
            {"max_shrink": 0.6, "min_rows_kept": 0},
        ),
        (rows(1, users=10_000), "5.0 times as many", {"max_growth": 6}),
        (FOLLOWS.assign(weight=FOLLOWS.weight * 60), "typical weight", {"max_weight_change": 61}),
        (FOLLOWS.drop(columns="weight"), "is the weight column missing?", None),
        (
            FOLLOWS.assign(item_id=FOLLOWS.item_id.str.upper()),
            "has 100% of its rows on items that the served model does not know, where it had 0%",
            {"max_known_loss": 1, "max_popular_change": 1, "min_rows_kept": 0},
        ),
        (
            FOLLOWS.replace({"item_id": {item: f"{item}b" for item in TOP.index[:8]}}),
            f"most popular items: 'i0' has 0 where it had {TOP['i0']:,}",
            {"max_popular_change": 0.8},
        ),
        (shuffled(FOLLOWS), "were the rows shuffled", {"min_rows_kept": 0}),
    ],
)
def test_each_cause_is_named_and_has_a_threshold(target, cause, way_out):
    first, *_ = found = causes(census(target))
    assert cause in first
    assert all(one.startswith("the target file ") for one in found)
    assert way_out is None or causes(census(target), **way_out) == []


def test_an_item_that_suddenly_everyone_has():
    even = rows(1, skew=1)
    (cause,) = causes(census(pd.concat([even, EVERYONE])), census(even))
    assert "gives the item 'null' to 100% of its users" in cause


def test_a_small_loss_counts_if_the_file_now_ends_in_mid_line():
    assert causes(census(FOLLOWS[:-100])) == []
    assert causes(census(FOLLOWS[:-100], cut=True), census(cut=True)) == []
    assert "looks truncated: it ends in mid-line" in causes(census(FOLLOWS[:-100], cut=True))[0]


def test_fewer_users_in_both_files():
    is_late = FOLLOWS.index >= 12 * 1400
    (cause,) = causes(census(FOLLOWS.assign(user_id=FOLLOWS.user_id + np.where(is_late, "x", ""))))
    assert cause.startswith("1,400 users are in both files where there were 2,000")


@pytest.mark.parametrize(
    "auxiliary",
    [VISITS, rows(0), pd.concat([FOLLOWS, rows(0)])],
    ids=["other ids", "the same ids and sizes", "one within the other"],
)
def test_swapped_files_are_named(auxiliary):
    assert "look swapped" in causes(census(auxiliary, FOLLOWS), census(FOLLOWS, auxiliary))[0]


def test_one_file_given_twice_is_named():
    assert "the target file looks like the auxiliary data" in causes(census(VISITS))[0]


@pytest.fixture
def folder(tmp_path, model):
    for name in EXPORTS:
        model.save(tmp_path / name / "7" / WEIGHTS_FOLDER)
    return tmp_path


@pytest.fixture(scope="module")
def tables(synthetic):
    return [domain.to_table().to_pandas() for domain in (synthetic.target, synthetic.auxiliary)]


def served_causes(folder, *tables):
    today = census(*tables)
    return " ".join(drift_causes(today, served_baseline(folder, today), CheckSettings()))


def test_the_stamp_names_no_user_and_no_item_that_the_model_lacks(folder, tables):
    follows, visits = tables
    unknown = visits.drop_duplicates("user_id").assign(item_id="secret")
    stamp_profile([folder / "serving/7"], census(follows, pd.concat([visits, unknown])))
    text = (folder / "serving/7" / PROFILE).read_text()
    assert not [name for name in (*visits.user_id.unique(), "secret") if name in text]
    popular, counts = json.loads(text)["files"]["target"]["popular"], follows.item_id.value_counts()
    assert list(popular.values()) == list(counts[:20]) == list(counts[list(popular)])
    assert served_causes(folder, follows, pd.concat([visits, unknown])) == ""


def test_a_version_without_a_profile_is_judged_by_its_vocabularies(folder, tables):
    follows, visits = tables
    assert served_causes(folder, follows, visits) == ""
    assert "look swapped" in served_causes(folder, visits, follows)
    cut = served_causes(folder, follows[: len(follows) // 2], visits)
    assert cut.startswith("the target file looks truncated")
    assert "where there were at least" in cut


def test_damage_falls_back_and_never_blocks(folder, tables):
    stock, scann = (folder / name / "7" for name in EXPORTS)
    today = census(*tables)
    stamp_profile([stock, scann], today)
    (stock / PROFILE).write_text("{")
    assert served_baseline(folder, today).memory.users_in_both == 1200
    shutil.rmtree(scann / WEIGHTS_FOLDER)
    assert served_baseline(folder, today).memory.files["target"].profile is None
    (stock / WEIGHTS_FOLDER / "items.parquet").write_text("junk")
    assert served_baseline(folder, today) is None


def test_real_data_grows_year_by_year_without_drift(real_data):
    papers = pd.read_csv(real_data / "dblp/timed.csv.gz")
    years = pd.to_datetime(papers.pop("timestamp"), unit="s").dt.year
    until = (papers[years <= year] for year in (2007, 2008, 2009, 2010))
    before, *later = (Census.of({"interactions": read_interactions(table)}) for table in until)
    for today in later:
        assert causes(today, before) == []
        before = today
