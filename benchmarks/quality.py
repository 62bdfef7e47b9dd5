"""The default model against tuned baselines, on held-out users of five public data sets.

Run: IMPLICITCE_DATA=<folder> python benchmarks/quality.py --out <folder> [data set]...
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from amazon_protocol import Protocol
from public_data import dataset_of, default_split
from quality_bars import (
    AMAZON_BARS,
    Check,
    amazon_checks,
    checks_table,
    coauthor_checks,
    venue_checks,
)

from implicitce import ImplicitCE, InputError
from implicitce.evaluation.comparison import compare
from implicitce.evaluation.paper.outcome import Outcome, markdown_table, with_margin
from implicitce.evaluation.results import EMBEDDINGS_ONLY, Comparison
from implicitce.evaluation.selection import why_left_out
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import pair_domains, split_users
from implicitce.metrics.names import TITLES
from implicitce.models.baselines.registry import BASELINES, PAPER_BASELINES
from implicitce.models.recommender import Recommender

COAUTHORS = "dblp_large"
DATA_SETS = ("dblp", "dblp_min3", COAUTHORS, *AMAZON_BARS)


def dblp(
    name: str, folder: Path, tuned: EvaluationSettings, raw: EvaluationSettings, **model: Any
) -> Outcome:
    split = default_split(folder)
    dataset = dataset_of(split)
    fitted = ImplicitCE(**model).fit_dataset(dataset)
    results = {"tuned": compare(fitted, dataset, split.test, tuned)}
    paragraphs = [
        f"{len(split.test):,} test users, min_users = {dataset.min_users}. A gain is ImplicitCE's.",
        _comparison_table(results["tuned"]),
        *results["tuned"].left_out_notes,
    ]
    if name == COAUTHORS:
        return _outcome(name, paragraphs, results, coauthor_checks(results["tuned"]))
    results["raw"] = compare(fitted, dataset, split.test, raw)
    paragraphs += ["Baselines on raw counts:", _comparison_table(results["raw"])]
    return _outcome(name, paragraphs, results, venue_checks(results["tuned"], results["raw"]))


def amazon(name: str, folder: Path, settings: EvaluationSettings, **model: Any) -> Outcome:
    protocol = Protocol.read(folder)
    data = DataSettings(test_share=0)  # as in `fit`: the protocol has its own test users
    split = split_users(pair_domains(protocol.auxiliary, protocol.target), data)
    users = protocol.rows.user_id.nunique()
    paragraphs = [
        f"{len(protocol.rows):,} test rows of {users:,} users, in percent. A gain is ImplicitCE's."
    ]
    results: dict[str, Any] = {}
    for min_users in (1, data.min_users):
        dataset = Dataset.count(split.known, split.is_validation, min_users)
        models = _fitted_models(dataset, users, settings, model)
        measured = {label: protocol.measure(fitted) for label, fitted in models}
        ours = measured["ImplicitCE"]
        rows = results[f"min_users = {min_users}"] = {
            label: {metric: protocol.interval(theirs[metric]) for metric in ours}
            | {f"{m} gain": protocol.interval(ours[m] - theirs[m]) for m in ours}
            for label, theirs in measured.items()
        }
        cells = [[label, *(with_margin(i, ".1f") for i in rows[label].values())] for label in rows]
        paragraphs.append(markdown_table([f"min_users = {min_users}", *rows["ImplicitCE"]], cells))
        if left_out := [kind.name for kind in BASELINES if kind.name not in rows]:
            paragraphs.append(f"Left out {', '.join(left_out)}.")
    means = {metric: cell.mean for metric, cell in results["min_users = 1"]["ImplicitCE"].items()}
    return _outcome(name, paragraphs, results, amazon_checks(name, means))


def _fitted_models(
    dataset: Dataset, test_users: int, settings: EvaluationSettings, model: dict[str, Any]
) -> Iterator[tuple[str, Recommender]]:
    ours = ImplicitCE(**model).fit_dataset(dataset)
    yield "ImplicitCE", ours
    yield EMBEDDINGS_ONLY, ours.embeddings_only()
    for kind in BASELINES:
        baseline = kind(**settings.search.model_dump())
        if not why_left_out(baseline, dataset, test_users, settings):
            yield kind.name, baseline.fit_dataset(dataset)


def _comparison_table(comparison: Comparison) -> str:
    rows = []
    for row in comparison.rows:
        columns = [(TITLES[m], row.metrics[m], row.gain.get(m)) for m in ("correlation", "ndcg@10")]
        if row.new_items:
            columns.append(("NDCG@10, new items", row.new_items, row.new_items_gain))
        cells = {"Model": row.name}
        for title, mean, gain in columns:
            cells[title] = with_margin(mean)
            cells[f"{title} gain"] = with_margin(gain, "+.3f") if gain else ""
        rows.append(cells | {"Trials": str(row.trials or "")})
    return markdown_table(list(rows[0]), [list(cells.values()) for cells in rows])


def _outcome(
    name: str, paragraphs: list[str], results: dict[str, Any], checks: list[Check]
) -> Outcome:
    verdicts = [asdict(check) | {"verdict": check.verdict} for check in checks]
    return Outcome(name, [*paragraphs, checks_table(checks)], results | {"checks": verdicts})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(DATA_SETS)}; all if none")
    parser.add_argument("--out", type=Path, required=True, help="folder for JSON and Markdown")
    parser.add_argument("--baselines", default="all", help="cheap, all, or names with commas")
    parser.add_argument(
        "--raw-baselines",
        default=",".join(kind.name for kind in PAPER_BASELINES),
        help="those to run on raw counts too; the paper's five unless given",
    )
    parser.add_argument("--effort", type=float, default=1, help="multiplies each search's work")
    options = parser.parse_args()
    names, data = options.names or DATA_SETS, Path(os.environ.get("IMPLICITCE_DATA", ""))
    for name in names:
        if name not in DATA_SETS:
            parser.error(f"unknown data set {name!r}: choose from {', '.join(DATA_SETS)}")
        if not (data / name).is_dir():
            parser.error(f"IMPLICITCE_DATA must name a folder that holds {name}")
    try:
        tuned, raw = (
            EvaluationSettings.parse(
                {"baselines": chosen, "search": {"effort": options.effort, "raw_counts": is_raw}}
            )
            for chosen, is_raw in ((options.baselines, False), (options.raw_baselines, True))
        )
    except InputError as error:
        parser.error(str(error))
    options.out.mkdir(parents=True, exist_ok=True)
    for name in names:
        if name in AMAZON_BARS:
            outcome = amazon(name, data / name, tuned)
        else:
            outcome = dblp(name, data / name, tuned, raw)
        outcome.write(options.out, name)
        print(outcome.markdown, flush=True)


if __name__ == "__main__":
    main()
