"""The served model, as the next training needs it. No TFX here."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from implicitce.components.publishing import SERVING, newest_versions, read_thresholds
from implicitce.interactions.split import Thresholds

AnyModel = TypeVar("AnyModel")


def served_model(destination: Path, load: Callable[[Path], AnyModel]) -> AnyModel | None:
    """None if nothing is served, or if neither export's copy of the weights can be loaded."""
    for version in newest_versions(destination).values():
        try:
            return load(version)
        except MemoryError:
            raise  # says nothing against the served model
        except Exception as error:  # damaged files fail in many ways, and must not block for ever
            logging.warning("Training without the served %s: %s", version, error)
    return None


def why_not_warm(destination: Path, thresholds: Thresholds) -> str | None:
    """A warm start would hand on what the served model has learned of today's test users."""
    theirs = None
    with suppress(KeyError, OSError, ValueError):
        theirs = read_thresholds(newest_versions(destination)[SERVING])
    if theirs and theirs.test_below >= thresholds.test_below:
        return None
    return "the served model may have been trained on today's test users"
