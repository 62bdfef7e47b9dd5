"""Which users have which topics."""

import unicodedata
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.errors import InputError
from implicitce.interactions.ids import ids_in, texts_in
from implicitce.interactions.matrix import Interactions, sorted_codes
from implicitce.interactions.roles import Roles, listed
from implicitce.interactions.source import Data, Input
from implicitce.interactions.weights import spare_amounts


@dataclass(frozen=True)
class Labels:
    """`matrix[u, t]` is true if `users[u]` has `topics[t]`. A listed user may have none."""

    users: Ids
    topics: Ids
    matrix: Sparse

    def __len__(self) -> int:
        return len(self.users)

    @property
    def positives(self) -> Array:
        """How many users have each topic."""
        return np.asarray(self.matrix.getnnz(axis=0))

    def lists(self, users: Ids) -> Array:
        """Which of these users have labels."""
        return np.asarray(pd.Index(users, dtype=object).isin(self.users))

    def for_users(self, users: Ids) -> "Labels":
        """Exactly these users, in this order. An absent user is unknown, not a negative."""
        rows = pd.Index(self.users, dtype=object).get_indexer(users)
        if (rows < 0).any():
            raise InputError(f"user {users[rows.argmin()]!r} is not in the labels")
        return Labels(users, self.topics, self.matrix[rows])

    def learnable(self, min_positives: int) -> "Labels":
        """Only the topics that at least this many users have, and as many lack."""
        kept = np.minimum(self.positives, len(self) - self.positives) >= min_positives
        return Labels(self.users, self.topics[kept], self.matrix[:, kept])


LabelSource: TypeAlias = Data | Input | Labels


def read_labels(source: LabelSource) -> Labels:
    """Read `user_id,topic`, a row for each topic of a user. An empty topic only lists the user."""
    if isinstance(source, Labels):
        return source
    given = Input.of(source)
    name, sheets = str(given), given.sheets(Roles(given.selection, ("user", "topic")))
    for sheet in sheets:
        if (inexact := sheet.columns["topic"].inexact) is not None:
            sheet.refuse("topic", inexact, "is not text; each of a user's topics needs its own row")
        if doubted := spare_amounts(sheet):
            raise InputError(
                f"{sheet.name}: each row gives a user a topic, but {listed(doubted)} could say "
                "otherwise; drop the rows that mean no, and list the column in ignore_columns"
            )
    rows = pa.concat_tables(
        pa.table({"user": ids_in(sheet, "user"), "topic": texts_in(sheet, "topic")})
        for sheet in sheets
    )
    spellings, codes = sorted_codes(pc.utf8_trim_whitespace(rows["topic"]))
    topics = pa.array([unicodedata.normalize("NFC", one) for one in spellings]).take(codes)
    pairs = Interactions.from_rows(rows["user"], topics, np.ones(rows.num_rows))
    named = pairs.items != ""
    if not named.any():
        raise InputError(f"{name}: every topic is empty")
    _check_spellings(pairs.items, name)
    return Labels(pairs.users, pairs.items[named], pairs.weights[:, named].astype(bool))


def _check_spellings(topics: Ids, name: str) -> None:
    """Two spellings of a topic would each count the other's users as negatives."""
    seen: dict[str, str] = {}
    for topic in topics:
        first = seen.setdefault(unicodedata.normalize("NFKC", topic).casefold(), topic)
        if first != topic:
            raise InputError(
                f"{name}: topics {first!a} and {topic!a} differ only in case or Unicode form; "
                "spell them alike, or rename one"
            )
