import json
import shutil
import time

import pandas as pd
import pytest

from implicitce.components.champion import Challenger, write_ranks
from implicitce.components.lineage import training_users
from implicitce.components.publishing import stamp
from implicitce.evaluation.outcome import score_users
from implicitce.models.loading import load_model
from implicitce.models.store import versions
from implicitce.serving.client import Client
from implicitce.serving.server import ServerSettings, start_server


@pytest.fixture
def out(pushed, tmp_path):
    return shutil.copytree(pushed.out, tmp_path / "run")


def answer_of(client, version):
    """The first answer that this version gives."""
    for _ in range(1200):
        if (ranking := client.recommend([], 10_000)).version == int(version.name):
            return ranking.item_ids
        time.sleep(0.05)
    raise AssertionError(f"version {version.name} is not served")


def test_a_running_server_and_recommend_drop_the_items(out, tmp_path, in_process, files):
    base, file, table = out / "serving_scann", tmp_path / "ids.csv", tmp_path / "best.csv"
    settings = ServerSettings(model_base_path=base, port=0)
    with start_server(settings) as server, Client(server.address) as client:
        before = answer_of(client, versions(base)[-1])
        pd.DataFrame({"item_id": [*before[:20], "007"]}).to_csv(file, index=False)
        result = in_process("block", "--out", out, "--file", file, before[20])
        assert (result.returncode, result.stderr) == (0, "")
        assert result.stdout.splitlines() == [
            "Added 22, removed 0: 22 on the list",
            "Unknown to the model, and kept for later ones: 1 ('007')",
            f"Pushed version {versions(base)[-1].name}, which blocks 21 of its {len(before)} items",
        ]
        assert answer_of(client, versions(base)[-1]) == before[21:]

        in_process("recommend", "--model", out, "--auxiliary", files.auxiliary, "--out", table)
        best = pd.read_csv(table)
        assert set(best.groupby("user_id").size()) == {10}
        assert not best.item_id.isin(before[:21]).any()

        file.write_text(in_process("block", "--out", out, "--list").stdout)
        result = in_process("block", "--out", out, "--remove", "--file", file, "other")
        assert "Not on the list: 1 ('other')\nAdded 0, removed 22" in result.stdout
        assert answer_of(client, versions(base)[-1]) == before


def test_a_rerun_pushes_nothing_and_lineage_holds(tmp_path, files, run_small, in_process, pushed):
    # The cache holds absolute paths, so the shared folder is used, and put back afterwards.
    out, backup = pushed.out, shutil.copytree(pushed.out, tmp_path / "backup")
    try:
        assert in_process("block", "--out", out, load_model(out).catalogue.ids[0]).returncode == 0
        first, blocked = versions(out / "serving")[-2:]
        again = run_small(files.auxiliary, files.target, out)
        assert f"Nothing changed: still serving version {blocked.name}" in again.stdout
        assert json.loads((out / "metrics.json").read_text())["version"] == int(blocked.name)
        assert list(training_users(blocked).users) == list(training_users(first).users)
    finally:
        shutil.rmtree(out)
        backup.rename(out)


def test_a_blocklist_does_not_weaken_the_champion(out, tmp_path, in_process, model, split):
    model.save(tmp_path / "new/assets.extra/implicitce")
    stamp([tmp_path / "new"], split.thresholds)
    write_ranks(tmp_path, score_users(model, split.test, "ours").ranks)
    challenger = Challenger(tmp_path / "new", tmp_path, lambda: split.test)
    before, _ = challenger.against_served(out, tmp_path / "memories")
    in_process("block", "--out", out, *model.catalogue.ids[::2])
    after, _ = challenger.against_served(out, tmp_path / "memories")
    assert (after.version > before.version, after.obstacle) == (True, None)
    assert after.served == before.served


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", ["--replace"], "the file is empty"),
        ("item_id\n", ["--replace"], "has a header but no rows"),
        ("item_id\n  \n", ["--replace"], "has a header but no rows"),
        ("a\nb\n", [], "no item_id column (found 'a')"),
        ("user_id,item_id\nu,a\n", [], "needs the one column item_id"),
        ("a\nitem_id\nz\n", [], "line 2: the header stands right below"),
        ("item_id\na\n", ["--clear"], "take no ids"),
        (None, ["--replace"], "--clear empties the list"),
        (None, ["--remove", "--clear"], "only one of"),
        (None, [""], "not empty"),
        (None, ["\udcff"], "must be UTF-8"),
        (None, ["a"], "serves no model"),
    ],
)
def test_bad_input_changes_nothing(tmp_path, refusal, content, arguments, message):
    (out := tmp_path / "out").mkdir()
    if content is not None:
        (tmp_path / "ids.csv").write_text(content)
        arguments = [*arguments, "--file", tmp_path / "ids.csv"]
    assert message in refusal("block", "--out", out, *arguments)
    assert not list(out.iterdir())
