"""Names for the array types that cross folder boundaries."""

from typing import Any, TypeAlias

import numpy.typing as npt

# Arrow before 14 unpickles a column's type from any file. All that read one import this module.
import pyarrow_hotfix  # noqa: F401
from scipy import sparse

Array: TypeAlias = npt.NDArray[Any]
Ids: TypeAlias = npt.NDArray[Any]  # Python strings, in an object array
Sparse: TypeAlias = sparse.csr_matrix
