"""The local runner's care of artifacts, on a small graph with a real cache."""

import shutil
import sys
import types
from contextlib import suppress
from pathlib import Path

import pytest
from pydantic import BaseModel
from tfx.types.standard_artifacts import Examples, Model

from implicitce.components import artifacts
from implicitce.components.annotations import InputArtifact, OutputArtifact, Parameter, component
from implicitce.components.beam_settings import BeamSettings
from implicitce.components.findings import METRICS
from implicitce.components.history_settings import HistorySettings
from implicitce.components.publishing import EXPORTS, stamp
from implicitce.pipeline.local import run_graph
from implicitce.pipeline.parts import assemble

from .stand_ins import publish


def ingest(text: Parameter[str], examples: OutputArtifact[Examples]) -> None:
    Path(examples.uri, "text").write_text(text)


def exporter(examples: InputArtifact[Examples], exported: OutputArtifact[Model]) -> None:
    for name in EXPORTS:
        shutil.copytree(examples.uri, Path(exported.uri, name))
    stamp([Path(exported.uri, name) for name in EXPORTS], None)


class Nothing(BaseModel):
    pass


class PowerCut(BaseException):
    pass


@pytest.fixture
def run(monkeypatch):
    # TFX finds a component again by its module's name.
    monkeypatch.setitem(sys.modules, "small_graph", types.ModuleType("small_graph"))
    for function in (ingest, exporter):
        monkeypatch.setattr(function, "__module__", "small_graph")
    read, export = component(ingest), component(exporter)

    def run(out, text, keep_runs=2):
        """The stages that did work."""
        worked = []

        class Watcher:
            def started(self, stage):
                pass

            def finished(self, stage, cached):
                worked.extend([] if cached else [stage])

        def create(root, connection):
            first = read(text=text).with_id("Ingest")
            second = export(examples=first.outputs["examples"]).with_id("Exporter")
            return assemble("small", [first, second], root, connection, BeamSettings())

        out.mkdir(exist_ok=True)
        (out / METRICS).write_text("{}")
        run_graph(create, out, HistorySettings(keep_runs=keep_runs), Watcher(), Nothing)
        return worked

    return run


def texts(out):
    """Those that both stages still hold."""
    read, exported = (
        sorted(file.read_text() for file in out.glob(f"pipeline/{pattern}/text"))
        for pattern in ("Ingest/examples/*", "Exporter/exported/*/serving")
    )
    assert read == exported
    return "".join(read)


def test_the_latest_runs_and_the_versions_keep_their_artifacts(run, tmp_path):
    out = tmp_path / "out"
    run(out, "a")
    publish(next(out.glob("pipeline/Exporter/exported/*")), out)
    foreign = [out / "pipeline" / name for name in ("notes/old/3", "Ingest/examples/999")]
    for folder in foreign:
        folder.mkdir(parents=True)
    for text in "bcd":
        run(out, text)
    assert texts(out) == "acd"
    assert (run(out, "c"), run(out, "a"), texts(out)) == ([], [], "ac")
    assert (run(out, "b"), texts(out)) == (["Ingest", "Exporter"], "ab")
    assert all(folder.is_dir() for folder in foreign)

    copy = shutil.copytree(out, tmp_path / "copy")
    run(copy, "e", keep_runs=1)
    assert (texts(copy), texts(out)) == ("ae", "ab")


def test_an_artifact_that_may_not_have_reached_the_disk_is_made_again(run, tmp_path, monkeypatch):
    def cut(folder):
        (folder / "text").write_text("")
        patch.setattr(artifacts, "_discard_unfinished", lambda root: None)
        raise PowerCut

    with monkeypatch.context() as patch, suppress(PowerCut):
        patch.setattr(artifacts, "flush_tree", cut)
        run(tmp_path, "a")
    assert [file.read_text() for file in tmp_path.glob("pipeline/Ingest/*/*/text")] == [""]
    assert (run(tmp_path, "a"), texts(tmp_path)) == (["Ingest", "Exporter"], "a")
