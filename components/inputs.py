"""From the two files to the run's split. No TFX here, so bad input is refused at once."""

from pathlib import Path

from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Cohort, Split, pair_domains, split_users

MIN_TEST_USERS = 2  # one user gives no interval


def split_files(auxiliary: Path, target: Path, settings: DataSettings) -> Split:
    return read_and_split(auxiliary, target, settings)[1]


def read_and_split(
    auxiliary: Path, target: Path, settings: DataSettings
) -> tuple[tuple[Interactions, Interactions], Split]:
    domains = read_interactions(auxiliary), read_interactions(target)
    try:
        return domains, _split(pair_domains(*domains, settings.min_interactions), settings)
    except InputError as error:
        raise InputError(f"{auxiliary} and {target}: {error}") from None


def _split(everyone: Cohort, settings: DataSettings) -> Split:
    split = split_users(everyone, settings)
    if len(split.test) < MIN_TEST_USERS:
        raise InputError(
            f"too few users for a test split: {everyone.in_both.sum()} are in both domains, and "
            f"data.test_share = {settings.test_share:g} with data.max_held_out = "
            f"{settings.max_held_out} holds out {len(split.test)}; "
            f"at least {MIN_TEST_USERS} are needed to judge a model"
        )
    return split
