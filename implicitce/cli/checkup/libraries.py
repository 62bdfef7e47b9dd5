"""Whether Python and the libraries are the versions required, and whether the libraries load."""

import importlib
import shlex
from collections.abc import Generator, Iterator, Mapping
from importlib import metadata

from implicitce.cli.checkup.child import Child, Failure
from implicitce.cli.checkup.findings import Finding, Status
from implicitce.cli.checkup.requirements import PACKAGE, Need, library_needs, python_need

START_AFRESH = "install implicitce in a new Python 3.10 environment"
_SHOWN = ("tfx", "tensorflow", "keras", "scann")
# Where the module is not named after the library, or its top level loads next to nothing.
_MODULES = {
    "grpcio": "grpc",
    "grpcio-health-checking": "grpc_health.v1.health",
    "grpcio-reflection": "grpc_reflection.v1alpha.reflection",
    "kfp-pipeline-spec": "kfp.pipeline_spec.pipeline_spec_pb2",
    "matplotlib": "matplotlib.figure",
    "ml-pipelines-sdk": "tfx.orchestration.pipeline",
    "protobuf": "google.protobuf.message",
    "pyyaml": "yaml",
    "scikit-learn": "sklearn",
    "scipy": "scipy.sparse",
    "setuptools": "pkg_resources",
    "tensorflow-metadata": "tensorflow_metadata.proto.v0.schema_pb2",
    "tensorflow-serving-api": "tensorflow_serving.apis.predict_pb2",
    "tfx": "tfx.components",
    "tfx-bsl": "tfx_bsl.public.tfxio",
}

Needs = Mapping[str, list[Need]]


def check_libraries(child: Child) -> Generator[Finding, None, set[str]]:
    """Returns the names of the libraries that loaded."""
    try:
        python, needs = child.call(python_need), child.call(library_needs)
    except Failure as failure:
        yield Finding("Versions", "fault", f"cannot be read: {failure}", START_AFRESH)
        return set()
    if python.is_met:
        yield Finding("Python", "ok", str(python.installed))
    else:
        yield Finding("Python", "fault", _mismatch(python), START_AFRESH)
    yield from _versions(needs)
    return (yield from _imports(child, needs))


def reinstalling(*names: str) -> str:
    pinned = shlex.join(f"{name}=={metadata.version(name)}" for name in names)
    return f"pip install --force-reinstall --no-deps {pinned}; failing that, {START_AFRESH}"


def _versions(needs: Needs) -> Iterator[Finding]:
    """What only another library asks for is a warning: it may be of no use to a run."""
    unmet = {own.name: own for own, *_ in needs.values() if not own.is_met}
    for need in (need for chain in needs.values() for need in chain if not need.is_met):
        unmet.setdefault(need.name, need)
    for name, need in unmet.items():
        remedy = f"pip install {shlex.quote(name + need.wanted)}; failing that, {START_AFRESH}"
        status: Status = "fault" if need.wanted_by == PACKAGE else "warning"
        yield Finding(name, status, _mismatch(need), remedy)
    if not unmet:
        shown = [f"{name} {needs[name][0].installed}" for name in _SHOWN if name in needs]
        yield Finding("Versions", "ok", f"as required: {', '.join(shown)} and the rest")


def _mismatch(need: Need) -> str:
    found = f"{need.installed} is installed" if need.installed else "is not installed"
    return f"{found}, and {need.wanted_by} requires {need.wanted or 'it'}"


def _imports(child: Child, needs: Needs) -> Generator[Finding, None, set[str]]:
    """Each comes after those it builds on, so that a fault is laid at the right door, once."""
    bases = {name: {need.name for need in chain} for name, chain in needs.items()}
    broken = {name for name, (own, *_) in needs.items() if not own.is_met}
    loaded, untried = set(), []
    failed: dict[str, list[str]] = {}  # by reason: not every import between them is declared
    for name in sorted(needs.keys() - broken, key=lambda name: (len(bases[name]), name)):
        if bases[name] & broken:
            untried.append(name)
            continue
        try:
            child.call(_load, _MODULES.get(name, name.replace("-", "_")))
            loaded.add(name)
        except Failure as failure:
            broken.add(name)
            failed.setdefault(str(failure), []).append(name)
    for reason, (name, *others) in failed.items():
        likewise = f" (nor {', '.join(others)})" if others else ""
        yield Finding(
            name, "fault", f"does not load{likewise}: {reason}", reinstalling(name, *others)
        )
    if untried:
        yield Finding("Imports", "skipped", f"these need what is broken: {', '.join(untried)}")
    elif not broken:
        yield Finding("Imports", "ok", f"all {len(loaded)} libraries load")
    return loaded


def _load(module: str) -> None:
    importlib.import_module(module)
