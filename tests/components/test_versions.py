"""Promotion, rollback, pruning and faults, on SavedModels whose files are stand-ins."""

import itertools
import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from implicitce import InputError
from implicitce.components import publishing
from implicitce.components.blocking import change_blocklist, listed_ids
from implicitce.components.findings import HELD_OUT
from implicitce.components.promotion import promote
from implicitce.components.provenance import PROVENANCE, Provenance, read_provenance
from implicitce.components.pruning import prune_versions
from implicitce.components.publishing import (
    EXPORTS,
    SERVING,
    export_id,
    newest_versions,
    settle,
)
from implicitce.components.rollback import list_versions, roll_back
from implicitce.components.withdrawals import WITHDRAWN, read_withdrawals
from implicitce.models.blocklist import GRAPH_ASSET
from implicitce.models.store import WEIGHTS_FOLDER, versions

from .stand_ins import publish, stand_in

SETTINGS = {
    "model": {"epochs": 3},
    "index": {"min_recall": 0.9},
    "gate": {"max_drop": 0.02},
    "checks": {"schema_file": "/home/someone/schema.pbtxt"},
}


class Folder:
    """A run's folder. A model is named by a letter, which is also its data's hash."""

    def __init__(self, root):
        self.root, self.out = root, root / "out"
        self.exports = itertools.count()

    def export(self, name, labels=None, kind="ImplicitCE", **settings):
        export = stand_in(self.root / f"export{next(self.exports)}", name)
        data = {"target_sha256": name, "code_sha256": export.name, "users": 7}
        record = Provenance.of(data, SETTINGS | settings, kind=kind, labels_sha256=labels)
        (export / PROVENANCE).parent.mkdir()
        (export / PROVENANCE).write_text(record.model_dump_json())
        return export

    def promote(self, export, judged_against):
        return promote(export, self.out, read_provenance(export), judged_against)

    def push(self, *arguments, **options):
        """As a run without a cache does."""
        served = newest_versions(self.out).get(SERVING)
        return self.promote(self.export(*arguments, **options), served and int(served.name))

    def push_all(self, names):
        return [self.push(name).version for name in names]


def models(out):
    """Of each version, oldest first. The exports must agree, and each version be whole."""
    found = set()
    for name in EXPORTS:
        numbered = versions(out / name)
        assert all(map(is_whole, numbered))
        found.add(tuple((one.name, (one / "saved_model.pb").read_text()) for one in numbered))
    (pairs,) = found
    return "".join(model for _, model in pairs)


def is_whole(version):
    files = [PROVENANCE, f"{WEIGHTS_FOLDER}/items.parquet", f"{WEIGHTS_FOLDER}/model.json"]
    return (
        all((version / file).stat().st_size for file in files)
        and (version / "variables/variables.index").read_text() == version.parent.name
        and (version / GRAPH_ASSET).stat().st_size == 3
    )


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_a_number_never_comes_back(folder, monkeypatch):
    monkeypatch.setattr(publishing.time, "time", lambda: 500.0)
    assert folder.push_all("ab") == [500, 501]
    monkeypatch.setattr(publishing.time, "time", lambda: 100.0)
    assert roll_back(folder.out).version == 502
    for name in EXPORTS:
        shutil.rmtree(folder.out / name)
    assert folder.push("c").version == 503


def test_the_record_is_in_both_exports_and_names_no_file(folder):
    version = folder.push("a").version
    change_blocklist(folder.out, "add", {"a"})
    for served in newest_versions(folder.out).values():
        record = json.loads((served / PROVENANCE).read_text())
        assert (record["format_version"], record["first_version"]) == (1, version)
        assert record["data"] == {"target_sha256": "a"}
        assert record["settings"].keys() == {"model", "index", "gate"}


def test_a_model_is_kept_back_if_another_was_pushed_since_its_gate(folder):
    first = folder.push("a").version
    assert "judged against no served model" in folder.promote(folder.export("b"), None).refusal
    change_blocklist(folder.out, "add", {"a"})
    exports = [folder.export(name) for name in "cde"]
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(lambda export: folder.promote(export, first), exports))
    (winner,) = (place for place, one in enumerate(outcomes) if one.version)
    won = outcomes.pop(winner).version
    assert all(f"version {first}, but version {won} has" in one.refusal for one in outcomes)
    assert folder.promote(exports[winner], first).version == won  # a step that was retried
    assert models(folder.out) == "aa" + "cde"[winner]


def test_rollbacks_go_further_back_with_todays_blocklist(folder):
    folder.push_all("abc")
    change_blocklist(folder.out, "add", {"b"})
    roll_back(folder.out)
    roll_back(folder.out)
    with pytest.raises(InputError, match="no earlier model"):
        roll_back(folder.out)
    assert models(folder.out) == "abccba"
    for served in newest_versions(folder.out).values():
        assert list(np.fromfile(served / GRAPH_ASSET, bool)) == [False, True, False]
    assert not np.fromfile(versions(folder.out / SERVING)[0] / GRAPH_ASSET, bool).any()
    folder.push("d")
    roll_back(folder.out)
    assert models(folder.out).endswith("ada")


@pytest.mark.parametrize(
    ("kind", "changes", "is_pushed"),
    [
        ("ImplicitCE", {}, False),
        ("ImplicitCE", {"gate": {"max_drop": None}, "index": {"min_recall": 1}}, False),
        ("ImplicitCE", {"labels": "new"}, False),
        ("ImplicitCE", {"model": {"epochs": 3, "of_a_later_release": 1}}, False),
        ("ImplicitCE", {"model": {"epochs": 4}}, True),
        ("Like2Vec", {}, False),
        ("Like2Vec", {"model": {"epochs": 4}}, True),
    ],
)
def test_a_withdrawn_model_is_known_when_trained_anew(folder, kind, changes, is_pushed):
    _, bad = (folder.push(name, kind=kind).version for name in "ab")
    roll_back(folder.out)
    outcome = folder.push("b", kind=kind, **changes)
    assert models(folder.out) == "aba" + "b" * is_pushed
    assert is_pushed or f"rollback --to {bad}" in outcome.refusal


def test_two_trainings_on_the_same_data_are_withdrawn_together(folder):
    folder.push_all("abb")
    roll_back(folder.out)
    assert models(folder.out) == "abba"
    assert [withdrawn for _, withdrawn in list_versions(folder.out)] == [False, True, True, False]


def test_a_rollback_of_labels_leaves_the_weights_free(folder):
    for labels in ("good", "bad"):
        folder.push("a", labels)
    assert roll_back(folder.out).restored.provenance.labels_sha256 == "good"
    assert folder.push("a", "bad").refusal
    assert folder.push("a", "repaired").version


def test_to_withdraws_all_that_came_later_and_can_be_undone(folder):
    a, b, c = folder.push_all("abc")
    assert [one.version for one in roll_back(folder.out, a).withdrawn] == [c, b]
    undone = roll_back(folder.out, c)
    assert (undone.withdrawn, [one.version for one in undone.reinstated]) == ([], [c])
    assert roll_back(folder.out, c).version == undone.version
    assert folder.push("b").refusal
    assert folder.push("c").version
    assert models(folder.out) == "abcacc"


def test_a_damaged_version_is_passed_over_and_can_be_left(folder):
    a, b, c = folder.push_all("abc")
    (folder.out / f"serving_scann/{b}/saved_model.pb").write_text("")
    for name in EXPORTS:
        shutil.rmtree(folder.out / name / str(c) / "assets.extra")
    with pytest.raises(InputError, match=r"cannot be served: .*saved_model.pb is missing or empty"):
        roll_back(folder.out, b)
    with pytest.raises(InputError, match="has no version 7"):
        roll_back(folder.out, 7)
    assert roll_back(folder.out).restored.number == a


def test_a_damaged_list_of_withdrawals_lets_nothing_through(folder):
    folder.push_all("ab")
    roll_back(folder.out)
    (folder.out / WITHDRAWN).write_text("[{")
    with pytest.raises(InputError, match="restore it"):
        folder.push("b")


def test_pruning_counts_models_that_could_be_served(folder):
    folder.push_all("abcde")
    roll_back(folder.out)
    for item in "abc":
        change_blocklist(folder.out, "add", {item})
    prune_versions(folder.out, None)
    assert models(folder.out) == "abcdedddd"
    stamps = [export_id(one) for one in versions(folder.out / SERVING)]
    (folder.out / HELD_OUT).mkdir()
    for name in {*stamps, "not yet pushed"}:
        (folder.out / HELD_OUT / f"{name}.json").touch()
    prune_versions(folder.out, 3)
    assert models(folder.out) == "bcddd"
    notes = {note.stem for note in (folder.out / HELD_OUT).iterdir()}
    assert notes == {*stamps[1:4], "not yet pushed"}
    assert folder.push("e").refusal


def test_pruning_spares_what_has_no_record(folder):
    unrecorded = publish(folder.export("a"), folder.out)
    pinned, pruned, *kept = folder.push_all("bcde")
    (folder.out / f"serving/{pinned}" / PROVENANCE).unlink()
    (folder.out / "serving/1").mkdir()
    (folder.out / "serving/2").symlink_to(folder.root / "export1/serving")
    prune_versions(folder.out, 2)
    left = [int(one.name) for one in versions(folder.out / SERVING)]
    assert left == [1, 2, unrecorded, pinned, *kept]
    assert not (folder.out / f"serving_scann/{pruned}").exists()


def faulted(folder, fault, action):
    """The folders that a fault at each step left behind, and the statuses."""
    folder.push_all("abc")
    change_blocklist(folder.out, "add", {"a"})
    program = [sys.executable, Path(__file__).with_name("faults.py")]
    arguments = [fault, folder.out, folder.export("d"), action]
    result = subprocess.run([*program, *arguments], capture_output=True, text=True, check=True)
    *statuses, last = map(int, result.stdout.split())
    assert (last, len(statuses) > 20) == (0, True)
    return [folder.root / f"out.{step}" for step in range(len(statuses))], set(statuses)


@pytest.mark.parametrize(("action", "new"), [("push", "d"), ("block", "c"), ("rollback", "b")])
def test_a_kill_at_any_step_is_settled_by_the_next_command(folder, action, new):
    outs, statuses = faulted(folder, "kill", action)
    assert statuses == {-signal.SIGKILL}
    disagreed = 0
    for out in outs:
        assert all(is_whole(one) for name in EXPORTS for one in versions(out / name))
        if len({one.name for one in newest_versions(out).values()}) > 1:
            disagreed += 1
            for touch in (listed_ids, list_versions):
                touch(copy := shutil.copytree(out, folder.root / f"{out.name}.{touch.__name__}"))
                assert models(copy) == f"abcc{new}"
        settle(out)
        assert models(out) in ("abcc", f"abcc{new}")
        assert not list(out.glob("serving*/.*"))
        if models(out) == "abccb":
            assert read_withdrawals(out)
        folder.out = out
        assert folder.push("e").version
    assert disagreed == 1


def test_a_kill_while_pruning_leaves_no_half_version(folder):
    outs, _ = faulted(folder, "kill", "prune")
    for out in outs:
        assert all(is_whole(one) for name in EXPORTS for one in versions(out / name))
        prune_versions(out, 2)
        assert (models(out), list(out.glob("serving*/.*"))) == ("bcc", [])


@pytest.mark.parametrize(("action", "new"), [("push", "d"), ("rollback", "b")])
def test_a_disk_that_fills_at_any_write_is_named(folder, action, new):
    outs, statuses = faulted(folder, "full", action)
    assert statuses == {2}
    for out in outs:
        assert all(is_whole(one) for name in EXPORTS for one in versions(out / name))
        folder.out = out
        settle(out)
        assert models(out) in ("abcc", f"abcc{new}")  # where not even a rename could undo it
        assert folder.push("e").version


FILL = """
import shutil, sys
from pathlib import Path
from stand_ins import publish
from implicitce.interactions.errors import InputError
source, export, disk = map(Path, sys.argv[1:])
out, filler = Path(shutil.copytree(source, disk / "out")), disk / "filler"
for pages in range(100):
    filler.unlink(missing_ok=True)
    filler.write_bytes(bytes(shutil.disk_usage(disk).free - 4096 * pages))
    try:
        publish(export, out)
        break
    except InputError as error:
        print(error)
    finally:
        shutil.copytree(out, f"{source}.{pages}")
"""


def test_a_real_disk_that_fills_at_any_page_of_a_push(folder):
    (disk := folder.root / "disk").mkdir()
    script = 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"'
    mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("cannot mount a tmpfs")
    folder.push("a")
    change_blocklist(folder.out, "add", {"a"})
    program = [sys.executable, "-c", FILL, folder.out, folder.export("b"), disk]
    said = subprocess.check_output([*mounted, *program], text=True, cwd=Path(__file__).parent)
    errors = said.splitlines()
    assert len(errors) > 10
    assert all("is full (No space left on device)" in error for error in errors)
    for pages in range(len(errors)):
        out = folder.root / f"out.{pages}"
        assert (models(out), list(out.glob("serving*/.*"))) == ("aa", [])
    out = folder.root / f"out.{len(errors)}"
    for served in newest_versions(out).values():
        assert (served / "saved_model.pb").read_text() == "b"
        for mask in (GRAPH_ASSET, f"{WEIGHTS_FOLDER}/blocked.bin"):
            assert (served / mask).read_bytes() == b"\1\0\0"
