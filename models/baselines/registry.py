"""Every baseline, in the order of the comparison's rows."""

from implicitce.models.baselines.als import ImplicitAls
from implicitce.models.baselines.baseline import Baseline
from implicitce.models.baselines.cca import CdCca
from implicitce.models.baselines.collective import CollectiveMf
from implicitce.models.baselines.emcdr import Emcdr
from implicitce.models.baselines.popularity import Popularity
from implicitce.models.baselines.repeat import RepeatOwnItems
from implicitce.models.baselines.ridge import Ridge
from implicitce.models.baselines.svd import SvdFoldIn
from implicitce.models.baselines.two_tower import TwoTower
from implicitce.models.baselines.user_knn import UserKnn

PAPER_BASELINES: tuple[type[Baseline], ...] = (SvdFoldIn, ImplicitAls, CollectiveMf, CdCca, Emcdr)
BASELINES: tuple[type[Baseline], ...] = (
    Popularity,
    UserKnn,
    Ridge,
    RepeatOwnItems,
    TwoTower,
    *PAPER_BASELINES,
)
