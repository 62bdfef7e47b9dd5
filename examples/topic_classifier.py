"""Learn users' topics from the embeddings that `implicitce embed` wrote, with scikit-learn."""

import argparse
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

MIN_USERS = 20  # with a topic, and without it
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def read_embeddings(path: Path) -> tuple[pd.DataFrame, str]:
    """A row for each user, and the name of the space that the rows lie in."""
    table = pq.read_table(path)
    stamp = table.schema.metadata or {}
    if stamp.get(b"of") != b"users":
        raise ValueError(f"{path}: was not written by `implicitce embed --auxiliary`")
    return table.to_pandas().set_index("user_id"), stamp[b"embedding_space"].decode()


def read_text(path: Path, *columns: str) -> pd.DataFrame:
    """Left to guess, pandas would turn the ids `007` and `NA` into 7 and nothing."""
    return pd.read_csv(path, usecols=columns, dtype=str, keep_default_na=False)


def topics_of_unseen_users(labels: Path, target: Path, embedded: pd.Index) -> pd.DataFrame:
    """Users by topics, true or false.

    The model learned from the target rows, so their users' embeddings already know the answer.
    Scoring them would flatter the classifier, and learning from them would make it too sure.
    """
    rows = read_text(labels, "user_id", "topic")
    trained_on = read_text(target, "user_id").user_id
    rows = rows[rows.user_id.isin(embedded) & ~rows.user_id.isin(trained_on)]
    truth = pd.crosstab(rows.user_id, rows.topic).drop(columns="", errors="ignore") > 0
    truth = truth.loc[:, truth.sum().between(MIN_USERS, len(truth) - MIN_USERS)]
    if truth.empty:
        raise ValueError(f"no topic has {MIN_USERS} users outside {target} with it, and without it")
    return truth


def classifier() -> Pipeline:
    """As a step of the pipeline, the scaler never sees a fold's held-out users."""
    return make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))


def held_out_auc(vectors: pd.DataFrame, has_topic: pd.Series) -> float:
    """Each user is scored by a classifier that was fitted without them."""
    scores = cross_val_predict(classifier(), vectors, has_topic, cv=FOLDS, method="predict_proba")
    return float(roc_auc_score(has_topic, scores[:, 1]))


def predict(vectors: pd.DataFrame, truth: pd.DataFrame, newcomers: pd.DataFrame) -> pd.DataFrame:
    """A classifier for each topic, since a user may have several or none."""
    probabilities = {
        topic: classifier().fit(vectors, has_topic).predict_proba(newcomers)[:, 1]
        for topic, has_topic in truth.items()
    }
    table = pd.DataFrame(probabilities, newcomers.index).rename_axis(columns="topic")
    return table.stack().reset_index(name="probability")


def run(options: argparse.Namespace) -> None:
    embeddings, space = read_embeddings(options.embeddings)
    if options.newcomers:
        newcomers, their_space = read_embeddings(options.newcomers)
        if their_space != space:
            raise ValueError(
                f"{options.newcomers} is in embedding space {their_space}, and "
                f"{options.embeddings} in {space}: embed both with one model"
            )
    truth = topics_of_unseen_users(options.labels, options.target, embeddings.index)
    vectors = embeddings.loc[truth.index]
    aucs = truth.apply(lambda has_topic: held_out_auc(vectors, has_topic))
    print(pd.DataFrame({"users": truth.sum(), "AUC": aucs.round(3)}).to_string(index_names=False))
    print(f"Mean AUC {aucs.mean():.3f} on {len(truth):,} users whom the model never trained on")
    if options.newcomers:
        with options.out.open("xb") as out:  # never over an existing file
            predict(vectors, truth, newcomers).to_parquet(out)
        print(f"Wrote the topics of {len(newcomers):,} newcomers to {options.out}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", type=Path, required=True, help="a .parquet file of users")
    parser.add_argument("--labels", type=Path, required=True, help="CSV of user_id,topic")
    parser.add_argument("--target", type=Path, required=True, help="the CSV the model trained on")
    parser.add_argument("--newcomers", type=Path, help="embeddings of more users, to classify")
    parser.add_argument("--out", type=Path, help="a new .parquet file for their topics")
    options = parser.parse_args()
    if bool(options.newcomers) != bool(options.out):
        parser.error("--newcomers and --out go together")
    try:
        run(options)
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
