import pytest

from implicitce.evaluation.origin import Origin, check_space
from implicitce.models.descent import Descent
from implicitce.models.store import Header
from implicitce.models.training_log import TrainingLog

SERVED = Header(embedding_space="old")
WIDER = "dimensions changed from 16 to 32"


@pytest.mark.parametrize(
    ("descent", "cause"),
    [
        (Descent(parent_space="old", why_broken=WIDER), f"{WIDER}. To go on, undo the change"),
        (Descent(parent_space="new"), "the served model has changed since"),
        (Descent(parent_space="older", why_broken=WIDER), "the served model has changed since"),
        (None, "no served model could be loaded"),
    ],
)
def test_a_new_space_needs_accept_and_names_its_cause(descent, cause):
    ours = Header(embedding_space="new", descent=descent)
    passed, reason = check_space(ours, SERVED, 7, accept=False)
    assert not passed
    assert all(text in reason for text in ("version 7", cause, "run again with --accept"))
    assert check_space(ours, SERVED, 7, accept=True)[0]
    assert check_space(ours, ours, 7, accept=False) is None


def test_notes_tell_the_start_the_space_and_the_drift():
    def notes(resumed_after, **descent):
        header = Header(embedding_space="a1", descent=Descent(parent_space="p", **descent))
        log = TrainingLog(epochs=[], best_epoch=1, seconds=0, resumed_after=resumed_after)
        return Origin.of(header, log).notes

    start, space, drift = notes(2, warm_starts=3, user_similarity=0.98, item_similarity=0)
    assert start.endswith("predecessor (3 in a row), resumed from the checkpoint of epoch 2.")
    assert space == "Embedding space a1 is its predecessor's."
    assert drift.endswith(": 0.980 for users, 0.000 for items.")
    assert notes(0, why_cold="settings changed: dimensions", why_broken=WIDER) == [
        "Cold start (settings changed: dimensions), not resumed from a checkpoint.",
        f"Embedding space a1 is new: {WIDER}.",
    ]
    assert Origin.of(SERVED).notes[0] == "Cold start (there was no served model to follow)."
