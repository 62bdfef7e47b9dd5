from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest

from implicitce import ImplicitCE
from implicitce.interactions.labels import read_labels
from implicitce.interactions.synthetic import generate
from implicitce.models.topics import TopicClassifier
from implicitce.models.vectors import user_vectors
from implicitce.serving.export import export
from implicitce.serving.settings import IndexSettings

FOLLOWERS, VISITORS = 500, 600


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A small model and its files under the names that `implicitce demo` gives them."""
    folder = tmp_path_factory.mktemp("root") / "runs/demo"
    folder.mkdir(parents=True)
    data = generate(FOLLOWERS + VISITORS, auxiliary_items=320, target_items=400, items_per_user=12)
    tables = {
        "visits": data.auxiliary.to_table(),
        "follows": data.target.take(slice(FOLLOWERS)).to_table(),
        "topics": pa.table({"user_id": data.auxiliary.users, "topic": data.topics}),
    }
    for name, table in tables.items():
        pyarrow.csv.write_csv(table, str(folder / f"demo_{name}.csv"))
    model = ImplicitCE(dimensions=16, units=16, epochs=2).fit(tables["visits"], tables["follows"])
    visitors = data.auxiliary.take(slice(FOLLOWERS, None))
    labels = read_labels(tables["topics"]).for_users(visitors.users)
    model.classifier = TopicClassifier.fit(user_vectors(model, visitors), labels)
    export(model, visitors, folder / "serving/1", folder / "serving_scann/1", IndexSettings())
    return folder
