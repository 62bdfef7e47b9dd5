import numpy as np
import pytest

from implicitce.interactions.synthetic import generate


def test_the_seed_decides_the_data():
    first, again, other = (generate(users=50, seed=seed).target.to_table() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_topics_are_planted_in_both_domains(synthetic):
    for domain in (synthetic.auxiliary, synthetic.target):
        users, items = domain.weights.nonzero()
        on_topic = [
            synthetic.topics[u] in domain.items[i] for u, i in zip(users, items, strict=True)
        ]
        assert 0.4 < np.mean(on_topic) < 0.7


def test_size_and_popularity():
    target = generate(
        users=4000, auxiliary_items=9000, target_items=80_000, items_per_user=64
    ).target
    assert target.lengths.mean() == pytest.approx(64, rel=0.1)
    totals = np.sort(target.weights.sum(0).A1)[::-1]
    assert totals[:8000].sum() > 0.5 * totals.sum()
