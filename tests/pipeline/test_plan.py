import shutil

from implicitce import models
from implicitce.pipeline.plan import code_sha256


def test_the_code_hash_follows_content_not_place(tmp_path, monkeypatch):
    before = code_sha256()
    copy = shutil.copytree(models.__path__[0], tmp_path / "models")
    monkeypatch.setattr(models, "__path__", [str(copy)])
    assert code_sha256() == before
    with (copy / "baselines/__init__.py").open("a") as source:
        source.write("CHANGED = True\n")
    assert code_sha256() != before
