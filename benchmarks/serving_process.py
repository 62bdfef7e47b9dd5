"""Servers as child processes, on loopback."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workspace import PROGRAM


def serve_command(base_path: Path, *flags: str) -> list[str]:
    return [PROGRAM, "serve", f"--model_base_path={base_path}", "--port=0", *flags]


@contextmanager
def child_server(command: list[str]) -> Iterator[tuple[int, str]]:
    """Its process id, and the address that ends its first line of output."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.pid, server.stdout.readline().split()[-1]
        finally:
            server.terminate()
