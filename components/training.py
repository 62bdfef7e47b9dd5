"""The Trainer's `run_fn`."""

from pathlib import Path

from tfx.components.trainer.fn_args_utils import FnArgs

from implicitce.components.documents import write_document
from implicitce.components.vocabularies import read_dataset
from implicitce.models.implicitce import ImplicitCE


def run_fn(args: FnArgs) -> None:
    config = args.custom_config
    dataset = read_dataset(
        args.train_files, args.eval_files, args.transform_graph_path, config["min_users"]
    )
    model = ImplicitCE(**config["model"]).fit_dataset(dataset)
    model.save(Path(args.serving_model_dir))
    write_document(args.model_run_dir, model.training)
