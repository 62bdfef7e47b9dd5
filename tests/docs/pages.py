"""The manual as Markdown: its code blocks, links, headings and inline code."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    label: str  # what follows the language on the fence's line
    text: str
    is_run: bool


def blocks(page):
    tokens = _tokens(page)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type in ("fence", "code_block"):
            info = token.info.strip() if token.type == "fence" else "sh"
            language, _, label = info.partition(" ")
            is_marked = before and re.match(r"<!-- not run: \S", before.content)
            yield Block(page, token.map[0] + 1, language, label, token.content, not is_marked)


def links(page):
    targets = (token.attrGet("href") or token.attrGet("src") for token in _inline(page))
    return [target for target in targets if target]


def inline_code(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def anchors(page):
    """As GitHub names headings."""
    seen = Counter()
    for opening, heading in pairwise(_tokens(page)):
        if opening.type == "heading_open":
            text = "".join(token.content for token in heading.children)
            name = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def missing_paths(words):
    """The words that look like a path in the repository, and name nothing there."""
    folders = {marker.parent.name for marker in ROOT.glob("*/__init__.py")}
    folders |= {"benchmarks", "docs", "examples", "tests"}

    def is_path(word):
        folder, slash, _ = word.partition("/")
        # A run's folder has these two names as well.
        is_ours = folder not in ("pipeline", "serving") or word.endswith((".py", ".yaml"))
        return slash and folder in folders and is_ours and re.fullmatch(r"[\w./-]+", word)

    return [w for w in words if (is_path(w) or w.startswith("./")) and not (ROOT / w).exists()]


def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]
