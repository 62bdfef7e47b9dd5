"""Servers as child processes, on loopback."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def serve_command(base_path: Path, *flags: str) -> list[str]:
    program = str(Path(sys.executable).with_name("implicitce"))
    return [program, "serve", f"--model_base_path={base_path}", "--port=0", *flags]


@contextmanager
def child_server(command: list[str]) -> Iterator[tuple[int, str]]:
    """Its process id, and the address that ends its first line of output."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.pid, server.stdout.readline().split()[-1]
        finally:
            server.terminate()
