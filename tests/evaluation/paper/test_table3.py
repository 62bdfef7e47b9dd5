import json

import pandas as pd

from implicitce.evaluation.paper.experiments import reproduce
from implicitce.interactions.synthetic import TOPICS

OPTIONS = {"model": {"dimensions": 16, "units": 32, "epochs": 2, "links": False}, "only": ("svd",)}


def test_without_files_it_scores_the_synthetic_topics(tmp_path):
    (outcome,) = reproduce(["table3"], tmp_path, **OPTIONS)
    table = json.loads((tmp_path / "table3.json").read_text())
    assert tuple(table["positives"]) == TOPICS
    assert 700 < table["users"] < 900  # the test users of 8,000
    assert [row["name"] for row in table["rows"]] == ["ImplicitCE", "SVD"]
    assert table["rows"][0]["mean"]["mean"] > 0.85
    assert f"{table['rows'][0]['auc']['jazz']['mean']:.3f} ±" in outcome.markdown


def test_with_files_it_scores_their_test_users(tmp_path, synthetic, split):
    frames = {
        "auxiliary": synthetic.auxiliary.to_table().to_pandas(),
        "target": synthetic.target.to_table().to_pandas(),
        "labels": pd.DataFrame({"user_id": synthetic.auxiliary.users}).assign(
            topic=["a|b" if topic < "g" else "" for topic in synthetic.topics]
        ),
    }
    for name, frame in frames.items():
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    paths = {name: tmp_path / f"{name}.csv" for name in frames}
    (outcome,) = reproduce(["table3"], tmp_path, **paths, **OPTIONS)
    assert outcome.results.users == len(split.test)
    assert "| a\\|b " in outcome.markdown
