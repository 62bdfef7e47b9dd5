"""Does the order matter? The directed graph against the undirected, at a user's next item."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from implicitce.evaluation.like2vec.cases import Cases
from implicitce.evaluation.like2vec.methods import Methods
from implicitce.evaluation.like2vec.results import Choice, NextItem
from implicitce.evaluation.like2vec.search import measure
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.interactions.arrays import Array
from implicitce.interactions.events import Events
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.training import Corpus

_RECENT_VISITS = (3, 1, 10, 1000)


def evaluate_next_item(
    events: Events,
    settings: Like2VecSettings,
    hold_out: HoldOutSettings,
    min_users: int = DataSettings().min_users,
) -> NextItem:
    """Each user's last visit is the test, and the one before it validation; neither is trained on.

    The items that are new to the user are ranked against every item they have not touched.
    """
    visits = events.visit_numbers()
    first = visits[np.searchsorted(events.rows, events.rows)]
    last = visits[np.searchsorted(events.rows, events.rows, "right") - 1]
    # Users of under three visits only train.
    age = np.where(last - first >= 2, last - visits, -1)
    corpus = Corpus(events.take((age < 0) | (age > 1)), min_users)
    validation = _cases(events, age, 1, corpus.catalogue, -(-hold_out.max_cases // 2))
    test = _cases(events, age, 0, corpus.catalogue, hold_out.max_cases)

    results = []
    for directed in (True, False):
        methods = Methods(corpus, settings.model_copy(update={"directed": directed}), hold_out.tune)
        contestants = [
            replace(method, name=f"{method.name}, {'directed' if directed else 'undirected'}")
            for method in methods.ours() + [methods.raw_llr()] * hold_out.baselines
        ]
        for method in contestants:
            options = {"recent": _RECENT_VISITS, **method.options}
            results.append(measure(replace(method, options=options), validation, test))
    results.append(measure(methods.popularity(), validation, test))
    return NextItem(cases=len(test({})), methods=results)


def _cases(
    events: Events, age: Array, held_age: int, catalogue: Vocabulary, limit: int
) -> Callable[[Choice], Cases]:
    """The cases, showing a method as many of the latest visits as it chooses."""
    pairs = events.rows.astype(np.int64) * len(events.items) + events.columns
    is_new = np.zeros(len(events), bool)
    is_new[np.unique(pairs, return_index=True)[1]] = True
    held_out = events.take(is_new & (age == held_age))
    seen = catalogue.encode(events.take(age >= held_age).totals())

    @cache
    def showing(recent: float) -> Cases:
        shown = events.take((age > held_age) & (age <= held_age + recent))
        return Cases.of(held_out, catalogue.encode(shown.totals()), seen, catalogue, None, limit)

    return lambda choice: showing(choice.get("recent", 1))
