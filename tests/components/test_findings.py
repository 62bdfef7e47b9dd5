from implicitce.components.files import replacing
from implicitce.components.findings import remove_unfinished

WRITTEN_BY_A_RUN = [
    "checks.json",
    "inferred_schema.pbtxt",
    "item_vectors.parquet",
    "metrics.json",
    "report.html",
    "user_graph_vectors.parquet",
    "user_vectors.parquet",
]


def test_a_run_clears_the_drafts_of_a_killed_one_but_not_another_commands(tmp_path):
    for name in (*WRITTEN_BY_A_RUN, "top10.csv"):
        with replacing(tmp_path / name) as draft:
            draft.touch()
        draft.touch()  # as a kill leaves it
    remove_unfinished(tmp_path)
    assert list(tmp_path.glob(".*")) == [draft]
    assert len(list(tmp_path.glob("[!.]*"))) == len(WRITTEN_BY_A_RUN) + 1
