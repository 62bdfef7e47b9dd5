"""Start a compiled spec on open-source Kubeflow Pipelines, once or on a schedule."""

import json
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kfp
import yaml
from kfp_server_api import ApiException
from urllib3.exceptions import HTTPError

from implicitce.interactions.errors import InputError


@dataclass(frozen=True)
class Server:
    host: str
    namespace: str | None = None
    token_file: Path | None = None


def submit(
    file: Path,
    parameters: Mapping[str, Any],
    server: Server,
    name: str | None = None,
    cron: str | None = None,
    service_account: str | None = None,
) -> str:
    """The id of the run, or with `cron` of the recurring run. `name` is also its experiment's."""
    spec = _read(file)
    _check(parameters, spec["root"]["inputDefinitions"]["parameters"], file)
    if cron is not None and parameters.get("accept"):
        raise InputError("--accept is for one run: on a schedule it would accept every change")
    schedule = None if cron is None else _with_seconds(cron)
    name = name or spec["pipelineInfo"]["name"]
    job = {
        "job_name": name,
        "pipeline_package_path": str(file),
        "params": dict(parameters),
        "pipeline_root": spec.get("defaultPipelineRoot"),  # the backend ignores the spec's own
        "enable_caching": False,
        "service_account": service_account,
    }
    with _client(server) as client:
        experiment = client.create_experiment(name, namespace=server.namespace).experiment_id
        if not experiment:  # kfp reads any page as a reply with no fields
            raise InputError(
                f"{server.host}: answers, but not as Kubeflow Pipelines' API; "
                "if that is a sign-in page, give --token-file"
            )
        if not schedule:
            return str(client.run_pipeline(experiment, **job).run_id)
        _require_no_schedule(client, experiment, name)
        recurring = client.create_recurring_run(
            experiment, cron_expression=schedule, max_concurrency=1, no_catchup=True, **job
        )
        return str(recurring.recurring_run_id)


def _read(file: Path) -> dict[str, Any]:
    try:
        spec, *platforms = yaml.safe_load_all(file.read_text("utf-8"))
        is_ours = "accept" in spec["root"]["inputDefinitions"]["parameters"]
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except (yaml.YAMLError, ValueError, TypeError, KeyError):
        is_ours = False
    if not (is_ours and file.suffix in (".yaml", ".yml")):
        raise InputError(f"{file}: is not a .yaml file from `implicitce kubeflow compile`")
    if not platforms:
        raise InputError(f"{file}: is for Vertex, which takes it through its own SDK or console")
    return dict(spec)


def _check(given: Mapping[str, Any], declared: Mapping[str, Any], file: Path) -> None:
    if extra := sorted(given.keys() - declared.keys()):
        raise InputError(f"{file}: was not compiled to take --{extra[0]}")
    for name, parameter in declared.items():
        if name not in given and not parameter.get("isOptional"):
            raise InputError(f"{file}: needs --{name}")


def _with_seconds(cron: str) -> str:
    """Kubeflow's first field is the second: it would run crontab's `0 3 * * *` every hour."""
    parts = cron.split()
    if not (len(parts) in (5, 6) or cron.startswith("@")):
        raise InputError(f"--cron takes five fields, such as '0 3 * * *', not {cron!r}")
    return " ".join(["0", *parts] if len(parts) == 5 else parts)


def _require_no_schedule(client: Any, experiment: str, name: str) -> None:
    """Kubeflow keeps apart only the runs of one schedule."""
    found = client.list_recurring_runs(experiment_id=experiment, page_size=200).recurring_runs
    for recurring in found or ():
        if recurring.display_name == name and recurring.status == "ENABLED":
            raise InputError(
                f"{name!r} already runs on a schedule ({recurring.recurring_run_id}): "
                "disable that one, or give another --name"
            )


class _Client(kfp.Client):
    def get_kfp_healthz(self) -> Any:
        """kfp's own tries for 25 seconds, and then reports a refusal as a timeout."""
        return self._healthz_api.get_healthz()


@contextmanager
def _client(server: Server) -> Iterator[Any]:
    if not server.host.startswith(("http://", "https://")):
        raise InputError(f"--host takes an http:// or https:// address, not {server.host!r}")
    token = _read_token(server.token_file) if server.token_file else None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # that it needs a v2 backend
            client = _Client(
                server.host, namespace=server.namespace or "kubeflow", existing_token=token
            )
        yield client
    except ApiException as error:
        raise InputError(f"{server.host} refused ({error.status}): {_cause(error)}") from None
    except HTTPError as error:
        cause = getattr(error, "reason", error)
        raise InputError(f"{server.host}: no Kubeflow Pipelines answers there: {cause}") from None


def _read_token(file: Path) -> str:
    """Checked here, since the HTTP library's complaint would quote it."""
    try:
        token = file.read_text("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"{file}: must hold one token, and nothing else")
    return token


def _cause(error: Any) -> str:
    try:
        return str(json.loads(error.body)["message"])
    except (ValueError, TypeError, KeyError):
        return str(error.reason)
