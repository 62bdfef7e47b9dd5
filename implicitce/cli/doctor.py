import typer

from implicitce.cli.options import AsJson
from implicitce.cli.status import CRASHED


def doctor(as_json: AsJson = False) -> None:
    """Check this machine and the installed libraries, and say how to mend what is wrong.

    Exits with 1 after a fault that would stop a run. A warning alone exits with 0.
    """
    from implicitce.cli.checkup import examine
    from implicitce.cli.checkup.findings import is_healthy, to_json, to_text

    findings = list(examine())
    print(to_json(findings) if as_json else to_text(findings))
    if not is_healthy(findings):
        raise typer.Exit(CRASHED)
