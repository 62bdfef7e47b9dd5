"""What a caller asks, and the input tensors that say it."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from .messages import Example
from .transport import Tensor

Id: TypeAlias = str | int  # an integer stands for its digits, as in a training file
History: TypeAlias = Mapping[str, float] | Mapping[int, float] | Iterable[Id]

_INT32_MAX = 2**31 - 1


class Query:
    """One row of a batch. `allow=None` allows every item; an empty `allow` allows none."""

    def __init__(
        self,
        history: History,
        k: int = 10,
        *,
        exclude: Iterable[Id] = (),
        allow: Iterable[Id] | None = None,
    ) -> None:
        if hasattr(history, "items"):  # a mapping, or a pandas Series
            pairs = list(history.items())
            self.item_ids = [as_text(item) for item, _ in pairs]
            self.weights = [float(weight) for _, weight in pairs]
        else:
            self.item_ids = _ids(history, "a history")
            self.weights = [1.0] * len(self.item_ids)
        self.exclude = frozenset(_ids(exclude, "exclude"))
        self.allow = None if allow is None else frozenset(_ids(allow, "allow"))
        # To the model, an empty `allow` is no restriction.
        self.k = 0 if self.allow == frozenset() else min(max(operator.index(k), 0), _INT32_MAX)

    def permits(self, item_id: str) -> bool:
        return item_id not in self.exclude and (self.allow is None or item_id in self.allow)

    def example(self, target_item: str | None = None, with_k: bool = True) -> bytes:
        """A serialized `tf.Example`."""
        example = Example()
        add = example.features.feature.add
        texts = {
            "item_ids": self.item_ids,
            "exclude": self.exclude,
            "allow": self.allow,
            "target_item": None if target_item is None else [target_item],
        }
        for name, ids in texts.items():
            if ids:
                add(key=name).value.bytes_list.value.extend([item.encode() for item in ids])
        if self.weights:
            add(key="weights").value.float_list.value.extend(self.weights)
        if with_k:
            add(key="k").value.int64_list.value.append(self.k)
        return bytes(example.SerializeToString())


def as_text(item: Id) -> str:
    if isinstance(item, str):
        return item
    if isinstance(item, bool) or not hasattr(item, "__index__"):
        raise TypeError(f"an id must be text or an integer, not {item!r}")
    return str(operator.index(item))


def _ids(ids: Iterable[Id], name: str) -> list[str]:
    if isinstance(ids, str | bytes):
        raise TypeError(f"{name} must be a collection of ids, not the single string {ids!r}")
    return [as_text(item) for item in ids]


def as_columns(queries: Sequence[Query]) -> dict[str, Tensor]:
    """The inputs of `recommend`, all of them, and each with a value for every row."""
    lengths = [len(query.item_ids) for query in queries]
    width = max(*lengths, 1)  # a batching TF Serving cannot pad a tensor of no width
    return {
        "item_ids": Tensor("text", [(q.item_ids + [""] * width)[:width] for q in queries]),
        "weights": Tensor("float32", [(q.weights + [0.0] * width)[:width] for q in queries]),
        "length": Tensor("int32", lengths),
        "k": Tensor("int32", [query.k for query in queries]),
    }


def as_examples(examples: Iterable[bytes]) -> dict[str, Tensor]:
    return {"examples": Tensor("bytes", list(examples))}
