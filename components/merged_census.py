"""A census from the parts of the data, where no two parts share a user."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from implicitce.components.drift.profile import Census, DataProfile, FileProfile, users_in_both
from implicitce.interactions.matrix import Interactions, sorted_codes
from implicitce.interactions.vocabulary import Vocabulary

FULL_SKETCH = 4096  # counters; sketches of this size add up to that of the whole


def merge_profiles(parts: Sequence[FileProfile]) -> FileProfile:
    """All but `top_reach` and `ends_mid_line`, which the parts' profiles cannot tell."""
    rows = np.array([part.rows for part in parts])
    means = np.log([part.typical_weight for part in parts])
    spreads = np.array([part.weight_spread for part in parts])
    mean = np.average(means, weights=rows)
    variance = np.average(spreads**2 + (means - mean) ** 2, weights=rows)
    return FileProfile(
        rows=rows.sum(),
        users=sum(part.users for part in parts),
        typical_weight=np.exp(mean),
        weight_spread=np.sqrt(variance) if spreads.any() or np.ptp(means) else 0,
        top_reach=0,
        ends_mid_line=False,
        sketch=np.sum([part.sketch for part in parts], axis=0).tolist(),
    )


def census_of(
    profiles: Mapping[str, FileProfile],
    items: Mapping[str, pa.Table],
    totals: Mapping[str, Interactions],
    ends_mid_line: Mapping[str, bool],
) -> Census:
    """`items` holds `id,users` for each part; `totals` has a row for each user."""
    vocabularies = {name: _added_up(counts) for name, counts in items.items()}
    files = {
        name: profile.model_copy(
            update={
                "top_reach": float(vocabularies[name].user_counts.max() / profile.users),
                "ends_mid_line": ends_mid_line[name],
            }
        )
        for name, profile in profiles.items()
    }
    in_both = users_in_both(*totals.values())
    return Census(DataProfile(files=files, users_in_both=in_both), vocabularies)


def _added_up(counts: pa.Table) -> Vocabulary:
    ids, codes = sorted_codes(counts["id"])
    return Vocabulary.from_counts(ids, np.bincount(codes, counts["users"].to_numpy()))
