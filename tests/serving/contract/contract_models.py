"""Writes the models and configs that a server must load to be put through the contract suite."""

import argparse
import os
import shutil
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

ECHOED = ["bool", "float16", "float32", "float64", "int32", "int64", "string", "uint8", "uint64"]
# TF Serving's own test models, by the name that each is served under.
HALF_PLUS_TWO = {"default": "cpu", "tf2_cpu": "tf2_cpu", "2_versions": "2_versions"}


def write(folder: Path, served_as: Path) -> None:
    """Fill `folder`, which the server sees as `served_as`."""
    for version in 1, 2:
        _save(folder / "affine" / str(version), factor=float(version))
    for source, copy in [("2", "affine/3"), ("1", "newest/9"), ("2", "newest/0010")]:
        shutil.copytree(folder / "affine" / source, folder / copy)
    (folder / "newest" / "11.partial").mkdir()
    (folder / "broken" / "1").mkdir(parents=True)
    (folder / "broken" / "1" / "saved_model.pb").write_bytes(b"cut short")
    _add_warmup(folder / "newest" / "0010")

    config = ModelServerConfig()

    def serve(name, **fields):
        config.model_config_list.config.add(
            name=name, base_path=str(served_as / name), model_platform="tensorflow", **fields
        )

    serve(
        "affine",
        model_version_policy={"specific": {"versions": [1, 2]}},
        version_labels={"stable": 1, "canary": 2},
    )
    serve("newest")
    public = Path(os.environ.get("IMPLICITCE_DATA", "/nonexistent"), "half_plus_two")
    if public.is_dir():
        for name, kind in HALF_PLUS_TWO.items():
            shutil.copytree(public / f"saved_model_half_plus_two_{kind}", folder / name)
            serve(name)
    (folder / "models.config").write_text(str(config))
    (folder / "monitoring.config").write_text("prometheus_config { enable: true }\n")


def _save(folder: Path, factor: float) -> None:
    module = tf.Module()
    module.factor = tf.Variable(factor)

    def signature(function, **dtypes):
        specs = [tf.TensorSpec(None, dtype, name) for name, dtype in dtypes.items()]
        return tf.function(function, autograph=False).get_concrete_function(*specs)

    def affine(x, offset):
        return {"y": x * module.factor + offset, "negated": -x}

    real = tf.float32
    column = tf.function(lambda x: {"y": x * module.factor}, autograph=False)
    signatures = {
        "serving_default": signature(affine, x=real, offset=real),
        "with_default": signature(affine, x=real, offset=real),
        "column": column.get_concrete_function(tf.TensorSpec([None, 1], real, "x")),
        "total": signature(lambda x: {"y": tf.reduce_sum(x)}, x=real),
        "uneven": signature(lambda x: {"once": x, "twice": tf.concat([x, x], 0)}, x=real),
        "to_half": signature(lambda x: {"y": tf.cast(x, tf.float16)}, x=real),
        "binary": signature(lambda x: {"y_bytes": x + "!"}, x=tf.string),
        **{f"echo_{dtype}": signature(lambda x: {"y": x}, x=dtype) for dtype in ECHOED},
    }
    tf.saved_model.save(module, str(folder), signatures)

    saved = SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    defaults = saved.meta_graphs[0].signature_def["with_default"].defaults
    defaults["offset"].CopyFrom(tf.make_tensor_proto([100.0]))
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())


def _add_warmup(version: Path) -> None:
    log = PredictionLog()
    log.predict_log.request.model_spec.signature_name = "total"
    log.predict_log.request.inputs["x"].CopyFrom(tf.make_tensor_proto([1.0]))
    (version / "assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(version / "assets.extra" / "tf_serving_warmup_requests")) as file:
        file.write(log.SerializeToString())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder")
    parser.add_argument("--served-as", type=Path, help="its path in the server's container")
    options = parser.parse_args()
    if options.folder.exists() and any(options.folder.iterdir()):
        parser.error(f"{options.folder} is not empty")
    write(options.folder, options.served_as or options.folder.resolve())
