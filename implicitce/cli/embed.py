from implicitce.cli.options import Auxiliary, Model, OutFile


def embed(model: Model, auxiliary: Auxiliary, out: OutFile) -> None:
    """Write each user's embedding: user_id, then the vector."""
    from implicitce.cli.batch import answer_in_file

    answer_in_file(model, auxiliary, out, lambda loaded, users: loaded.embed_blocks(users))
