"""A shell block's commands, each run or checked according to its program."""

import re
import shlex
import shutil
import subprocess
import warnings
from importlib.util import find_spec
from itertools import dropwhile, groupby
from pathlib import Path

from . import commands
from .pages import ROOT, missing_paths
from .servers import LOCAL_ADDRESS, readdress

FILE_TOOLS = {"cat", "cp", "head", "ls", "mkdir"}
CLIENTS = {"curl": ["--fail", "--silent", "--show-error", "--noproxy", "*"], "grpcurl": []}
ELSEWHERE = {
    *("cd", "export", "source"),
    *("git", "make", "pip", "pytest", "python", "python3.10", "uv"),
    *("docker", "kubectl", "tensorboard", "tensorflow_model_server"),
}
SEPARATORS = {"&&", "&", ";"}


def split(script):
    """Each command's words, without the variables that are set before it."""
    line = ""
    for part in script.replace("\\\n", "").splitlines(keepends=True):
        line += part
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words, line = list(lexer), ""
        except ValueError:  # a quotation goes on in the next line
            continue
        for is_separator, command in groupby(words, SEPARATORS.__contains__):
            if not is_separator:
                yield list(dropwhile(re.compile(r"\w+=").match, command))
    assert not line, f"a quotation does not end: {line}"


class Shell:
    """One page's terminal, in the current folder."""

    def __init__(self, servers):
        self._servers, self.addresses = servers, {}

    def follow(self, script, is_run):
        for words in split(script):
            print("$", shlex.join(words))
            program, *arguments = words
            program = program.rpartition("/bin/")[2]
            if is_run:
                operators = [word for word in arguments if re.fullmatch(r"[|<>()&]+", word)]
                assert not operators, f"{operators[0]} is not followed here: mark the block"
            if program == "implicitce":
                self._implicitce(arguments, is_run)
            elif program in ELSEWHERE:
                _check_names(program, arguments)
            else:
                assert program in {*FILE_TOOLS, *CLIENTS}, f"unknown kind of command: {program}"
                if is_run:
                    self._execute(program, arguments)

    def _implicitce(self, arguments, is_run):
        if not (is_run and commands.can_run(arguments)):
            commands.parse(arguments)
        elif arguments[0] == "serve":
            self.addresses |= self._servers.start(arguments)
        else:
            if "..." in arguments:
                at = arguments.index("...")
                arguments[at : at + 1] = [
                    "--auxiliary=visits.csv",
                    "--target=follows.csv",
                    "--out=a",
                ]
            commands.call_up_to_the_graph(arguments)

    def _execute(self, program, arguments):
        if program in CLIENTS:
            assert LOCAL_ADDRESS.search(" ".join(arguments)), "only a local server is asked"
            arguments = [*CLIENTS[program], *(readdress(a, self.addresses) for a in arguments)]
        if not shutil.which(program):
            warnings.warn(f"{program} is not installed, so its example did not run", stacklevel=1)
            return
        subprocess.run([program, *arguments], check=True, timeout=120)


def _check_names(program, arguments):
    assert not (missing := missing_paths(arguments)), f"no such path: {missing}"
    if program == "make":
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        assert {word for word in arguments if "=" not in word} <= {*targets}, "no such target"
    elif program.startswith("python") and arguments[0] == "-m":
        assert find_spec(arguments[1]), "no such module"
    elif program.startswith("python"):
        assert Path(ROOT, arguments[0]).is_file(), "no such script"
