"""What links add up to for each user, and the gradient of that, in one pass over them each.

Fitting asks some hundred times, of millions of links: as tensor operations that takes ten times
as long.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from implicitce.interactions.arrays import Array

_MAX_BOOST = 1e4  # penalised past this, or the fit would climb to the clamp and lean on it
MAX_LOG_STRENGTH = 30.0  # against overflow


class Followed(NamedTuple):
    """The links that users' histories follow, by user and then by pair of user and target item."""

    first_pairs: Array  # of each user, and one past the last
    first_links: Array  # of each pair, likewise
    affinities: Array  # per pair
    deviations: Array  # per pair: the embeddings' score, less the user's mean
    kinds: Array  # per link
    evidence: Array  # a row per link


@numba.njit(cache=True, parallel=True, fastmath=True, nogil=True)
def totals(links: Followed, exponents: Array, kept: Array) -> tuple[Array, Array, Array]:
    """Each link's strength, each pair's boost, and four sums for each user.

    Those are of the boosts, of what they add to the squared deviations, of their products with
    the affinities, and of the squared log of any excess over the largest boost wanted.
    """
    first_pairs, first_links, affinities, deviations, kinds, evidence = links
    strengths, boosts = np.empty(len(kinds), np.float32), np.empty(len(affinities), np.float32)
    sums = np.zeros((len(first_pairs) - 1, 4))
    for user in numba.prange(len(sums)):
        for pair in range(first_pairs[user], first_pairs[user + 1]):
            boost = 0.0
            for link in range(first_links[pair], first_links[pair + 1]):
                kind, log = kinds[link], np.float32(0)
                for column in range(evidence.shape[1]):
                    log += evidence[link, column] * exponents[kind, column]
                strengths[link] = kept[kind] * np.exp(min(log, np.float32(MAX_LOG_STRENGTH)))
                boost += strengths[link]
            boosts[pair] = boost
            sums[user, 0] += boost
            sums[user, 1] += boost * (boost + 2 * deviations[pair])
            sums[user, 2] += boost * affinities[pair]
            sums[user, 3] += _excess(boost) ** 2
    return strengths, boosts, sums


@numba.njit(cache=True, parallel=True, fastmath=True, nogil=True)
def slopes(
    links: Followed, kind_count: int, strengths: Array, boosts: Array, by_sums: Array
) -> Any:
    """Each user's share of the gradient by the exponents, from the gradient by their four sums."""
    first_pairs, first_links, affinities, deviations, kinds, evidence = links
    shares = np.zeros((len(by_sums), kind_count, evidence.shape[1]))
    clamp = np.float32(0.999 * np.exp(MAX_LOG_STRENGTH))
    for user in numba.prange(len(shares)):
        by, share = by_sums[user], shares[user]
        for pair in range(first_pairs[user], first_pairs[user + 1]):
            boost = np.float64(boosts[pair])
            by_boost = by[0] + 2 * by[1] * (boost + deviations[pair]) + by[2] * affinities[pair]
            by_boost += 2 * by[3] * _excess(boost) / max(boost, _MAX_BOOST)
            for link in range(first_links[pair], first_links[pair + 1]):
                by_log = by_boost * strengths[link] * (strengths[link] < clamp)
                for column in range(evidence.shape[1]):
                    share[kinds[link], column] += by_log * evidence[link, column]
    return shares


@numba.njit(cache=True, fastmath=True, inline="always")
def _excess(boost: Any) -> Any:
    return np.log(boost / _MAX_BOOST) if boost > _MAX_BOOST else 0.0
