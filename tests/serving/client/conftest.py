import shutil
import subprocess

import pytest

from implicitce.serving.client import Tls


@pytest.fixture(scope="session")
def tls(tmp_path_factory):
    """One self-signed certificate, which stands for the authority, the server and the client."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=test"
    command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return Tls(folder / "certificate", folder / "certificate", folder / "key")
