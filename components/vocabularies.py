"""Transform counts each item's users; this is its `preprocessing_fn` and the way back out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from tensorflow_transform.analyzers import vocabulary
from tensorflow_transform.output_wrapper import TFTransformOutput

from implicitce.components.examples import DOMAINS, read_user_ids, read_users, record_blocks
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.vocabulary import Vocabulary


def preprocessing_fn(inputs: dict[str, Any]) -> dict[str, Any]:
    """An item occurs once in a user's example, so its frequency is its number of users."""
    for domain in DOMAINS:
        # The text format would silently drop ids that hold a line break.
        vocabulary(
            inputs[f"{domain}_items"],
            vocab_filename=domain,
            store_frequency=True,
            file_format="tfrecord_gzip",
        )
    return {"user_id": inputs["user_id"]}  # Transform insists on an output


def read_vocabulary(transform_graph: str, domain: str, min_users: int = 1) -> Vocabulary:
    path = TFTransformOutput(transform_graph).vocabulary_file_by_name(domain)
    lines = pa.chunked_array(list(record_blocks([str(path)])), pa.large_string())
    counts_and_ids = pc.split_pattern(lines, " ", max_splits=1)
    counts = pc.list_element(counts_and_ids, 0).cast(pa.int64()).to_numpy()
    ids = np.asarray(pc.list_element(counts_and_ids, 1).to_pandas(), dtype=object)
    return Vocabulary.from_counts(ids, counts, min_users)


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
