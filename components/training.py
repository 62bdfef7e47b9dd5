"""The Trainer's `run_fn`."""

from pathlib import Path

from tfx.components.trainer.fn_args_utils import FnArgs

from implicitce.components.documents import write_document
from implicitce.components.vocabularies import read_dataset
from implicitce.interactions.dataset import Dataset
from implicitce.models.implicitce import ImplicitCE


def run_fn(args: FnArgs) -> None:
    tuned = args.hyperparameters["values"] if args.hyperparameters else {}
    model = ImplicitCE(**args.custom_config["model"] | tuned).fit_dataset(dataset_of(args))
    model.save(Path(args.serving_model_dir))
    write_document(args.model_run_dir, model.training)


def dataset_of(args: FnArgs) -> Dataset:
    min_users = args.custom_config["min_users"]
    return read_dataset(args.train_files, args.eval_files, args.transform_graph_path, min_users)
