from collections import Counter

import numpy as np

from implicitce.components import item_counts


def test_counts_survive_compacting_and_merging(monkeypatch):
    monkeypatch.setattr(item_counts, "_PENDING_ROWS", 10)
    ids = np.array([text.encode() for text in ("7", "007", "a\nb", "é", " ")], object)
    batches = np.array_split(np.random.default_rng(0).choice(ids, 200), 12)
    count, parts = item_counts._Count(), []
    for some in (batches[:9], batches[9:], []):
        parts.append(count.create_accumulator())
        for batch in some:
            parts[-1] = count.add_input(parts[-1], (batch,))
    table = count.extract_output(count.merge_accumulators(parts)).to_pydict()
    expected = Counter(item.decode() for batch in batches for item in batch)
    assert list(zip(table["id"], table["users"], strict=True)) == sorted(expected.items())
