import numpy as np
import pandas as pd
import pytest

from implicitce import InputError
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import pair_domains, split_users, user_hashes


def table(*rows):
    return read_interactions(pd.DataFrame(rows, columns=["user_id", "item_id", "weight"]))


def roles(split):
    return set(split.test.users), set(split.known.users[split.is_validation])


def test_the_hash_is_the_published_one():
    # printf abc | b2sum -l 64
    assert user_hashes(["abc"])[0] == pytest.approx(0xD8BB14D833D59559 / 2**64, abs=1e-15)


def test_new_users_move_nobody(synthetic, split):
    earlier = pair_domains(synthetic.auxiliary, synthetic.target).take(slice(600))
    then = roles(split_users(earlier, DataSettings()))
    assert then == tuple(role & set(earlier.users) for role in roles(split))
    assert all(90 < len(role) < 150 for role in roles(split))
    assert not set(split.known.users) & set(split.test.users)


def test_the_cap_keeps_the_ends_of_the_range(synthetic):
    everyone = pair_domains(synthetic.auxiliary, synthetic.target)
    ordered = everyone.users[np.argsort(user_hashes(everyone.users))]
    capped = split_users(everyone, DataSettings(max_held_out=7))
    assert roles(capped) == (set(ordered[:7]), set(ordered[-7:]))


def test_minimum_activity_counts_weights_in_each_domain_a_user_has():
    auxiliary = table(("busy", "a", 3), ("quiet", "a", 9), ("elsewhere", "b", 4))
    target = table(("busy", "x", 1), ("busy", "y", 2), ("quiet", "x", 2))
    assert list(pair_domains(auxiliary, target, 3).users) == ["busy", "elsewhere"]
    with pytest.raises(InputError, match="min_interactions = 4"):
        pair_domains(auxiliary, target, 4)


def test_domains_without_a_common_user_show_an_id_of_each():
    with pytest.raises(InputError, match=r"'007'.*'7'"):
        pair_domains(table(("007", "a", 1)), table(("7", "x", 1)))


def test_the_privacy_rule():
    auxiliary = table(
        *[(user, "shared", 1) for user in "ab"],
        *[(user, "one_with_targets", 1) for user in "ac"],
        ("a", "personal", 1),
    )
    users = pair_domains(auxiliary, table(("a", "x", 1), ("b", "y", 1)))
    dataset = Dataset.count(users, np.zeros(3, bool), min_users=2)
    assert list(dataset.auxiliary_items.ids) == ["one_with_targets", "shared"]
    assert list(dataset.linkable) == [False, True]
