"""AMiner's citation network: a JSON object for each paper."""

from typing import Any

from implicitce.interactions.formats.json_lines import Record, batches_of
from implicitce.interactions.formats.papers import Paper, Papers


def is_paper(record: Record) -> bool:
    return "title" in record and bool(record.keys() & {"authors", "venue", "year"})


def read_aminer(path: str, encoding: str) -> Papers:
    papers = (_paper(record) for batch in batches_of(path, encoding) for record in batch)
    return Papers.collect(path, "AMiner's citations", papers)


def _paper(record: Record) -> Paper:
    authors = record.get("authors")
    return Paper(
        [_label(one, "id", "_id", "name") for one in authors] if isinstance(authors, list) else [],
        _label(record.get("venue"), "raw", "name", "name_d"),
        _label(record.get("year")),
    )


def _label(value: Any, *keys: str) -> str:
    """Version 10 has text where later ones have an object. An id tells namesakes apart."""
    if isinstance(value, dict):
        value = next(filter(None, map(value.get, keys)), "")
    return value.strip() if isinstance(value, str) else ""
