"""Lay fitted links out as the arrays that `boosts` reads."""

from collections.abc import Mapping

import numba
import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Ids, Sparse
from implicitce.interactions.matrix import placement
from implicitce.models.links.boosts import LINKS_PER_ITEM
from implicitce.models.links.candidates import REPEAT, Candidates


def link_arrays(
    candidates: Mapping[str, Candidates], exponents: Mapping[str, Array], input_ids: Ids
) -> dict[str, Array]:
    def by_input(kind: str) -> Sparse:
        sources = candidates[kind].sources
        moved = placement(sources.positions(input_ids), len(sources))
        return moved @ candidates[kind].strengths(exponents[kind])

    arrays: dict[str, Array] = {}
    if kinds := [kind for kind in exponents if kind != REPEAT]:
        links = _strongest_first(sum(by_input(kind) for kind in kinds))
        arrays |= {
            "link_starts": links.indptr.astype(np.int32),
            "link_items": np.append(links.indices, 0).astype(np.int32),
            "link_strengths": np.append(links.data, 0).astype(np.float32),
            "link_powers": exponents[kinds[0]][-2:],
        }
    if REPEAT in exponents:
        positions = candidates[REPEAT].sources.positions(input_ids)
        arrays |= {
            "repeat_items": np.maximum(positions, 0).astype(np.int32),
            "repeat_strengths": by_input(REPEAT).sum(1).A1.astype(np.float32),
            "repeat_powers": exponents[REPEAT][-2:],
        }
    return arrays


def _strongest_first(links: Sparse) -> Sparse:
    starts = np.concatenate([[0], np.cumsum(np.minimum(np.diff(links.indptr), LINKS_PER_ITEM))])
    order = _best_of_rows(links.indptr, links.data, starts)
    return sparse.csr_matrix((links.data[order], links.indices[order], starts), links.shape)


@numba.njit(cache=True, parallel=True, nogil=True)
def _best_of_rows(row_starts: Array, values: Array, starts: Array) -> Array:
    """The places of each row's largest values, as many as `starts` leaves room for."""
    order = np.empty(starts[-1], np.int64)
    for row in numba.prange(len(starts) - 1):
        first, room = row_starts[row], starts[row + 1] - starts[row]
        ranked = np.argsort(-values[first : row_starts[row + 1]], kind="mergesort")
        order[starts[row] : starts[row + 1]] = first + ranked[:room]
    return order
