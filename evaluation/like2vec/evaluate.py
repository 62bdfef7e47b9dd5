"""The talk's evaluation: held-out favourites against unseen items, and rating error against k."""

from implicitce.evaluation.like2vec.cases import Cases
from implicitce.evaluation.like2vec.methods import DENSE_ITEMS, Methods
from implicitce.evaluation.like2vec.rating_error import rating_errors
from implicitce.evaluation.like2vec.results import Like2VecEvaluation, RatingError
from implicitce.evaluation.like2vec.search import measure
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import EventSplit
from implicitce.interactions.arrays import Array
from implicitce.interactions.events import Events
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.like2vec.embedding import user_embeddings
from implicitce.models.like2vec.model import Like2Vec
from implicitce.models.like2vec.ratings import cosines, edge_weights
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.training import Corpus
from implicitce.models.progress import report

TUNED_FOR_RATINGS = "Like2Vec, items, tuned for ratings"
_USER_GRAPH_USERS = 20_000


def evaluate(
    split: EventSplit,
    settings: Like2VecSettings,
    hold_out: HoldOutSettings,
    min_users: int = DataSettings().min_users,
) -> Like2VecEvaluation:
    """Train on the training events, choose on the validation ones, and measure on the test ones."""
    corpus = Corpus(split.training, min_users)
    methods = Methods(corpus, settings, hold_out.tune)
    methods.embedding(settings.min_weight)  # data without a graph is refused for that first
    validation = cases_of(split, split.validation, corpus.catalogue, hold_out)
    test = cases_of(split, split.test, corpus.catalogue, hold_out)

    ours, skipped = methods.ours(), {}
    rivals = [methods.popularity()]
    if hold_out.baselines:
        rivals += [methods.normalised_llr(), methods.raw_llr(), methods.pure_svd()]
        if len(corpus.catalogue) <= DENSE_ITEMS:
            rivals.append(methods.ease())
        else:
            skipped["EASE"] = f"it inverts a dense matrix, and there are over {DENSE_ITEMS:,} items"
    results = []
    for done, method in enumerate(ours + rivals):
        report(f"Evaluating {method.name}", done, len(ours + rivals))
        results.append(measure(method, lambda _: validation, lambda _: test))

    best = max(results[: len(ours)], key=lambda result: result.validation)
    chosen = methods.settings_for(best.name.removeprefix("Like2Vec, "), best.choice)
    errors = []
    if split.relevant_rating is not None:
        errors = _rating_errors(methods, split, chosen, hold_out, skipped)
    return Like2VecEvaluation(
        settings=chosen,
        chosen=best.name,
        relevant_rating=split.relevant_rating,
        cases=len(test),
        unseen=hold_out.unseen,
        methods=results,
        rating_errors=errors,
        skipped=skipped,
    )


def model_hits(model: Like2Vec, split: EventSplit, hold_out: HoldOutSettings) -> Array:
    """Test cases x N for a fitted model. Any two models get the same cases, so these pair up."""
    cases = cases_of(split, split.test, model.catalogue, hold_out)
    return cases.hits(model.scorer.matrix_scores)


def cases_of(
    split: EventSplit, held_out: Events, catalogue: Vocabulary, hold_out: HoldOutSettings
) -> Cases:
    # Tuning must not know even which items the test holds.
    seen = catalogue.encode(split.known.totals()) + catalogue.encode(held_out.totals())
    limit = hold_out.max_cases if held_out is split.test else -(-hold_out.max_cases // 2)
    histories, lightest = catalogue.encode(split.training.totals()), split.relevant_rating or 0
    return Cases.of(held_out, histories, seen, catalogue, hold_out.unseen, limit, lightest)


def _rating_errors(
    methods: Methods,
    split: EventSplit,
    chosen: Like2VecSettings,
    hold_out: HoldOutSettings,
    skipped: dict[str, str],
) -> list[RatingError]:
    report("Predicting ratings", 0, 1)
    corpus, vectors = methods.corpus, methods.embedding(chosen.min_weight)["vectors"]
    errors = rating_errors("Like2Vec, items", corpus, split, cosines(vectors))
    # The graph that ranks best need not be the one whose neighbours are rated most alike.
    candidates = [errors] + [
        rating_errors("", corpus, split, cosines(methods.embedding(weight)["vectors"]))
        for weight in methods.min_weights
        if weight != chosen.min_weight
    ]
    if len(candidates) > 1:
        best = min(candidates, key=lambda pair: pair[1].validation)
        errors += [error.model_copy(update={"name": TUNED_FOR_RATINGS}) for error in best]
    if hold_out.user_graph and corpus.matrix.shape[0] <= _USER_GRAPH_USERS:
        users = cosines(user_embeddings(corpus.matrix, chosen))
        errors += rating_errors("Like2Vec, users", corpus, split, users, by_users=True)
    elif hold_out.user_graph:
        skipped["Like2Vec, users"] = f"its graph is slow to embed past {_USER_GRAPH_USERS:,} users"
    if hold_out.baselines:
        graph = methods.graph(chosen.min_weight, chosen.edges, "llr")
        errors += rating_errors("LLR, items", corpus, split, edge_weights(graph))
    return errors
