"""Lay fitted links out as the arrays that `boosts` reads."""

from collections.abc import Mapping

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
    widths = np.diff(links.indptr)
    rows = np.repeat(np.arange(len(widths)), widths)
    order = np.lexsort((-links.data, rows))
    order = order[np.arange(len(order)) - links.indptr[rows] < LINKS_PER_ITEM]
    starts = np.concatenate([[0], np.cumsum(np.minimum(widths, LINKS_PER_ITEM))])
    return sparse.csr_matrix((links.data[order], links.indices[order], starts), links.shape)
