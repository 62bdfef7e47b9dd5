import json
import shutil
from dataclasses import replace

import pytest

from implicitce.components.champion import TFMA, Challenger, read_ranks, write_ranks
from implicitce.components.publishing import stamp
from implicitce.evaluation.outcome import score_users
from implicitce.metrics.per_user import measure
from implicitce.models.store import WEIGHTS_FOLDER


@pytest.fixture
def serve(tmp_path, model, split):
    def serve(version):
        folder = tmp_path / "serving" / str(version)
        model.save(folder / WEIGHTS_FOLDER)
        stamp([folder], split.thresholds)
        return folder

    return serve


@pytest.fixture
def challenger(tmp_path, model, split):
    model.save(tmp_path / "export" / WEIGHTS_FOLDER)
    stamp([tmp_path / "export"], split.thresholds)
    write_ranks(tmp_path, score_users(model, split.test, "ours").ranks)
    return Challenger(tmp_path / "export", tmp_path, lambda: split.test)


def test_each_served_version_is_scored_once(tmp_path, challenger, serve, split):
    folders, idle = (tmp_path, tmp_path / "memories"), replace(challenger, read_test=None)
    assert idle.against_served(*folders) == (None, False)
    serve(9)
    first, _ = challenger.against_served(*folders)
    assert (first.version, first.users) == (9, len(split.test))
    assert idle.against_served(*folders) == (first, False)
    serve(10)
    second, _ = challenger.against_served(*folders)
    assert second.version == 10
    shutil.copytree(challenger.export, tmp_path / "serving/11")
    assert idle.against_served(*folders) == (second, True)


def test_slices_come_from_memory_in_any_metric(tmp_path, challenger, serve, model, split):
    folders, idle = (tmp_path, tmp_path / "memories"), replace(challenger, read_test=None)
    assert idle.challenge(*folders, "err", tmp_path, False) == (None, False, None)
    assert not (tmp_path / TFMA).exists()
    serve(9)
    challenger.against_served(*folders)
    served, _, space = idle.challenge(*folders, "err", tmp_path, False)
    assert (space, (tmp_path / TFMA / "eval_config.json").is_file()) == (None, True)
    err, lengths = measure(read_ranks(tmp_path))["err"], split.test.auxiliary.lengths
    shortest = lengths <= int(served.slices[0].history.split("-")[-1])
    assert served.slices[0].served == pytest.approx(err[shortest].mean(), abs=1e-5)
    assert sum(one.users for one in served.slices) == served.users
    assert "paired" not in served.model_dump()


def test_another_space_blocks_while_a_header_says_so(tmp_path, challenger, serve):
    stock = serve(9)
    header = stock / WEIGHTS_FOLDER / "model.json"
    header.write_text(json.dumps(json.loads(header.read_text()) | {"embedding_space": "other"}))
    assert [challenger.space_check(tmp_path, accept)[0] for accept in (0, 1)] == [False, True]
    scann = shutil.copytree(stock, tmp_path / "serving_scann/9")
    header.write_text("damaged")
    assert not challenger.space_check(tmp_path, False)[0]
    shutil.rmtree(scann / WEIGHTS_FOLDER)
    assert challenger.space_check(tmp_path, False) is None


@pytest.mark.parametrize(
    ("file", "content", "obstacle"),
    [
        (f"{WEIGHTS_FOLDER}/arrays.npz", "damaged", "could not be loaded"),
        (f"{WEIGHTS_FOLDER}/model.json", None, "could not be loaded"),
        ("assets.extra/split_thresholds.json", "{}", "could not be loaded"),
        ("assets.extra/split_thresholds.json", None, "which users it was trained on"),
    ],
)
def test_a_version_damaged_since_is_an_obstacle(
    tmp_path, challenger, serve, file, content, obstacle
):
    damaged, folders = serve(9) / file, (tmp_path, tmp_path / "memories")
    assert challenger.against_served(*folders)[0].obstacle is None
    damaged.unlink()
    if content:
        damaged.write_text(content)
    assert obstacle in challenger.against_served(*folders)[0].obstacle
