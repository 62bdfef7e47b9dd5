"""The configured models, and the thread that keeps them in step with the disk."""

import logging
import math
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from grpc import StatusCode
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from implicitce.interactions.errors import InputError
from implicitce.serving.errors import RequestError
from implicitce.serving.servable import Servable
from implicitce.serving.server.config_files import read_text_proto
from implicitce.serving.server.inbox import Inbox
from implicitce.serving.server.loading import Loaded, Loader, release_memory, trim_heap
from implicitce.serving.server.model_config import ModelConfig, parse_models
from implicitce.serving.server.versions import Versions

_log = logging.getLogger(__name__)

_COLLECT_SECONDS = 2.0
_TRIM_SECONDS = 30.0


class Manager:
    """After `start`, only its own thread loads and unloads. `models` is replaced, never changed."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._settings = loader, loader.settings
        self.models: dict[str, Versions] = {}
        self.seen: dict[str, Versions] = {}  # also those that are loading, or were removed
        self._retired: set[Servable] = set()  # unloaded, and waiting for their last call to end
        self._tasks: Inbox[Callable[[], None] | None] = Inbox()
        self._thread = threading.Thread(target=self._run, name="models", daemon=True)
        self._config_error = ""

    def start(self) -> None:
        """Return once every model has a version to serve."""
        settings = self._settings
        try:
            configs = self._read_configs()
            self._check_labels(configs)
        except RequestError as error:
            raise InputError(f"{settings.model_config_file}: {error}") from error
        for config in configs:
            self.models = {**self.models, config.name: self._add(config, may_wait=True)}
        self._thread.start()

    def reload(self, configs: list[ModelConfig]) -> Future[None]:
        """Replace the whole config, or else fail with a `RequestError` and change nothing."""
        done: Future[None] = Future()

        def task() -> None:
            if done.set_running_or_notify_cancel():
                try:
                    self._configure(configs)
                    done.set_result(None)
                except Exception as error:
                    done.set_exception(error)

        self._tasks.put(task)
        return done

    def close(self) -> None:
        if self._thread.is_alive():
            self._tasks.put(None)
            self._thread.join()
        for model in {*self.models.values(), *self.seen.values()}:
            model.close()
        while self._retired:
            self._retired.pop().close()

    def _read_configs(self) -> list[ModelConfig]:
        if path := self._settings.model_config_file:
            return parse_models(read_text_proto(path, ModelServerConfig()))
        assert self._settings.model_base_path
        return [ModelConfig(self._settings.model_name, self._settings.model_base_path)]

    def _configure(self, configs: list[ModelConfig]) -> None:
        self._check_labels(configs)
        before, models = self.models, {}
        try:
            for config in configs:
                model = before.get(config.name)
                is_new = model is None or model.config.base_path != config.base_path
                models[config.name] = self._add(config) if is_new else before[config.name]
        except InputError as error:
            for name, model in models.items():
                if model is not before.get(name):
                    model.close()
            raise RequestError(StatusCode.UNKNOWN, str(error)) from error
        self.models = models
        self.seen.update(models)
        for config in configs:
            model = models[config.name]
            model.config = config
            model.scan()
            model.update()
        for name, model in before.items():
            if model is not models.get(name):
                model.close()

    def _check_labels(self, configs: list[ModelConfig]) -> None:
        allowed = self._settings.allow_version_labels_for_unavailable_models
        for config in configs:
            model = self.models.get(config.name)
            loaded, labels = (model.loaded, model.config.labels) if model else ({}, {})
            for label, version in config.labels.items():
                if version not in loaded and not (
                    allowed and labels.get(label, version) == version
                ):
                    hint = "" if allowed else " (--allow_version_labels_for_unavailable_models)"
                    raise RequestError(
                        StatusCode.FAILED_PRECONDITION,
                        f"label {label!r} of {config.name!r} names version {version}, "
                        f"which is not loaded{hint}",
                    )

    def _add(self, config: ModelConfig, may_wait: bool = False) -> Versions:
        """A model with a version loaded, or an `InputError`."""
        path, pause = config.base_path, self._settings.file_system_poll_wait_seconds
        if not path.is_dir():
            raise InputError(f"{path}: no such folder")
        model = self.seen[config.name] = Versions(config, self._loader, self._retire)
        empty = f"{path}: no numbered version {'of those asked for ' * bool(config.specific)}in it"
        is_waiting = False
        while True:
            model.scan()
            model.update()
            if model.loaded:
                return model
            if errors := model.errors:
                model.close()
                raise InputError(errors[0])
            if (path / "saved_model.pb").exists():
                raise InputError(f"{empty}; this is one version, so give the folder above it")
            if (path / "serving").is_dir():
                raise InputError(f"{empty}; did you mean {path / 'serving'}?")
            if not may_wait or pause <= 0:
                raise InputError(empty)
            if not is_waiting:
                _log.warning("%s; waiting for one", empty)
            is_waiting = True
            time.sleep(pause)

    def _retire(self, model: Versions, loaded: Loaded) -> None:
        self._retired.add(loaded.servable)
        end = partial(self._end, model, loaded.version, loaded.servable)
        weakref.finalize(loaded, self._tasks.put, end)

    def _end(self, model: Versions, version: int, servable: Servable) -> None:
        self._retired.remove(servable)
        servable.close()
        release_memory()
        model.ended(version)
        _log.info("Unloaded %s version %d", model.config.name, version)

    def _run(self) -> None:
        periods: dict[Callable[[], None], float] = {
            self._poll_versions: self._settings.file_system_poll_wait_seconds,
            self._poll_config: self._settings.model_config_file_poll_wait_seconds,
            self._collect: _COLLECT_SECONDS,
            trim_heap: _TRIM_SECONDS,  # or one burst of large requests would keep its memory
        }
        due = {task: time.monotonic() + period for task, period in periods.items() if period > 0}
        while True:
            retries = (model.next_retry for model in self.models.values())
            due[self._update] = min(retries, default=math.inf)
            timed = min(due, key=due.__getitem__)
            task = self._tasks.get(due[timed] - time.monotonic(), default=timed)
            if task is None:
                return
            try:
                task()
            except Exception:  # or the server would go on with a model that never changes again
                _log.exception("Cannot update the models")
            if task in periods:
                due[task] = time.monotonic() + periods[task]

    def _update(self) -> None:
        for model in self.models.values():
            model.update()

    def _poll_versions(self) -> None:
        for model in self.models.values():
            model.scan()
        self._update()

    def _poll_config(self) -> None:
        try:
            configs = self._read_configs()
            if configs != [model.config for model in self.models.values()]:
                self._configure(configs)
            self._config_error = ""
        except (InputError, RequestError) as error:
            if str(error) != self._config_error:
                _log.warning("Keeping the model config as it was: %s", error)
            self._config_error = str(error)

    def _collect(self) -> None:
        if self._retired:  # the traceback of a failed call can hold a version in a cycle
            release_memory()
