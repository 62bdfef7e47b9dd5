"""`explain` for Python callers."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from implicitce.interactions.errors import InputError
from implicitce.interactions.lists import read_pairs
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.source import Source
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.history import History
from implicitce.models.user_scorer import UserScorer

_BLOCK_PAIRS, _BLOCK_CELLS = 256, 2**14


def explain(
    scorer: UserScorer,
    catalogue: Vocabulary,
    encode: Callable[[Interactions], History],
    histories: Interactions,
    pairs: Source,
) -> pd.DataFrame:
    """`user_id,item_id,history_item_id,contribution`, in the pairs' order and the largest first."""
    users, items = read_pairs(pairs)
    targets = catalogue.positions(items).astype(np.int32)
    if (targets < 0).any():
        raise InputError(f"cannot explain {items[targets.argmin()]!r}: it is not in the catalogue")
    if (absent := ~pd.Index(users).isin(histories.users)).any():
        raise InputError(f"cannot explain to user {users[absent.argmax()]!r}: no history is given")
    asked, frames = histories.for_users(users), []
    for rows in asked.block_rows(_BLOCK_PAIRS, _BLOCK_CELLS):
        history = encode(asked.take(rows))
        parts = np.asarray(scorer.contributions(history, targets[rows]))
        pair, place = np.nonzero(history.counts)
        order = np.lexsort((-parts[pair, place], pair))
        pair, place = pair[order], place[order]
        columns = {
            "user_id": users[rows][pair],
            "item_id": items[rows][pair],
            "history_item_id": scorer.input_ids[history.items[pair, place]],
            "contribution": parts[pair, place],
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)
