"""Models saved by released versions, with the answers they gave then. Never regenerate these."""

from pathlib import Path

import pandas as pd
import pytest

from implicitce.models.loading import load_model

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("folder", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_model_still_gives_its_answers(folder):
    answers = load_model(folder / "model").recommend(folder / "histories.csv", k=5)
    expected = pd.read_csv(folder / "answers.csv")
    pd.testing.assert_frame_equal(answers, expected, check_dtype=False, atol=1e-4)
