from urllib.parse import unquote, urlsplit

import pytest

from .pages import PAGES, README, ROOT, anchors, inline_code, links, missing_paths

every_page = pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("examples/*.md")],
    ids=lambda page: str(page.relative_to(ROOT)),
)


def destinations(page):
    for link in map(urlsplit, links(page)):
        if not link.scheme:
            file = (page.parent / unquote(link.path)).resolve() if link.path else page
            yield file, unquote(link.fragment)


def broken_links(page):
    return [
        f"{file.name}#{anchor}"
        for file, anchor in destinations(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@every_page
def test_links_and_anchors_resolve(page):
    assert broken_links(page) == []


@every_page
def test_the_source_files_that_a_page_names_exist(page):
    assert missing_paths(word for code in inline_code(page) for word in code.split()) == []


def test_a_reader_can_get_from_the_readme_to_every_page_and_picture():
    reached = [README.resolve()]
    for page in reached:
        if page.suffix == ".md":
            reached += {file for file, _ in destinations(page)} - {*reached}
    files = {file.resolve() for file in (ROOT / "docs").rglob("*.*")}
    assert files - {*reached} == set()


def test_a_missing_page_picture_heading_or_source_file_is_found(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# The `k` best, twice\n## The `k` best, twice\n\n"
        "[1](#the-k-best-twice) [2](a.md#the-k-best-twice-1) [3](https://b.example/c.md)\n\n"
        "| [4](a.md#other) | [5](b.md) | ![6](c.png) |\n|---|---|---|\n"
    )
    assert broken_links(page) == ["a.md#other", "b.md#", "c.png#"]
    words = ["tests/docs/", "models/absent.py", "serving/12/", "runs/follows"]
    assert missing_paths(words) == ["models/absent.py"]
