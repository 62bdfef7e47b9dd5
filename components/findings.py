"""The two files in which a run or a comparison says what it found."""

from pathlib import Path

from pydantic import BaseModel

from implicitce.components.files import replacing

METRICS, REPORT = "metrics.json", "report.html"


def write_findings(folder: Path, record: BaseModel, page: str) -> None:
    for name, text in ((METRICS, record.model_dump_json(indent=2)), (REPORT, page)):
        with replacing(folder / name) as partial:
            partial.write_text(text, "utf-8")
