"""What the wheel holds and asks for. `make test-wheel` installs and runs it."""

import ast
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import tomli
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
FOLDERS = [path.parent for path in ROOT.glob("*/__init__.py")]
PROJECT = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]


def requirements(*extras):
    optional = [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
    listed = map(Requirement, PROJECT["dependencies"] + optional)
    return {canonicalize_name(each.name): each for each in listed if each.name != "implicitce"}


def imported_modules():
    for path in (path for folder in FOLDERS for path in folder.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_libraries():
    """Several libraries may fill one package, as in `google`, so the longest match counts."""
    owners = {}
    for library in metadata.distributions():
        name = canonicalize_name(library.name)
        for line in (library.read_text("RECORD") or "").splitlines():
            if (file := line.partition(",")[0]).endswith(".py"):
                owners[file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")] = name
    for module in set(imported_modules()):
        if module.partition(".")[0] not in {"implicitce", *sys.stdlib_module_names}:
            while module not in owners and "." in module:
                module = module.rpartition(".")[0]
            yield owners.get(module, module)


def test_the_libraries_that_are_imported_are_those_declared():
    assert set(imported_libraries()) == set(requirements("jax")) - {"setuptools"}  # TensorBoard's


def test_the_pins_meet_every_requirement():
    pins = dict(line.split("==") for line in (ROOT / "requirements.txt").read_text().split())
    wanted = requirements(*PROJECT["optional-dependencies"])
    assert not [each for name, each in wanted.items() if pins[name] not in each.specifier]


def test_the_wheel_holds_every_file_of_every_folder_under_one_name(tmp_path):
    uv, source = Path(sys.executable).with_name("uv"), tmp_path / "source"
    if not uv.exists():
        pytest.skip("uv is not in this environment")
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info")
    for folder in [*FOLDERS, ROOT / "examples"]:
        shutil.copytree(folder, source / folder.name, ignore=leftovers)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    files = [path for folder in FOLDERS for path in (source / folder.name).rglob("*")]
    expected = {
        "implicitce/" + str(path.relative_to(source)).removeprefix("implicitce/")
        for path in files
        if path.is_file()
    }
    subprocess.run([uv, "build", "-q", "-p", sys.executable], cwd=source, check=True)
    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
