"""Every baseline, in the order of the comparison's rows."""

from implicitce.models.baselines.baseline import Baseline
from implicitce.models.baselines.popularity import Popularity
from implicitce.models.baselines.svd import SvdFoldIn
from implicitce.models.baselines.user_knn import UserKnn

BASELINES: tuple[type[Baseline], ...] = (Popularity, UserKnn, SvdFoldIn)
PAPER_BASELINES: tuple[type[Baseline], ...] = (SvdFoldIn,)
