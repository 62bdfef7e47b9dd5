"""The manual's examples work. `walkthrough.py` says how each kind of block is treated."""

import shutil
import subprocess
import sys

import pytest

from implicitce import InputError
from implicitce.serving import client

from . import commands, shell
from .inputs import LATER_RUNS, write_inputs
from .pages import PAGES, README, blocks
from .servers import Servers
from .walkthrough import Walkthrough


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """A folder after the README's first `implicitce run`, with labels for the pages on topics."""
    folder = tmp_path_factory.mktemp("first_run")
    write_inputs(folder)
    scripts = [block.text for block in blocks(README) if block.language == "sh"]
    lines = [words for script in scripts for words in shell.split(script)]
    run = next(words[1:] for words in lines if words[:2] == ["implicitce", "run"])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        commands.call([*run, "--labels=topics.csv"])
    return folder


@pytest.fixture(scope="module")
def servers():
    with Servers() as running:
        yield running


@pytest.fixture
def follow(first_run, servers, tmp_path, monkeypatch):
    folder = shutil.copytree(first_run, tmp_path / "reader")
    monkeypatch.chdir(folder)
    monkeypatch.setitem(sys.modules, "implicitce_client", client)  # its name when installed alone

    def follow_page(page):
        if page.name in LATER_RUNS:
            LATER_RUNS[page.name](folder)
        Walkthrough(servers).follow(page)

    return follow_page


@pytest.mark.parametrize("page", [p for p in PAGES if any(blocks(p))], ids=lambda page: page.name)
def test_a_pages_examples_work(page, follow):
    follow(page)


SERVE = (
    "implicitce serve --model_base_path runs/follows/serving_scann --model_name follows "
    "--rest_api_port 8501\n"
)
RUN = "implicitce run --auxiliary visits.csv --out runs/other --target"


@pytest.mark.parametrize(
    ("language", "text", "failure", "message"),
    [
        ("python", "model.recommend('visits.csv')", NameError, "model"),
        ("python", "address = '127.0.0.1:8500'", AssertionError, "no `implicitce serve`"),
        ("sh", f"{RUN} absent.csv", AssertionError, "exit status 2"),
        ("sh", f"{RUN} follows.csv --set dimension=3", AssertionError, "exit status 2"),
        ("sh", "implicitce worker --set device=2", InputError, "unknown setting"),
        ("sh", "implicitce reproduce --out a --trial 2", Exception, "No such option"),
        ("sh", f"{SERVE}curl 127.0.0.1:8501/v1/models/other", subprocess.CalledProcessError, "22"),
        ("sh", "make test && make tests", AssertionError, "no such target"),
        ("sh", "A=1 python absent.py", AssertionError, "no such script"),
        ("sh", "docker build -f kubeflow/absent .", AssertionError, "kubeflow/absent"),
        ("sh", "frobnicate", AssertionError, "unknown kind of command"),
        ("toml", "[model]\ndimension = 3", InputError, "unknown setting"),
        ("protobuf Schema", "features {}", InputError, "features"),
        ("promql", "rate(implicitce_absent_total[1h])", AssertionError, None),
        ("", "implicitce demo", pytest.fail.Exception, "unknown kind of block"),
    ],
)
def test_a_wrong_example_fails(language, text, failure, message, follow, tmp_path):
    (page := tmp_path / "page.md").write_text(f"```{language}\n{text}\n```\n")
    with pytest.raises(failure, match=message):
        follow(page)
