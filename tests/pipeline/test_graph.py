from tfx.orchestration.kubeflow.v2.kubeflow_v2_dag_runner import (
    KubeflowV2DagRunner,
    KubeflowV2DagRunnerConfig,
)

from implicitce.pipeline.graph import create_pipeline
from implicitce.pipeline.plan import Plan
from implicitce.pipeline.settings import RunSettings


def test_the_graph_compiles_for_another_runner_with_its_gates_in_the_way(tmp_path):
    settings = RunSettings.parse({"tuning": {"trials": 2}})
    plan = Plan("visits.csv", "follows.csv", "out", settings, "a", "b", "c")
    runner = KubeflowV2DagRunner(KubeflowV2DagRunnerConfig(default_image="implicitce"))
    job = runner.run(create_pipeline(plan, str(tmp_path)), write_out=False)
    tasks = job["pipelineSpec"]["root"]["dag"]["tasks"]
    assert "AnomalyGate" in tasks["Transform"]["dependentTasks"]
    assert {"Transform", "Tuner"} <= set(tasks["Trainer"]["dependentTasks"])
    assert {"Gate", "Verifier"} <= set(tasks["Pusher"]["dependentTasks"])
