"""Synthetic data of the size of the paper's Twitter data set."""

from dataclasses import replace

import numpy as np

from implicitce.interactions.dataset import Dataset
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import Cohort, pair_domains, split_users
from implicitce.interactions.synthetic import generate
from implicitce.interactions.vocabulary import Vocabulary

USERS, AUXILIARY_ITEMS, TARGET_ITEMS, ITEMS_PER_USER = 359_066, 95_352, 829_131, 64
_SPARE_ITEMS = 2000  # nobody draws some of the rarest


def twitter_shape() -> tuple[Dataset, Cohort]:
    """What to fit on, with a catalogue of exactly `TARGET_ITEMS`, and the test users."""
    data = generate(USERS, AUXILIARY_ITEMS, TARGET_ITEMS + _SPARE_ITEMS, ITEMS_PER_USER)
    split = split_users(pair_domains(data.auxiliary, data.target), DataSettings())
    dataset = Dataset.count(split.known, split.is_validation, min_users=2)
    items = dataset.target_items
    kept = np.sort(np.argsort(-items.user_counts, kind="stable")[:TARGET_ITEMS])
    catalogue = Vocabulary(items.ids[kept], items.user_counts[kept])
    return replace(dataset, target_items=catalogue), split.test
