"""What a file's name says of its format."""

from pathlib import Path

_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")  # Arrow unpacks these by their ending
_FORMATS = {
    **dict.fromkeys([".csv", ".tsv", ".inter", ".item", ".dat"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".rar", ".xz"], "archive"),
    ".xml": "dblp",
}


def format_of(file: Path, default: str) -> str:
    inner = file.with_suffix("") if file.suffix in _COMPRESSED else file
    return _FORMATS.get(inner.suffix.lower(), default)
