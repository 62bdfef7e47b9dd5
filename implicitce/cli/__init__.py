"""The `implicitce` command. Each command imports what it needs when it runs, so help is quick."""

import inspect
import sys

import typer

from implicitce.cli.block import block
from implicitce.cli.check import check
from implicitce.cli.compare import compare
from implicitce.cli.demo import demo
from implicitce.cli.doctor import doctor
from implicitce.cli.embed import embed
from implicitce.cli.kubeflow import kubeflow
from implicitce.cli.like2vec import like2vec
from implicitce.cli.recommend import recommend
from implicitce.cli.reproduce import reproduce
from implicitce.cli.rollback import rollback
from implicitce.cli.run import run
from implicitce.cli.serve import ServeCommand, serve
from implicitce.cli.status import BAD_INPUT, CRASHED
from implicitce.cli.terminal import Crash
from implicitce.cli.topics import topics
from implicitce.cli.worker import worker
from implicitce.interactions.errors import InputError

app = typer.Typer(
    help="Embeddings and recommendations for new users, from what they did elsewhere.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich takes longer to import than all the rest of a help page
)
for command in (
    check,
    run,
    recommend,
    embed,
    serve,
    block,
    rollback,
    demo,
    compare,
    topics,
    like2vec,
    reproduce,
    worker,
    doctor,
):
    summary = (inspect.getdoc(command) or "").partition("\n\n")[0]  # or the list cuts it short
    app.command(cls=ServeCommand if command is serve else None, short_help=summary)(command)
app.add_typer(kubeflow)


def main() -> None:
    try:
        app(prog_name="implicitce")
    except (InputError, Crash) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else CRASHED)
