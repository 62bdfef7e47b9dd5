import bench
import pytest
from page import Bar, rewrite, table
from workspace import Workspace

PAGE = (
    "Before\n<!-- bench:dblp -->\nold\n<!-- /bench:dblp -->\n"
    "Between\n<!-- bench:startup -->\n<!-- /bench:startup -->\nAfter\n"
)


@pytest.fixture
def page(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


def test_only_the_named_block_is_rewritten(page):
    for text in ("first", r"second \1 ±"):
        rewrite(page, "dblp", text)
        assert page.read_text() == PAGE.replace("\nold\n", f"\n\n{text}\n\n")


def test_a_page_without_both_markers_is_left_alone(page):
    page.write_text(damaged := PAGE.replace("<!-- /bench:dblp -->", ""))
    for block in ("dblp", "absent"):
        with pytest.raises(ValueError, match=f"bench:{block}"):
            rewrite(page, block, "new")
    assert page.read_text() == damaged


def test_the_real_page_has_a_block_for_every_part(page):
    page.write_text(bench.PAGE.read_text())
    for part in bench.PARTS:
        rewrite(page, part, f"(figures of {part})")
    assert all(page.read_text().count(f"(figures of {part})") == 1 for part in bench.PARTS)


def test_only_a_run_at_full_scale_is_written(page, monkeypatch, capsys):
    monkeypatch.setitem(bench.PARTS, "startup", "builtins:repr")
    bench.run_here("startup", Workspace(page.parent, scale=0.5), page)
    assert "scale=0.5" in capsys.readouterr().out
    assert page.read_text() == PAGE
    bench.run_here("startup", Workspace(page.parent), page)
    assert "scale=1" in page.read_text()
    assert "`make bench PARTS=startup` on 20" in page.read_text()


def test_a_part_without_its_data_says_so_and_leaves_its_table(page, monkeypatch, capsys):
    monkeypatch.delenv("IMPLICITCE_DATA", raising=False)
    bench.run_here("dblp", Workspace(page.parent), page)
    assert "needs IMPLICITCE_DATA" in capsys.readouterr().out
    assert page.read_text() == PAGE


def test_verdicts_follow_the_direction_of_the_bar():
    floor, ceiling = Bar(3, "x", goal=10), Bar(90, "s", goal=45, is_ceiling=True)
    verdicts = ["**missed**", "met", "met", "goal met"]
    assert [floor.verdict(figure) for figure in (2.99, 3, 9.9, 10)] == verdicts
    assert [ceiling.verdict(figure) for figure in (90.1, 90, 46, 45)] == verdicts
    assert Bar(0.3, "s", is_ceiling=True).cells(0.1) == ("0.3 s", "", "met")


def test_a_table_sets_figures_to_the_right():
    assert table(["A", "B"], [["a", "1"]]) == "| A | B |\n|---|--:|\n| a | 1 |"
