"""What a check found, for a person or for a script."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal, TypeAlias

Status: TypeAlias = Literal["ok", "warning", "fault", "skipped"]  # only a fault stops runs


@dataclass(frozen=True)
class Finding:
    subject: str
    status: Status
    detail: str
    remedy: str | None = None


def is_healthy(findings: Sequence[Finding]) -> bool:
    return all(finding.status != "fault" for finding in findings)


def to_json(findings: Sequence[Finding]) -> str:
    """Not by way of `answering`, as that needs pydantic, which may be what is broken."""
    return json.dumps({"ok": is_healthy(findings), "findings": [*map(asdict, findings)]}, indent=2)


def to_text(findings: Sequence[Finding]) -> str:
    width = max(len(finding.subject) for finding in findings)
    lines = []
    for finding in findings:
        lines.append(f"{finding.status:<9}{finding.subject:<{width}}  {finding.detail}")
        if finding.remedy:
            lines.append(f"{'':<{9 + width}}  -> {finding.remedy}")
    verdict = "Ready to run." if is_healthy(findings) else "Not ready: mend the first fault first."
    return "\n".join([*lines, "", verdict])
