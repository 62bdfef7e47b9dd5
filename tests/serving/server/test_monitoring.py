from pathlib import Path

from grpc import StatusCode
from prometheus_client.parser import text_string_to_metric_families

from implicitce.serving.server.monitoring import Monitor


def series(monitor):
    lines = [line for line in monitor.page().decode().splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}


def test_the_counter_has_tf_servings_name_and_only_successes_are_timed():
    monitor = Monitor()
    monitor.request("m", "Predict", "GRPC", StatusCode.OK, 20e-6)
    monitor.request("m", "Predict", "GRPC", StatusCode.NOT_FOUND, 1.0)
    assert b"# TYPE :tensorflow:serving:request_count counter\n" in monitor.page()
    found = series(monitor)
    assert not [name for name in found if "_created" in name or "_total" in name]
    assert found[':tensorflow:serving:request_count{model_name="m",status="NOT_FOUND"}'] == 1
    latency = (
        ':tensorflow:serving:request_latency_%s{API="Predict",entrypoint="GRPC",%smodel_name="m"}'
    )
    assert found[latency % ("sum", "")] == 20
    buckets = [found[latency % ("bucket", f'le="{top}",')] for top in ("18.0", "32.4", "+Inf")]
    assert buckets == [0, 1, 1]


def test_times_are_in_microseconds():
    monitor = Monitor()
    monitor.runtime("m", "Predict", 0.5)
    monitor.warmup(Path("/m/1"), StatusCode.OK, 2)
    monitor.queued(0.25)
    sums = {
        name.removeprefix(":tensorflow:serving:"): value
        for name, value in series(monitor).items()
        if "_sum" in name
    }
    assert sums == {
        'runtime_latency_sum{API="Predict",model_name="m",runtime="TF1"}': 500_000,
        'model_warmup_latency_sum{model_path="/m/1",status="OK"}': 2_000_000,
        'batching_session:queuing_latency_sum{thread_pool_name="batch_threads"}': 250_000,
    }


def test_users_add_up_and_each_monitor_keeps_its_own():
    monitor, other = Monitor(), Monitor()
    monitor.users("m", users=2, without_known_item=0, ids=10, unknown_ids=3)
    monitor.users("m", users=1, without_known_item=0, ids=5, unknown_ids=4)
    assert {name: value for name, value in series(monitor).items() if "implicitce" in name} == {
        'implicitce_users_total{model_name="m"}': 3,
        'implicitce_users_without_known_item_total{model_name="m"}': 0,
        'implicitce_ids_total{model_name="m"}': 15,
        'implicitce_unknown_ids_total{model_name="m"}': 7,
    }
    assert b'"m"' not in other.page()


def labels(monitor, name):
    families = text_string_to_metric_families(monitor.page().decode())
    return {s.labels[name] for family in families for s in family.samples if name in s.labels}


def test_only_a_models_latest_warm_ups_are_kept():
    monitor = Monitor()
    monitor.warmup(Path("/other/1"), StatusCode.OK, 1)
    for version in [*range(30), 20, 20, 30]:  # 20 is loaded again, as after a rollback
        monitor.warmup(Path(f"/m/{version}"), StatusCode.OK, 1)
    latest = {f"/m/{version}" for version in (20, *range(22, 31))}
    assert labels(monitor, "model_path") == {"/other/1", *latest}


def test_names_stay_text_in_labels():
    monitor = Monitor()
    name = 'é",status="OK"} 9\n# HELP \\ :tensorflow:serving:request_count_total'
    monitor.request(name, "Predict", "GRPC", StatusCode.NOT_FOUND, 1.0)
    monitor.users(name, users=1, without_known_item=0, ids=1, unknown_ids=0)
    monitor.warmup(Path(name), StatusCode.DATA_LOSS, 1)
    assert labels(monitor, "model_name") == labels(monitor, "model_path") == {name}
    assert labels(monitor, "status") == {"NOT_FOUND", "DATA_LOSS"}
