"""What can be read and trained on, and still is probably not what was meant."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from implicitce.interactions.arrays import Ids
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.split import Split
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.serving.limits import MAX_HISTORY

_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "undefined", "\\n", "(not set)"}
_DAMAGED = r"\d(?:\.\d+)?E\+\d+|\d+\.0"  # by a spreadsheet, or by a column of floats
_PADDED_NUMBER = re.compile(r"^0*(\d+?)(?:\.0)?$")
_TOO_HEAVY = 1e6
_FEW_TEST_USERS = 100
_LOW_OVERLAP = 0.05
_OUTLIER = 100  # times the 99th percentile's length


def doubts_of_domains(domains: tuple[Interactions, Interactions], is_cut: bool) -> Iterator[str]:
    for side, read in zip(("auxiliary", "target"), domains, strict=True):
        yield from (f"{side}: {doubt}" for doubt in doubts_of_one(read))
    yield from _doubts_of_both(*domains, is_cut)


def doubts_of_one(read: Interactions) -> Iterator[str]:
    for kind, ids in (("user", read.users), ("item", read.items)):
        yield from _doubts_of_ids(kind, ids)
    if (typical := np.median(read.weights.data)) > _TOO_HEAVY:
        yield f"the median weight is {typical:.3g}, more like a time or an id than a count"
    lengths = read.lengths
    if idle := np.count_nonzero(lengths == 0):
        yield f"only weights of 0, which are no interaction, for {idle:,} of the users"
    longest, who = lengths.max(), read.users[lengths.argmax()]
    if longest > MAX_HISTORY:
        yield f"user {who!r} has {longest:,} items, and a server takes {MAX_HISTORY:,} at most"
    elif longest > _OUTLIER * max(1, int(np.percentile(lengths, 99, method="lower"))):
        yield f"user {who!r} has {longest:,} items, far more than others: a bot, or a shared id?"


def _doubts_of_ids(kind: str, ids: Ids) -> Iterator[str]:
    folded = _folded(ids)
    if (is_twin := folded.duplicated(keep=False)).any():
        first, second = ids[folded == folded[is_twin].iloc[0]][:2]
        yield (
            f"{is_twin.sum():,} {kind} ids differ from another only in case, spaces or Unicode "
            f"form, and stay apart: {first!a} and {second!a}"
        )
    if (is_missing := folded.isin(_MISSING)).any():
        yield f"{ids[is_missing][0]!r} looks like a missing value, and is taken for one {kind}"
    if (is_damaged := pd.Series(ids).str.fullmatch(_DAMAGED)).any():
        yield f"{kind} ids such as {ids[is_damaged][0]!r} went through a float, and may have merged"


def _doubts_of_both(auxiliary: Interactions, target: Interactions, is_cut: bool) -> Iterator[str]:
    is_shared = pd.Index(target.users).isin(auxiliary.users)
    ours = auxiliary.users[~pd.Index(auxiliary.users).isin(target.users)]
    theirs = target.users[~is_shared]
    left, right = (
        _folded(ids).str.replace(_PADDED_NUMBER, r"\1", regex=True) for ids in (ours, theirs)
    )
    if (is_near := right.isin(left)).any():
        example = ours[left == right[is_near].iloc[0]][0]
        yield (
            f"{is_near.sum():,} more users would be in both domains if their ids were written "
            f"alike: {example!a} and {theirs[is_near][0]!a}"
        )
    if 0 < is_shared.sum() < _LOW_OVERLAP * min(len(auxiliary), len(target)):
        yield f"only {is_shared.sum():,} users are in both domains: do both use the same ids?"
    if is_shared.any() and not is_cut:
        later = target.take(is_shared)
        items = Vocabulary.uncounted(later.items)
        earlier = items.encode(auxiliary.for_users(later.users))
        repeated = earlier.multiply(items.encode(later)).nnz
        if repeated > later.weights.nnz / 2:
            yield (
                f"{repeated / later.weights.nnz:.0%} of the target pairs are also auxiliary pairs: "
                "if the inputs share rows, the test is too easy; a cut keeps them apart"
            )


def doubts_of_split(split: Split, dataset: Dataset) -> Iterator[str]:
    if len(split.test) < _FEW_TEST_USERS:
        yield f"only {len(split.test):,} test users: the gate's intervals will be wide"
    usable = dataset.auxiliary_items.ids
    if (blank := np.mean(~split.test.auxiliary.has_any(usable))) > 1 / 4:
        yield f"{blank:.0%} of test users have no auxiliary item that the model will know"
    unseen = 1 - dataset.target_items.encode(split.test.target).nnz / split.test.target.weights.nnz
    if unseen > 1 / 2:
        yield f"{unseen:.0%} of test users' target items are in no training user's rows"


def _folded(ids: Ids) -> pd.Series:
    return pd.Series(ids, dtype=object).str.normalize("NFKC").str.strip().str.casefold()
