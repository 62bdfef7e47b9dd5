"""The server's settings. Each is also a flag, named as in TF Serving wherever that has one."""

from pathlib import Path

from pydantic import Field, model_validator

from implicitce.interactions.settings import Settings

MAX_MESSAGE_BYTES = 2**31 - 1  # protobuf's own limit


class ServerSettings(Settings):
    model_base_path: Path | None = Field(
        default=None, description="Folder of numbered versions, such as DIR/serving_scann"
    )
    model_name: str = Field(default="default", min_length=1, description="Name that clients use")
    model_config_file: Path | None = Field(
        default=None, description="A text ModelServerConfig; overrides the two flags above"
    )
    host: str = Field(
        default="127.0.0.1",
        min_length=1,
        description="Address to listen on; 0.0.0.0 lets other machines in",
    )
    port: int = Field(default=8500, ge=0, le=65535, description="gRPC port; 0 picks a free one")
    rest_api_port: int = Field(
        default=0, ge=-1, le=65535, description="REST port; 0 is off, -1 picks a free one"
    )
    rest_api_timeout_in_ms: int = Field(default=30_000, ge=1, description="Deadline of a REST call")
    ssl_config_file: Path | None = Field(default=None, description="A text SSLConfig: TLS for gRPC")
    monitoring_config_file: Path | None = Field(
        default=None, description="A text MonitoringConfig: Prometheus metrics on the REST port"
    )

    model_config_file_poll_wait_seconds: float = Field(
        default=0, ge=0, description="How often the model config is read again; 0 is never"
    )
    file_system_poll_wait_seconds: float = Field(
        default=1, description="How often new versions are looked for; 0 or less is only once"
    )
    max_num_load_retries: int = Field(
        default=5, ge=0, description="Further tries at a version that fails to load"
    )
    load_retry_interval_micros: int = Field(
        default=60_000_000, ge=0, description="Time between those tries"
    )
    allow_version_labels_for_unavailable_models: bool = Field(
        default=False, description="Let a new label name a version that is not loaded yet"
    )
    enable_reload_config_request: bool = Field(
        default=False, description="Let any gRPC caller replace the model config"
    )
    enable_model_warmup: bool = Field(
        default=True, description="Replay a version's warm-up requests before it serves"
    )
    saved_model_tags: str = Field(
        default="serve", min_length=1, description="Tags of the graph to load, comma-separated"
    )

    enable_batching: bool | None = Field(
        default=None, description="Batch every model, or none; if unset, only implicitce's exports"
    )
    batching_parameters_file: Path | None = Field(
        default=None, description="A text BatchingParameters; needs --enable_batching"
    )
    grpc_max_threads: int | None = Field(
        default=None, ge=1, description="Threads that run other models unbatched; 4 a CPU if unset"
    )
    rest_api_num_threads: int | None = Field(
        default=None, ge=1, description="Accepted and unused: REST shares gRPC's threads"
    )
    enable_grpc_healthcheck_service: bool = Field(default=True, description="Answer gRPC health")
    enable_serialization_as_tensor_content: bool = Field(
        default=False, description="Reply in tensor_content instead of repeated fields"
    )

    max_request_bytes: int = Field(
        default=2**24, ge=1, le=MAX_MESSAGE_BYTES, description="Largest request"
    )
    max_reply_values: int = Field(
        default=4_000_000, ge=1, description="Most users x (k + dimensions) in an export's reply"
    )
    max_requests_in_flight: int = Field(
        default=1024, ge=1, description="Predictions held at once; more are refused"
    )
    max_bytes_in_flight: int | None = Field(
        default=None, ge=1, description="Their total size; 16 of the largest if unset"
    )
    drain_seconds: float = Field(
        default=10, ge=0, description="Time that calls in flight get to finish at shutdown"
    )

    @property
    def byte_budget(self) -> int:
        return self.max_bytes_in_flight or 16 * self.max_request_bytes

    @model_validator(mode="after")
    def _check_together(self) -> "ServerSettings":
        if not (self.model_base_path or self.model_config_file):
            raise ValueError("give --model_base_path or --model_config_file")
        if self.batching_parameters_file and not self.enable_batching:
            raise ValueError("--batching_parameters_file needs --enable_batching")
        if self.port and self.port == self.rest_api_port:
            raise ValueError("--port and --rest_api_port must differ")
        if self.byte_budget < self.max_request_bytes:
            raise ValueError("--max_bytes_in_flight must be at least --max_request_bytes")
        return self
