"""Follow a page from top to bottom, as its reader would.

Each page starts in a folder of its own, with the files of `inputs.py` and the `runs/follows` that
the README's first `implicitce run` left. A block goes by its language; an indented one is sh.

python      Executed. A page's blocks share one namespace, which starts empty.
sh          `implicitce` runs, with the quick settings of `commands.py`. `run`, `like2vec` and
            `demo` stop where the TFX graph would start, so they leave no model; `...` stands for
            their files. Lines that need hours or a cluster are parsed, with their `--set` values.
            `serve` starts a server, and the page's later requests to its ports go there.
            `curl`, `grpcurl` and `cp` run. Of `make`, `python`, `docker` and the like, only the
            targets and paths are checked. `shell.py` lists the programs; any other fails.
toml        Loaded as a run's settings.
csv, json   Parsed.
protobuf X  Read as the message X, by the code that reads such a file.
promql      Its metrics must be the server's.
text        Output or a formula: not checked.

A file's name after the language, as in "```csv log.csv", also writes the block to that file.
A line `<!-- not run: the reason -->` before a python or sh block has it checked, and not run.
"""

import ast
import io
import json
import re
from importlib.util import find_spec
from pathlib import Path

import pyarrow.csv
import pytest

from implicitce.pipeline.settings import load_settings

from .pages import blocks
from .servers import readdress
from .shell import Shell


class Walkthrough:
    def __init__(self, servers):
        self._shell, self._namespace = Shell(servers), {"__name__": "__main__"}

    def follow(self, page):
        for block in blocks(page):
            print(f"--- {page.name}, line {block.line}")
            file = Path(block.label if "." in block.label else "block")
            file.write_text(block.text, "utf-8")
            self._follow(block, file)

    def _follow(self, block, file):
        match block.language:
            case "python":
                self._python(block)
            case "sh":
                self._shell.follow(block.text, block.is_run)
            case "toml":
                load_settings(file)
            case "csv":
                pyarrow.csv.read_csv(io.BytesIO(block.text.encode()))
            case "json":
                json.loads(block.text)
            case "protobuf":
                _read_message(block.label, file)
            case "promql":
                _check_metrics(block.text)
            case "text":
                pass
            case _:
                pytest.fail(f"unknown kind of block: {block.language!r}\n\n{__doc__}")

    def _python(self, block):
        source = "\n" * block.line + block.text  # so that a traceback shows the page's own lines
        if block.is_run:
            source = readdress(source, self._shell.addresses)
            exec(compile(source, block.page, "exec"), self._namespace)
            return
        for node in ast.walk(ast.parse(source, block.page)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", node.names[0].name)
                assert find_spec(module), f"no module {module}"


def _read_message(name, file):
    from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

    from implicitce.components.schemas import read_schema
    from implicitce.serving.server import config_files

    readers = {
        "ModelServerConfig": lambda file: config_files.read_text_proto(file, ModelServerConfig()),
        "Schema": read_schema,
        "SSLConfig": config_files.read_credentials,
    }
    readers[name](file)


def _check_metrics(query):
    from implicitce.serving.server.monitoring import Monitor

    offered = re.findall(r"# TYPE (\S+)", Monitor().page().decode())
    asked = re.findall(r"[\w:]*(?:implicitce_|tensorflow:)[\w:]+", query)
    assert asked
    assert {*asked} <= {*offered}
