from pathlib import Path

from implicitce.cli.options import RunFolder

_MODEL_NAME = "demo"
_TOPICS = ("chess", "jazz")
# Topics are learned from people whose follows the model never saw.
_FOLLOWERS, _VISITORS = 3000, 600
_QUICK = "topics.embeddings=svd"


def demo(out: RunFolder = Path("runs/demo")) -> None:
    """Run the pipeline on synthetic data, serve the model and ask it over gRPC."""
    import pyarrow as pa
    import pyarrow.csv

    from implicitce.cli.running import run_and_show
    from implicitce.components.files import replacing
    from implicitce.interactions.synthetic import generate
    from implicitce.pipeline.plan import Plan, check_run_folder
    from implicitce.pipeline.settings import load_settings

    check_run_folder(out, Plan.kind)
    data = generate(_FOLLOWERS + _VISITORS)
    tables = {
        out / "demo_visits.csv": data.auxiliary.to_table(),
        out / "demo_follows.csv": data.target.take(slice(_FOLLOWERS)).to_table(),
        out / "demo_topics.csv": pa.table({"user_id": data.auxiliary.users, "topic": data.topics}),
    }
    out.mkdir(parents=True, exist_ok=True)
    for path, table in tables.items():
        with replacing(path) as partial:
            pyarrow.csv.write_csv(table, str(partial))
    visits, follows, labels = tables
    print(
        f"{len(data.topics):,} made-up people visit websites; {_FOLLOWERS:,} follow accounts too:"
    )
    print(f"  implicitce run --auxiliary {visits} --target {follows} \\")
    print(f"    --labels {labels} --set {_QUICK} --out {out}\n", flush=True)
    run_and_show(visits, follows, out, load_settings(None, [_QUICK]), labels)
    _serve_and_ask(out, list(data.auxiliary.items))


def _serve_and_ask(out: Path, websites: list[str]) -> None:
    from implicitce.cli.terminal import quietly
    from implicitce.components.findings import REPORT
    from implicitce.components.publishing import SERVING_SCANN
    from implicitce.serving.client import Client
    from implicitce.serving.server import ServerSettings, start_server

    base_path = out / SERVING_SCANN
    settings = ServerSettings(model_base_path=base_path, model_name=_MODEL_NAME, port=0)
    with (
        quietly() as console,
        start_server(settings) as server,
        Client(server.address, _MODEL_NAME, timeout=30) as client,
    ):
        console.print(f"\nAsking the server on {server.address} over gRPC")
        for topic in _TOPICS:
            visited = [site for site in websites if site.startswith(f"{topic}-")][:3]
            console.print(f"A newcomer who visited {', '.join(visited)}:", soft_wrap=True)
            for account, score in client.recommend(visited, k=5).items:
                console.print(f"  {account:<20}{score:.3f}")
            likeliest = list(client.topics(visited).probabilities.items())[:3]
            console.print("  Topics: " + ", ".join(f"{name} {p:.0%}" for name, p in likeliest))
    print("\nTo keep it running:")
    print(f"  implicitce serve --model_base_path {base_path} --model_name {_MODEL_NAME}")
    print(f"Report: {out / REPORT}")
