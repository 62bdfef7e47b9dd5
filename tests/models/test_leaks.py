import numpy as np
import pandas as pd
import pytest

from implicitce import ImplicitCE
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import pair_domains, split_users

SMALL = {"dimensions": 16, "units": 16, "epochs": 2}


def rows(*triples):
    return pd.DataFrame(triples, columns=["user_id", "item_id", "weight"])


def test_test_users_target_rows_change_nothing_in_the_model(synthetic, split, tmp_path):
    target = synthetic.target.to_table().to_pandas()
    changed, tested = target.copy(), target.user_id.isin(split.test.users)
    changed.loc[tested, "item_id"] = np.resize(["@brand_new", "@jazz_11"], tested.sum())
    changed.loc[tested, "weight"] *= 9
    stored = []
    for name, table in (("before", target), ("after", changed)):
        users = pair_domains(synthetic.auxiliary, read_interactions(table))
        again = split_users(users, DataSettings())
        model = ImplicitCE(**SMALL).fit_dataset(Dataset.count(again.known, again.is_validation, 2))
        model.save(tmp_path / name)
        arrays = {n: a.tobytes() for n, a in np.load(tmp_path / name / "arrays.npz").items()}
        ids = [(tmp_path / name / f"{part}.parquet").read_bytes() for part in ("inputs", "items")]
        stored.append((arrays, ids))
    assert stored[0] == stored[1]


@pytest.fixture(scope="module")
def with_a_secret(synthetic):
    """Ann alone has `home`; she shares `club` only with someone who has no target rows."""
    common = [("ann", item, 5) for item in synthetic.auxiliary.items[2:100:16]]
    auxiliary = rows(("ann", "home", 5), ("ann", "club", 5), ("bob", "club", 5), *common)
    return (
        pd.concat([synthetic.auxiliary.to_table().to_pandas(), auxiliary]),
        pd.concat([synthetic.target.to_table().to_pandas(), rows(("ann", "@secret", 50))]),
    )


@pytest.mark.parametrize("settings", [{}, {"profiles": False}, {"pretraining": "none"}])
def test_a_one_person_item_reveals_nothing_of_that_person(with_a_secret, settings):
    model = ImplicitCE(**SMALL, **settings).fit(*with_a_secret)
    inputs = list(model.scorer.input_ids)
    assert "home" not in inputs
    home, stranger = (model.recommend(rows(("spy", item, 1)), 400) for item in ("home", "?"))
    assert home.equals(stranger)
    assert "@secret" not in set(model.recommend(rows(("spy", "club", 1)), 20).item_id)
    if "club" in inputs:
        assert not np.asarray(model.scorer.arrays["auxiliary_rows"])[
            inputs.index("club"), :16
        ].any()


def test_without_the_rule_it_would(with_a_secret):
    model = ImplicitCE(**SMALL).fit(*with_a_secret, min_users=1)
    assert "@secret" in set(model.recommend(rows(("spy", "home", 1)), 20).item_id)
