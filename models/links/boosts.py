"""What links add to a user's scores. A boost is never negative."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.models.history import History
from implicitce.models.tensors import Tensor, gather, gather_rows, spread

LINKS_PER_ITEM = 128
LINKING_ITEMS = 64  # of a longer history, those with the strongest links
_RUN = 16  # links that are fetched as one: a gather costs by the piece, not by the byte


class _Links(NamedTuple):
    entries: Tensor  # [B, C]: the places in the history that they start from
    items: Tensor  # [B, C, X]
    gains: Tensor


def history_evidence(counts: Tensor, known_items: Tensor) -> tuple[Tensor, Tensor]:
    """What a history says of one of its items: logs of its log count, and of the items known."""
    return ops.log(ops.log1p(counts) + 1e-3), ops.log1p(ops.cast(known_items, "float32"))


def in_runs(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays, with those of the links padded to whole runs."""
    flat = ("link_items", "link_strengths")
    return {n: np.pad(a, (0, -len(a) % _RUN)) if n in flat else a for n, a in arrays.items()}


def boosts(
    arrays: Mapping[str, Tensor], history: History, known_items: Tensor
) -> tuple[Tensor, Tensor]:
    """Target items [B, W] and what each gains. An item may stand more than once, and adds up."""

    def joined(parts: tuple[Tensor, ...]) -> Tensor:
        flat = [ops.reshape(p, (ops.shape(p)[0], ops.shape(p)[1] * p.shape[2])) for p in parts]
        return ops.concatenate(flat, axis=1)

    _, items, gains = zip(*_links(arrays, history, known_items), strict=True)
    return joined(items), joined(gains)


def boosts_by_entry(
    arrays: Mapping[str, Tensor], history: History, known_items: Tensor, targets: Tensor
) -> Tensor:
    """[B, L]: what each entry of a history adds to its user's target item."""
    targets, width = ops.reshape(targets, (-1, 1, 1)), ops.shape(history.items)[1]
    return sum(
        spread(entries, ops.sum(ops.where(ops.equal(items, targets), gains, 0.0), axis=2), width)
        for entries, items, gains in _links(arrays, history, known_items)
    )


def _links(arrays: Mapping[str, Tensor], history: History, known_items: Tensor) -> Iterator[_Links]:
    # In id order, so that the order of a request cannot decide a tie below.
    inputs, entries = ops.top_k(history.items, ops.shape(history.items)[1])
    counts = gather_rows(history.counts, entries)
    by_count, by_length = history_evidence(counts, ops.expand_dims(known_items, 1))

    def factors(name: str) -> Tensor:
        count_power, length_power = ops.unstack(ops.convert_to_tensor(arrays[name]))
        factor = ops.exp(count_power * by_count + length_power * by_length)
        return ops.where(counts > 0, factor, 0.0)

    if "link_items" in arrays:
        yield _strongest(arrays, entries, inputs, factors("link_powers"))
    if "repeat_items" in arrays:
        gains = gather(arrays["repeat_strengths"], inputs) * factors("repeat_powers")
        items = gather(arrays["repeat_items"], inputs)
        yield _Links(entries, ops.expand_dims(items, 2), ops.expand_dims(gains, 2))


def _strongest(
    arrays: Mapping[str, Tensor], entries: Tensor, inputs: Tensor, factors: Tensor
) -> _Links:
    """The links are a sparse matrix whose rows start with their strongest, and then one 0."""
    starts, strengths = arrays["link_starts"], arrays["link_strengths"]
    first, after = gather(starts, inputs), gather(starts, inputs + 1)
    nothing = strengths.shape[0] - 1
    strongest = factors * gather(strengths, ops.where(first < after, first, nothing))
    _, chosen = ops.top_k(strongest, ops.minimum(ops.shape(inputs)[1], LINKING_ITEMS))
    first, after, factors = (
        ops.expand_dims(gather_rows(part, chosen), 2) for part in (first, after, factors)
    )
    # A row starts anywhere in a run, so it may reach into one more.
    runs = first // _RUN + ops.arange(LINKS_PER_ITEM // _RUN + 1, dtype="int32")
    runs = ops.minimum(runs, nothing // _RUN)
    shape = (*ops.shape(chosen), LINKS_PER_ITEM + _RUN)

    def fetch(values: Tensor) -> Tensor:
        return ops.reshape(gather(ops.reshape(values, (-1, _RUN)), runs), shape)

    places = ops.arange(shape[2] + 1, dtype="int32")
    onward = ops.cast(places[:-1] >= ops.expand_dims(places, 1), "int32")  # row n: 1 from place n
    start = (first % _RUN)[..., 0]
    inside = gather(onward, start) - gather(onward, start + (after - first)[..., 0])
    gains = fetch(strengths) * ops.cast(inside, "float32") * factors
    return _Links(gather_rows(entries, chosen), fetch(arrays["link_items"]) * inside, gains)
