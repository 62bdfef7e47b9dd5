import sys

import pytest

from implicitce.cli import main


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """The file that `implicitce kubeflow compile` writes, given these flags."""

    def compile_(*flags):
        file = tmp_path_factory.mktemp("spec") / "pipeline.yaml"
        assert run_main("compile", file, "--image=images.test/implicitce:1", *flags) == 0
        return file

    return compile_


@pytest.fixture
def kubeflow(capsys):
    """The exit status and the output of `implicitce kubeflow`."""

    def run(*arguments):
        capsys.readouterr()
        return run_main(*arguments), "".join(capsys.readouterr())

    return run


def run_main(*arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["implicitce", "kubeflow", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
    return stopped.value.code
