"""Seeded, readable data with planted topics: websites visited, then accounts followed."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.matrix import Interactions

TOPICS = (
    "astronomy", "baking", "chess", "cycling", "fashion", "film", "finance", "football",
    "gaming", "gardening", "history", "jazz", "photography", "politics", "robotics", "travel",
)  # fmt: skip
_INTEREST_SHARES = (0.6, 0.25, 0.15)  # a main topic, a second one, and anything at all
_NICHE_SIZE = 50  # items in a niche of the smaller catalogue


@dataclass(frozen=True)
class SyntheticData:
    """Item ids name their topic (`chess-3.example`, `@chess_12`); `topics` is each user's main."""

    auxiliary: Interactions
    target: Interactions
    topics: Ids


def generate(
    users: int = 3000,
    auxiliary_items: int = 1200,
    target_items: int = 1600,
    items_per_user: int = 20,
    seed: int = 0,
) -> SyntheticData:
    """Users with about `items_per_user` items on each side, drawn from the same interests.

    Large catalogues divide each topic into niches. Popularity in a niche follows Zipf's law.
    """
    rng = np.random.default_rng(seed)
    smaller = min(auxiliary_items, target_items)
    niches = min(smaller, max(len(TOPICS), smaller // _NICHE_SIZE // len(TOPICS) * len(TOPICS)))
    interests = rng.integers(niches, size=(users, 2))
    user_ids = np.array([f"user{n:0{len(str(users))}}" for n in range(users)], dtype=object)

    def domain(items: int, pattern: str) -> Interactions:
        rows, columns = _draw(rng, interests, niches, items, items_per_user)
        counts = rng.geometric(0.6, len(rows)).astype(np.float32)
        ids = [pattern.format(TOPICS[n % niches % len(TOPICS)], n) for n in range(items)]
        weights = sparse.csr_matrix((counts, (rows, columns)), shape=(users, items))
        return Interactions(user_ids, np.array(ids, dtype=object), weights).take(slice(None))

    return SyntheticData(
        domain(auxiliary_items, "{}-{}.example"),
        domain(target_items, "@{}_{}"),
        np.array(TOPICS, dtype=object)[interests[:, 0] % len(TOPICS)],
    )


def _draw(
    rng: np.random.Generator, interests: Array, niches: int, items: int, per_user: int
) -> tuple[Array, Array]:
    """(user, item) visits. Item `n` is the `n // niches`-th most popular of niche `n % niches`."""
    mean_visits = _visits_for(per_user, items // niches)
    visits = np.ceil(rng.gamma(4, mean_visits / 4, len(interests))).astype(np.int64)
    rows = np.repeat(np.arange(len(interests), dtype=np.int32), visits)
    interest = rng.choice(len(_INTEREST_SHARES), len(rows), p=_INTEREST_SHARES)
    niche = np.where(
        interest < 2, interests[rows, np.minimum(interest, 1)], rng.integers(niches, size=len(rows))
    )
    niche_size = (items - niche + niches - 1) // niches
    rank = ((niche_size + 1.0) ** rng.random(len(rows))).astype(np.int64) - 1
    return rows, niche + rank * niches


def _visits_for(distinct: int, niche_size: int) -> int:
    """How many visits it takes, on average, to meet `distinct` different items."""
    chance = np.diff(np.log(np.arange(1, niche_size + 2))) / np.log(niche_size + 1)
    *favourites, anything = _INTEREST_SHARES
    visits = distinct
    while visits * anything + sum(
        (1 - (1 - share * chance) ** visits).sum() for share in favourites
    ) < min(distinct, 4 * niche_size):
        visits += 1
    return visits
