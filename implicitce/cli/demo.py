from pathlib import Path

from implicitce.cli.options import RunFolder

_MODEL_NAME = "demo"
_TOPICS = ("chess", "jazz")


def demo(out: RunFolder = Path("runs/demo")) -> None:
    """Run the pipeline on synthetic data, serve the model and ask it over gRPC."""
    import pyarrow.csv

    from implicitce.cli.running import run_and_show
    from implicitce.components.files import replacing
    from implicitce.interactions.synthetic import generate
    from implicitce.pipeline.plan import check_run_folder
    from implicitce.pipeline.settings import RunSettings

    check_run_folder(out)
    data = generate()
    visits, follows = out / "demo_visits.csv", out / "demo_follows.csv"
    out.mkdir(parents=True, exist_ok=True)
    for path, interactions in ((visits, data.auxiliary), (follows, data.target)):
        with replacing(path) as partial:
            pyarrow.csv.write_csv(interactions.to_table(), str(partial))
    print(f"{len(data.topics):,} made-up people visit websites and follow accounts:")
    print(f"  implicitce run --auxiliary {visits} --target {follows} --out {out}\n", flush=True)
    run_and_show(visits, follows, out, RunSettings())
    _serve_and_ask(out, list(data.auxiliary.items))


def _serve_and_ask(out: Path, websites: list[str]) -> None:
    from implicitce.cli.terminal import quietly
    from implicitce.components.findings import REPORT
    from implicitce.components.publishing import SERVING_SCANN
    from implicitce.serving.client import recommend
    from implicitce.serving.server import start_server
    from implicitce.serving.settings import ServerSettings

    base_path = out / SERVING_SCANN
    settings = ServerSettings(model_base_path=base_path, model_name=_MODEL_NAME, port=0)
    with quietly() as console, start_server(settings) as server:
        console.print(f"\nAsking the server on {server.address} over gRPC")
        for topic in _TOPICS:
            visited = [site for site in websites if site.startswith(f"{topic}-")][:3]
            console.print(f"A newcomer who visited {', '.join(visited)}:", soft_wrap=True)
            history = dict.fromkeys(visited, 1.0)
            for account, score in recommend(server.address, _MODEL_NAME, history, k=5):
                console.print(f"  {account:<20}{score:.3f}")
    print("\nTo keep it running:")
    print(f"  implicitce serve --model_base_path {base_path} --model_name {_MODEL_NAME}")
    print(f"Report: {out / REPORT}")
