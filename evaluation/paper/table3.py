"""Table 3: predicting test users' topics from the model's embeddings and from four others."""

from dataclasses import replace

import pyarrow as pa

from implicitce.evaluation.paper.outcome import Outcome, markdown_table, with_margin
from implicitce.evaluation.paper.recipes import ModelRecipe
from implicitce.evaluation.paper.study import Study
from implicitce.evaluation.text import markdown_text
from implicitce.evaluation.topics.results import EmbeddingRow, TopicTable
from implicitce.evaluation.topics.settings import BASELINE_NAMES, TopicSettings
from implicitce.evaluation.topics.table import topic_table
from implicitce.evaluation.topics.users import scored_users
from implicitce.interactions.labels import Labels, read_labels
from implicitce.interactions.synthetic import generate
from implicitce.models.implicitce import ImplicitCE

# The other tables' data has too few test users for a topic, and histories that give it away.
_SYNTHETIC_USERS, _SYNTHETIC_ITEMS_PER_USER = 8000, 5


def run(study: Study) -> Outcome:
    """A study without labels is on synthetic data, where each user's main topic is known."""
    study, labels = (study, study.labels) if study.labels else _synthetic(study)
    names = [name for name in BASELINE_NAMES if study.wants(name)]
    settings = TopicSettings.parse({"seed": study.seed, "embeddings": names})
    histories = study.split.test.auxiliary
    scored_users(histories, labels, settings)  # refuses useless labels before any training
    model = ModelRecipe().over(study.model).fit(study.dataset, study.seed).model
    assert isinstance(model, ImplicitCE)
    table = topic_table(model, study.dataset, histories, labels, settings)
    source = f"{study.caption} The default model."
    return Outcome("Table 3: topic prediction", [source, *describe(table)], table)


def describe(table: TopicTable) -> list[str]:
    """The table as paragraphs of Markdown."""
    rows = [
        [markdown_text(topic), f"{count:,}", *(with_margin(row.auc[topic]) for row in table.rows)]
        for topic, count in table.positives.items()
    ]
    rows.append(["Mean", "", *(with_margin(row.mean) for row in table.rows)])
    header = ["Topic", "Users", *(row.name for row in table.rows)]
    paragraphs = [markdown_table(header, rows), *map(markdown_text, table.notes)]
    baselines = [
        [row.name, with_margin(row.gain, "+.3f"), str(row.trials), _choices(row)]
        for row in table.rows
        if row.gain
    ]
    if baselines:
        paragraphs.append(markdown_table(["Against", "Gain", "Trials", "Settings"], baselines))
    return paragraphs


def _synthetic(study: Study) -> tuple[Study, Labels]:
    data = generate(_SYNTHETIC_USERS, items_per_user=_SYNTHETIC_ITEMS_PER_USER)
    labels = read_labels(pa.table({"user_id": data.auxiliary.users, "topic": data.topics}))
    return replace(study, auxiliary=data.auxiliary, target=data.target), labels


def _choices(row: EmbeddingRow) -> str:
    return ", ".join(f"{name} {value}" for name, value in row.settings.items())
