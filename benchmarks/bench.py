"""Time the product beside its peers, and rewrite the tables of docs/performance.md.

Run: make bench [PARTS="ingest bulk"], or python benchmarks/bench.py [part]... [option]...
"""

import argparse
import os
import pkgutil
import subprocess
import sys
import time
from pathlib import Path

from page import caption, rewrite
from workspace import Missing, Workspace

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"

# Each takes a `Workspace` and returns Markdown, for the page's block of the same name.
# They run in this order: `bulk` and `serving` use the run folder that `pipeline` leaves.
PARTS = {
    "startup": "startup_speed:measure",
    "dblp": "pipeline_speed:on_dblp",
    "pipeline": "pipeline_speed:at_twitter_shape",
    "bulk": "bulk_speed:measure",
    "ingest": "ingest_speed:measure",
    "formats": "format_speed:measure",
    "training": "training_speed:measure",
    "quality": "time_to_quality:measure",
    "serving": "serving_speed:measure",
    "like2vec": "like2vec_speed:on_synthetic_data",
    "movielens": "like2vec_speed:on_movielens",
}


def run_here(part: str, work: Workspace, page: Path) -> None:
    try:
        text = f"{pkgutil.resolve_name(PARTS[part])(work)}\n\n{caption(part)}"
    except Missing as what:
        print(f"Skipped {part}, and left its table as it is: it needs {what}")
        return
    print(f"\n{text}\n", flush=True)
    if work.scale == 1:
        rewrite(page, part, text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all if none")
    parser.add_argument(
        "--scale", type=float, default=1, help="share of the data; below 1, the page is not written"
    )
    parser.add_argument(
        "--work", type=Path, default=ROOT / "runs" / "bench", help="folder for data and runs"
    )
    parser.add_argument("--search", action="store_true", help="tune the peers of `quality` again")
    parser.add_argument("--movielens", type=Path, help="ml-1m.inter, for the part of that name")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"unknown part {unknown[0]!r}: choose from {', '.join(PARTS)}")
    if not 0 < options.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")
    os.environ["NO_GCE_CHECK"] = "true"
    if options.here:
        import implicitce  # noqa: F401  (sets TensorFlow up before a part imports it)

        work = Workspace(options.work.resolve(), options.scale, options.search, options.movielens)
        run_here(options.here, work, PAGE)
        return

    failed = []
    for part in (part for part in PARTS if part in (options.parts or PARTS)):
        print(f"=== {part} ===", flush=True)
        started = time.monotonic()
        if subprocess.run([sys.executable, *sys.argv, f"--here={part}"]).returncode:
            failed.append(part)
        print(f"=== {part} ended after {time.monotonic() - started:.0f} s ===", flush=True)
    if failed:
        sys.exit(f"Failed, with their tables left as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
