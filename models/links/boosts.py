"""What links add to a user's scores. A boost is never negative."""

from collections.abc import Mapping

from keras import ops

from implicitce.models.history import History
from implicitce.models.tensors import Tensor, gather, gather_rows

LINKS_PER_ITEM = 128
LINKING_ITEMS = 64  # of a longer history, those with the strongest links


def history_evidence(counts: Tensor, known_items: Tensor) -> tuple[Tensor, Tensor]:
    """What a history says of one of its items: logs of its log count, and of the items known."""
    return ops.log(ops.log1p(counts) + 1e-3), ops.log1p(ops.cast(known_items, "float32"))


def boosts(
    arrays: Mapping[str, Tensor], history: History, known_items: Tensor
) -> tuple[Tensor, Tensor]:
    """Target items [B, W] and what each gains. An item may stand more than once, and adds up."""
    if history.items.shape[1] is None or history.items.shape[1] > LINKING_ITEMS:
        # In id order, so that the order of a request cannot decide a tie below.
        _, order = ops.top_k(history.items, ops.shape(history.items)[1])
        history = History(*(gather_rows(part, order) for part in history))
    by_count, by_length = history_evidence(history.counts, ops.expand_dims(known_items, 1))

    def factors(name: str) -> Tensor:
        count_power, length_power = ops.unstack(ops.convert_to_tensor(arrays[name]))
        factor = ops.exp(count_power * by_count + length_power * by_length)
        return ops.where(history.counts > 0, factor, 0.0)

    parts = []
    if "link_items" in arrays:
        parts.append(_linked(arrays, history.items, factors("link_powers")))
    if "repeat_items" in arrays:
        strengths = gather(arrays["repeat_strengths"], history.items)
        items = gather(arrays["repeat_items"], history.items)
        parts.append((items, strengths * factors("repeat_powers")))
    items, gains = (ops.concatenate(list(side), axis=1) for side in zip(*parts, strict=True))
    return items, gains


def _linked(arrays: Mapping[str, Tensor], inputs: Tensor, factors: Tensor) -> tuple[Tensor, Tensor]:
    """The links are a sparse matrix whose rows start with their strongest, and then one 0."""
    starts, strengths = arrays["link_starts"], arrays["link_strengths"]
    first, after = gather(starts, inputs), gather(starts, inputs + 1)
    nothing = strengths.shape[0] - 1
    strongest = factors * gather(strengths, ops.where(first < after, first, nothing))
    _, chosen = ops.top_k(strongest, ops.minimum(ops.shape(inputs)[1], LINKING_ITEMS))
    first, after, factors = (
        ops.expand_dims(gather_rows(part, chosen), 2) for part in (first, after, factors)
    )
    places = first + ops.arange(LINKS_PER_ITEM, dtype="int32")
    places = ops.where(places < after, places, nothing)
    shape = (ops.shape(inputs)[0], ops.shape(chosen)[1] * LINKS_PER_ITEM)
    return (
        ops.reshape(gather(arrays["link_items"], places), shape),
        ops.reshape(gather(strengths, places) * factors, shape),
    )
