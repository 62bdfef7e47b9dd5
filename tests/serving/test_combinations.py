"""Whatever changes the exported graph: similarity, biases, the network's shape, links."""

import numpy as np
import pyarrow as pa
import pytest

from implicitce import ImplicitCE
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import pair_domains, split_users
from implicitce.interactions.synthetic import generate
from implicitce.serving.export import export
from implicitce.serving.settings import IndexSettings
from implicitce.serving.verify import verify


@pytest.fixture(scope="module")
def with_repeats():
    """Users also do here what they did there, so that links earn their place."""
    synthetic = generate(users=1200, auxiliary_items=400, target_items=800, items_per_user=12)
    target = read_interactions(
        pa.concat_tables([synthetic.target.to_table(), synthetic.auxiliary.to_table()])
    )
    return split_users(pair_domains(synthetic.auxiliary, target), DataSettings())


@pytest.mark.parametrize(
    "settings",
    [
        {"similarity": "cosine", "item_bias": True, "layers": 0, "loss": "bpr", "links": False},
        {"similarity": "dot", "user_bias": True, "layers": 3, "preset": "paper"},
        {"similarity": "euclidean", "item_bias": True, "user_bias": True, "pretraining": "none"},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_both_exports_retrieve_what_the_model_scores_highest(with_repeats, settings, tmp_path):
    known, test = with_repeats.known, with_repeats.test
    model = ImplicitCE(dimensions=16, units=16, epochs=3, **settings)
    model.fit_dataset(Dataset.count(known, with_repeats.is_validation, 2))
    assert model.scorer.has_links == model.settings.links
    index, folders = IndexSettings(partition_from=1000), (tmp_path / "stock", tmp_path / "scann")
    export(model, known.auxiliary, *folders, index)
    result = verify(model, test.auxiliary, *folders, index)
    assert result.passed, result.reason
    reloaded = ImplicitCE.load(folders[1])
    np.testing.assert_array_equal(reloaded.scores(test.auxiliary), model.scores(test.auxiliary))
