"""Transform counts each item's users; this is its `preprocessing_fn` and the way back out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from tensorflow_transform.output_wrapper import TFTransformOutput

from implicitce.components.drift.profile import read_items
from implicitce.components.examples import DOMAINS, read_user_ids, read_users
from implicitce.components.item_counts import count_ids
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.vocabulary import Vocabulary


def preprocessing_fn(inputs: dict[str, Any]) -> dict[str, Any]:
    """An item occurs once in a user's example, so its frequency is its number of users."""
    for domain in DOMAINS:
        count_ids(inputs[f"{domain}_items"].values, domain)
    return {"user_id": inputs["user_id"]}  # Transform insists on an output


def read_vocabulary(transform_graph: str, domain: str, min_users: int = 1) -> Vocabulary:
    path = TFTransformOutput(transform_graph).vocabulary_file_by_name(domain)
    items = read_items(Path(str(path)))
    return Vocabulary.from_counts(items.ids, items.user_counts, min_users)


def read_dataset(
    train: Sequence[str], validation: Sequence[str], transform_graph: str, min_users: int
) -> Dataset:
    """The training and validation users in these file patterns, with Transform's vocabularies."""
    users = read_users([*train, *validation])
    return Dataset(
        users=users,
        is_validation=pd.Index(users.users).isin(read_user_ids(validation)),
        auxiliary_items=read_vocabulary(transform_graph, "auxiliary", min_users),
        target_items=read_vocabulary(transform_graph, "target"),
        min_users=min_users,
    )
