"""`--json`: one document on the standard output, and all that is for people on the other."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import typer

from implicitce.cli.terminal import STDERR, STDOUT, redirected


@contextmanager
def answering(as_json: bool) -> Iterator[dict[str, Any]]:
    """Fill the dictionary. It is printed if the command ends, whatever its exit status."""
    answer: dict[str, Any] = {}
    if not as_json:
        yield answer
        return
    ending = None
    with redirected(STDOUT, STDERR), redirect_stdout(sys.stderr):
        try:
            yield answer
        except typer.Exit as stop:
            ending = stop
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(answer, inf_nan_mode="null"), indent=1))
    if ending:
        raise ending
