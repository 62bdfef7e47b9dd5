"""The checks of `implicitce doctor`. Libraries may be broken, so only a `Child` imports them."""

from collections.abc import Iterator

from implicitce.cli.checkup.child import Child
from implicitce.cli.checkup.findings import Finding
from implicitce.cli.checkup.gpus import check_gpus
from implicitce.cli.checkup.host import check_host
from implicitce.cli.checkup.libraries import check_libraries
from implicitce.cli.checkup.search import check_search


def examine() -> Iterator[Finding]:
    host = list(check_host())
    yield from host
    if any(finding.status == "fault" for finding in host):
        yield Finding("Libraries", "skipped", "they cannot work on this machine")
        return
    with Child() as child:
        loaded = yield from check_libraries(child)
        if "scann" in loaded:
            yield check_search(child)
        else:
            yield Finding("ScaNN", "skipped", "it did not load")
        yield from check_gpus(child, has_tensorflow="tensorflow" in loaded)
