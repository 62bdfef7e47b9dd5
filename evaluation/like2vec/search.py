"""Choose a method's options on validation cases, then measure it once on test cases."""

from collections.abc import Callable, Mapping, Sequence

from implicitce.evaluation.like2vec.cases import Cases
from implicitce.evaluation.like2vec.methods import Method
from implicitce.evaluation.like2vec.results import Choice, Recall
from implicitce.metrics.intervals import mean_interval

_CHOOSE_UP_TO = 10  # recall@1 alone is too noisy to choose by


def measure(
    method: Method, validation: Callable[[Choice], Cases], test: Callable[[Choice], Cases]
) -> Recall:
    """The cases may depend on the choice, which can say how much of a history to show."""

    def quality(choice: Choice) -> float:
        return float(validation(choice).hits(method.build(choice))[:, :_CHOOSE_UP_TO].mean())

    choice, best = climb(method.options, quality)
    at = [mean_interval(hits) for hits in test(choice).hits(method.build(choice)).T]
    return Recall(name=method.name, choice=choice, validation=best, at=at)


def climb(
    options: Mapping[str, Sequence[float]], quality: Callable[[Choice], float]
) -> tuple[Choice, float]:
    """Try each option's values in turn, keeping the best so far."""
    choice = {name: values[0] for name, values in options.items()}
    best = quality(choice)
    for name, values in options.items():
        for value in list(dict.fromkeys(values))[1:]:
            if (reached := quality(choice | {name: value})) > best:
                choice, best = choice | {name: value}, reached
    return choice, best
