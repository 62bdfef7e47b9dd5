import numpy as np
import pandas as pd

from implicitce.interactions.reader import read_interactions


def test_one_huge_history_does_not_pad_a_whole_block():
    users = np.concatenate([np.arange(1000, 4000), np.full(200_000, 2500)])
    everyone = read_interactions(pd.DataFrame({"user_id": users, "item_id": range(len(users))}))
    blocks = list(everyone.blocks(2048))
    assert max(len(block) * block.lengths.max() for block in blocks) < 3_000_000
    assert [user for block in blocks for user in block.users] == list(everyone.users)
    assert len(blocks) < 6
