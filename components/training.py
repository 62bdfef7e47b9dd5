"""The Trainer's `run_fn`."""

from pathlib import Path

import keras
from tfx.components.trainer.fn_args_utils import FnArgs

from implicitce.components.metadata import ARTIFACTS
from implicitce.components.training_job import DataFiles, TrainingJob
from implicitce.components.training_process import train_in_child
from implicitce.interactions.dataset import Dataset
from implicitce.models.device.cluster import configured_cluster

CHECKPOINTS = f"{ARTIFACTS}/checkpoint"


def run_fn(args: FnArgs) -> None:
    config = args.custom_config
    tuned = args.hyperparameters["values"] if args.hyperparameters else {}
    job = TrainingJob(
        data=_data_files(args),
        model=config["model"] | tuned,
        compute=config["compute"],
        retraining=config["retraining"],
        destination=config["destination"],
        checkpoints=Path(config["destination"]) / CHECKPOINTS,
        model_folder=Path(args.serving_model_dir),
        log_folder=args.model_run_dir,
    )
    # The backend, the devices and the cluster are fixed by a process's first operation.
    compute = job.compute
    in_cluster = compute.placement != "host" and configured_cluster()
    if compute.backend != keras.backend.backend() or (compute.devices or 1) > 1 or in_cluster:
        train_in_child(job)
    else:
        job.run()


def dataset_of(args: FnArgs) -> Dataset:
    return _data_files(args).read()


def _data_files(args: FnArgs) -> DataFiles:
    return DataFiles(
        train=args.train_files,
        validation=args.eval_files,
        transform_graph=args.transform_graph_path,
        min_users=args.custom_config["min_users"],
    )
