import hashlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from implicitce import InputError
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import pair_domains, split_users, user_hashes

IDS = st.text("07aé,中", min_size=1, max_size=6)
# Each user's domains: auxiliary, target or both.
PEOPLE = st.dictionaries(IDS, st.sampled_from(["at", "at", "a", "t"]), min_size=5, max_size=60)
SHARES = st.sampled_from([0.1, 0.3, 0, 0.45])
SETTINGS = st.builds(
    DataSettings,
    test_share=SHARES,
    validation_share=SHARES,
    max_held_out=st.sampled_from([10_000, 1, 2, 5]),
)


def table(*rows):
    return read_interactions(pd.DataFrame(rows, columns=["user_id", "item_id", "weight"]))


def roles(split):
    return set(split.test.users), set(split.known.users[split.is_validation])


def split_of(people, settings):
    """A user's one item in a domain is named after them."""
    domains = (table(*[(u, side + u, 1) for u in people if side in people[u]]) for side in "at")
    return split_users(pair_domains(*domains), settings)


def roles_by_sorting(people, settings):
    """Examples that leave nobody to train on are passed over."""

    def place(user):
        return int(hashlib.blake2b(user.encode(), digest_size=8).hexdigest(), 16) / 2**64

    both = sorted((user for user in people if people[user] == "at"), key=place)
    test = [user for user in both if place(user) < settings.test_share]
    validation = [user for user in both if place(user) > 1 - settings.validation_share]
    held = set(test[: settings.max_held_out]), set(validation[-settings.max_held_out :])
    assume(set(both) - held[0] - held[1])
    return held


@given(PEOPLE, SETTINGS)
def test_the_groups_are_the_capped_ends_of_the_hash_range_and_keep_their_rows(people, settings):
    expected, split = roles_by_sorting(people, settings), split_of(people, settings)
    assert roles(split) == expected
    known, test = set(split.known.users), set(split.test.users)
    assert not known & test
    assert known | test >= {user for user in people if people[user] == "at"}
    assert (user_hashes(split.known.users) >= split.thresholds.test_below).all()
    for cohort in (split.known, split.test):
        for side, domain in zip("at", (cohort.auxiliary, cohort.target), strict=True):
            rows = domain.to_table().to_pydict()
            assert rows["user_id"] == [user for user in cohort.users if side in people[user]]
            assert rows["item_id"] == [side + user for user in rows["user_id"]]


@given(PEOPLE, SETTINGS, st.data())
def test_the_order_of_the_rows_changes_nothing(people, settings, data):
    roles_by_sorting(people, settings)
    shuffled = dict(data.draw(st.permutations(list(people.items()))))
    first, second = split_of(people, settings), split_of(shuffled, settings)
    assert (roles(first), first.thresholds) == (roles(second), second.thresholds)
    assert list(first.known.users) == list(second.known.users)


@given(PEOPLE, PEOPLE, SETTINGS)
def test_as_data_grows_nobody_who_was_learned_from_is_tested(people, newcomers, settings):
    grown = newcomers | people | dict.fromkeys(list(people)[::2], "at")
    for each in (people, grown):
        roles_by_sorting(each, settings)
    then, now = split_of(people, settings), split_of(grown, settings)
    assert not set(then.known.users) & set(now.test.users)
    if settings.max_held_out > len(grown):
        assert all(old <= new for old, new in zip(roles(then), roles(now), strict=True))


def test_the_hash_is_the_published_one():
    # printf abc | b2sum -l 64
    assert user_hashes(["abc"])[0] == pytest.approx(0xD8BB14D833D59559 / 2**64, abs=1e-15)


def test_new_users_move_nobody(synthetic, split):
    earlier = pair_domains(synthetic.auxiliary, synthetic.target).take(slice(600))
    then = roles(split_users(earlier, DataSettings()))
    assert then == tuple(role & set(earlier.users) for role in roles(split))
    assert all(90 < len(role) < 150 for role in roles(split))
    assert not set(split.known.users) & set(split.test.users)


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
