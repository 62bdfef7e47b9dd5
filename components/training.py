"""The Trainer's `run_fn`."""

from pathlib import Path

from tfx.components.trainer.fn_args_utils import FnArgs

from implicitce.components.documents import read_document, write_document
from implicitce.components.ingest import DataSummary
from implicitce.components.predecessor import served_model, why_not_warm
from implicitce.components.vocabularies import read_dataset
from implicitce.interactions.dataset import Dataset
from implicitce.models.implicitce import ImplicitCE

CHECKPOINTS = "pipeline/checkpoint"


def run_fn(args: FnArgs) -> None:
    config, dataset = args.custom_config, dataset_of(args)
    tuned = args.hyperparameters["values"] if args.hyperparameters else {}
    destination = Path(config["destination"])
    # The splits' folders stand beside the summary.
    summary = read_document(str(Path(args.train_files[0]).parents[1]), DataSummary)
    model = ImplicitCE(**config["model"] | tuned).following(
        served_model(destination, ImplicitCE.load),
        checkpoints=destination / CHECKPOINTS,
        why_cold=why_not_warm(destination, summary.thresholds),
        **config["retraining"],
    )
    model.fit_dataset(dataset)
    model.save(Path(args.serving_model_dir))
    write_document(args.model_run_dir, model.training)


def dataset_of(args: FnArgs) -> Dataset:
    min_users = args.custom_config["min_users"]
    return read_dataset(args.train_files, args.eval_files, args.transform_graph_path, min_users)
