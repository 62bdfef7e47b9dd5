"""Names for the array types that cross folder boundaries."""

from typing import Any, TypeAlias

import numpy.typing as npt
from scipy import sparse

Array: TypeAlias = npt.NDArray[Any]
Ids: TypeAlias = npt.NDArray[Any]  # Python strings, in an object array
Sparse: TypeAlias = sparse.csr_matrix
