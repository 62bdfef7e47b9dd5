import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from implicitce import InputError
from implicitce.models.transformer import HistoryEmbedder


@pytest.fixture(scope="module")
def histories(synthetic):
    items = synthetic.auxiliary.items
    rows = synthetic.auxiliary.weights[:400]
    return [dict(zip(items[row.indices], row.data, strict=True)) for row in rows]


def test_rows_keep_the_inputs_order(model, synthetic, histories):
    expected = model.embed(synthetic.auxiliary).set_index("user_id")
    order = [*range(14, -1, -1), 3]  # more than ten, since row numbers sort otherwise as text
    users = synthetic.auxiliary.users[order]
    by_history = HistoryEmbedder(model).fit_transform([histories[row] for row in order])
    by_id = HistoryEmbedder(model, synthetic.auxiliary).fit_transform(users[:, None])
    np.testing.assert_allclose(by_history, expected.loc[users], atol=1e-5)
    np.testing.assert_allclose(by_id, expected.loc[users], atol=1e-5)


def test_lists_count_repeats_and_empty_histories_keep_their_place(model, synthetic):
    first, second = synthetic.auxiliary.items[:2]
    embedder = HistoryEmbedder(model).fit()
    listed = embedder.transform([[], [first, second, first], ["unknown"]])
    weighted = embedder.transform([{first: 2, second: 1}])
    np.testing.assert_allclose(listed[1], weighted[0], atol=1e-5)
    np.testing.assert_allclose(listed[[0, 2]], embedder.transform([[], []]), atol=1e-5)
    assert embedder.transform([]).shape == (0, 32)


def test_it_works_in_a_cross_validated_pipeline(model, synthetic, histories, tmp_path):
    model.save(tmp_path / "model")
    topics = synthetic.topics[:400]
    for source in (model, tmp_path / "model"):
        pipeline = make_pipeline(HistoryEmbedder(source), LogisticRegression())
        assert cross_val_score(pipeline, histories, topics, cv=2).mean() > 0.7  # 1/16 by chance


def test_a_clone_is_unfitted_and_shares_the_model(model, histories):
    twin = clone(HistoryEmbedder(model).set_output(transform="pandas").fit())
    assert twin.model is model
    with pytest.raises(NotFittedError):
        twin.transform(histories)
    frame = twin.fit_transform(pd.DataFrame({"history": histories[:2]}, index=["b", "a"]))
    assert (frame.index.tolist(), frame.columns[-1]) == (["b", "a"], "e31")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("visits.csv", "a row for each user"),
        (["user0001"], "give `auxiliary`"),
        ([[], {"a": -1}], r"X\[1\]: weight -1"),
        ([[1.5]], "1.5 is not an id"),
        (pd.DataFrame({"user_id": ["u"], "item_id": ["a"]}), "has 2 columns"),
    ],
)
def test_faults_are_named(model, rows, cause):
    with pytest.raises(InputError, match=cause):
        HistoryEmbedder(model).fit_transform(rows)


def test_an_unknown_user_is_named(model, synthetic):
    with pytest.raises(InputError, match="'nobody' has no row"):
        HistoryEmbedder(model, synthetic.auxiliary).fit_transform(["user0001", "nobody"])
