"""`implicitce serve` for real, on free ports that stand in for those on the page."""

import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

LOCAL_ADDRESS = re.compile(r"(?:127\.0\.0\.1|localhost):(\d+)")


class Servers(ExitStack):
    """Pages that show the same line share its process."""

    def __init__(self):
        super().__init__()
        self._addresses = {}

    def start(self, arguments):
        """The real address of each port that the line names or implies."""
        if (line := tuple(arguments)) not in self._addresses:
            self._addresses[line] = self._start(arguments)
        return self._addresses[line]

    def _start(self, arguments):
        shown = dict(re.findall(r"--(port|rest_api_port)[= ](\d+)", " ".join(arguments)))
        program = Path(sys.executable).with_name("implicitce")
        free_ports = ["--host=127.0.0.1", "--port=0", "--rest_api_port=-1"]
        process = subprocess.Popen(
            [program, *arguments, *free_ports], stdout=subprocess.PIPE, text=True
        )
        self.enter_context(process)
        self.callback(process.terminate)
        grpc, rest = (LOCAL_ADDRESS.search(process.stdout.readline()) for _ in range(2))
        assert rest, "the server did not start"
        return {shown.get("port", "8500"): grpc[0], shown.get("rest_api_port"): rest[0]}


def readdress(text, addresses):
    def real(match):
        assert match[1] in addresses, f"no `implicitce serve` on this page listens on {match[0]}"
        return addresses[match[1]]

    return LOCAL_ADDRESS.sub(real, text)
