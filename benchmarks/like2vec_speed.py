"""The time and memory of Like2Vec's `fit`, with the dearer scoring."""

from page import Bar, gigabytes, table
from timing import own_peak_bytes, seconds_of
from workspace import Missing, Workspace

from implicitce import Like2Vec
from implicitce.interactions.events import Events, read_events
from implicitce.interactions.synthetic import generate

MEMORY = Bar(4, "GB", is_ceiling=True)


def on_synthetic_data(work: Workspace) -> str:
    sizes = map(work.scaled, (160_000, 100_000, 100_000))
    events = read_events(generate(*sizes, items_per_user=64).target)
    return _fit("Synthetic", events, Bar(300, "s", is_ceiling=True))


def on_movielens(work: Workspace) -> str:
    if not (work.movielens and work.movielens.is_file()):
        raise Missing("--movielens to name ml-1m.inter")
    return _fit("MovieLens-1M", read_events(work.movielens), Bar(20, "s", is_ceiling=True))


def _fit(name: str, events: Events, bar: Bar) -> str:
    Like2Vec(scoring="regression").fit(generate(200, 100, 100).target)  # compiles the kernels
    model = Like2Vec(scoring="regression")
    seconds, peak = seconds_of(lambda: model.fit(events)), own_peak_bytes()
    row = [name, f"{len(events):,}", f"{len(model.catalogue):,}"]
    row += [f"{seconds:.1f} s", f"{bar.bar} s", bar.verdict(seconds)]
    row += [gigabytes(peak), f"{MEMORY.bar} GB", MEMORY.verdict(peak / 1e9)]
    judged = ["Bar", "Verdict"]
    return table(["Data", "Rows", "Items", "Time", *judged, "Peak memory", *judged], [row])
