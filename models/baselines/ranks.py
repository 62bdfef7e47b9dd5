"""Which ranks a factorising baseline can be offered."""

from collections.abc import Sequence

_MAX_NUMBERS = 2**27  # 512 MB


def usable_ranks(ranks: Sequence[int], rows: int, columns: int) -> list[int]:
    """The same ranks, lowered to what the matrix has and to factors that fit in memory."""
    fitting = [rank for rank in ranks if rank * max(rows, columns) <= _MAX_NUMBERS]
    top = min(max(fitting, default=min(ranks)), rows, columns)
    return [min(rank, top) for rank in ranks]
