import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from implicitce.evaluation.paper.table3 import describe
from implicitce.evaluation.text import markdown_text, printable
from implicitce.evaluation.topics.results import EmbeddingRow, TopicTable
from implicitce.evaluation.topics.terminal import terminal_table
from implicitce.metrics.intervals import mean_interval

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|&~!#;a \n\x1b", "&amp;", "<b>", "![a](b)"]


def table_of(topic):
    """With the topic both scored and skipped."""
    auc = mean_interval(np.array([0.5, 0.7]))
    row = EmbeddingRow(name="ours", dimensions=2, auc={topic: auc}, mean=auc)
    counts = {"users": 9, "labelled": 9, "folds": 2, "min_positives": 4}
    return TopicTable(**counts, positives={topic: 4}, skipped={topic: 1}, rows=[row])


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).map(str.strip).filter(bool))
@example(r"a\|b")
@example("_a_ *b* ~~c~~ `d`")
def test_a_markdown_parser_reads_a_topic_back_as_plain_text(topic):
    tokens = MARKDOWN.parse("\n\n".join(describe(table_of(topic))))
    parts = [part for token in tokens for part in token.children or ()]
    assert {part.type for part in parts} == {"text"}
    texts = [part.content for part in parts]
    assert texts[3:5] == [printable(topic), "4"]
    assert texts[-1].endswith(f": {printable(topic)} (1).")


def test_a_terminal_is_given_no_markup_and_no_control_character():
    table, console = table_of("[red]a\x1b[2J\n\u202eb"), Console(width=80, record=True)
    console.print(terminal_table(table))
    for shown in (console.export_text(), table.notes[-1]):
        assert r"[red]a\x1b[2J\n\u202eb" in shown


def test_ordinary_names_are_left_as_they_are():
    for name in ("machine_learning", "C++ (2nd ed.)", "Économie", "机器学习", "👩\u200d🔬"):
        assert markdown_text(name) == name
