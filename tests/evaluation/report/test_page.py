"""The report of a real model, on data whose every id is markup."""

from dataclasses import replace
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

from implicitce import ImplicitCE
from implicitce.cli.results import show_succession
from implicitce.evaluation.comparison import Contest
from implicitce.evaluation.gate import Verdict
from implicitce.evaluation.origin import Origin
from implicitce.evaluation.report.page import render_report
from implicitce.evaluation.report.showcase import map_items, pick_examples, showcase
from implicitce.evaluation.served import ServedComparison
from implicitce.evaluation.settings import EvaluationSettings
from implicitce.evaluation.slices import Slice
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.split import Cohort
from implicitce.metrics.intervals import Interval
from implicitce.models.descent import Descent
from implicitce.models.training_log import Epoch

SETTINGS = EvaluationSettings.parse({"baselines": "user kNN", "search": {"max_trials": 1}})
VERDICT = Verdict(passed=False, reason="Because <b>.", warning="Behind <u>.")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text.strip())


def marked_up(cohort):
    domains = (cohort.auxiliary, cohort.target)
    return Cohort(*(replace(one, items='"><img src=x>$a^$&' + one.items) for one in domains))


@pytest.fixture(scope="module")
def report(split):
    dataset = Dataset.count(marked_up(split.known), split.is_validation, min_users=30)
    model = ImplicitCE(dimensions=8, units=16, epochs=3).fit_dataset(dataset)
    contest = Contest(model, dataset, marked_up(split.test), SETTINGS)
    comparison, shown = contest.comparison(), showcase(model, contest)
    source = render_report("Kept back", VERDICT, comparison, shown, model.training, 0.97)
    return SimpleNamespace(
        contest=contest, comparison=comparison, shown=shown, source=source, page=Page(source)
    )


def test_the_verdict_comes_first_and_every_interval_follows(report):
    texts = report.page.texts
    order = ["Kept back", "Behind <u>.", "Because <b>.", "97.0%", "Comparison", "embeddings only"]
    order += ["Paired gains", "Learning curves", "Catalogue coverage", "Map of the items"]
    assert sorted(order, key=texts.index) == order
    for row in report.comparison.rows:
        assert all(f"{one.low:.3f} to {one.high:.3f}" in texts for one in row.metrics.values())
        assert all(f"{one.low:+.4f} to {one.high:+.4f}" in texts for one in row.gain.values())


def test_ids_stay_text_and_nothing_is_fetched(report):
    assert not report.page.tags & {"img", "script", "link", "u"}
    assert not report.page.attributes & {"src", "href"}
    assert "url(" not in report.source
    assert {item.id for item in report.shown.item_map} <= set(report.page.texts)


def test_examples_are_anonymous_and_hide_rare_items(report):
    known, test = report.contest.dataset.users, report.contest.test
    assert not any(user in report.source for user in test.users)
    people = report.contest.dataset.users.auxiliary.weights[known.in_both].getnnz(axis=0)
    public = set(known.auxiliary.items[people >= 30])
    assert set(test.auxiliary.items) & set(report.page.texts) <= public
    assert any(
        0 < len(user.history) < min(8, user.history_length) for user in report.shown.examples
    )


def test_examples_are_real_users_with_their_own_lists_and_hits(report):
    test = report.contest.test
    lists = report.contest.model.recommend(test.auxiliary.to_table()).groupby("user_id").item_id
    truth = test.target.to_table().to_pandas().groupby("user_id").item_id.agg(set)
    real = [[(item, item in truth[user]) for item in items] for user, items in lists]
    assert len(report.shown.examples) == 4
    assert all(user.recommended in real for user in report.shown.examples)


def test_a_rare_item_is_hidden_where_it_is_recommended_back(report):
    contest = report.contest
    best = contest.model.recommend(contest.test.auxiliary.to_table(), k=1).iloc[:1]
    user = contest.test.take(contest.test.users == best.user_id[0])
    history = pd.concat([user.auxiliary.to_table().to_pandas(), best.assign(weight=1e-9)])
    repeats = replace(contest, test=Cohort(read_interactions(history), user.target))
    (example,) = pick_examples(repeats)
    assert example.recommended[0][0] is None
    assert best.item_id[0] not in example.history


def test_a_successor_shows_its_slices_and_origin_on_the_page_and_the_terminal(report):
    gain = Interval(mean=0.0125, low=0.01, high=0.015)
    band = Slice(history="3-7", users=1234, ours=0.3125, served=0.3, gain=gain)
    overall = {"served": {"ndcg@10": 0.4}, "gain": {"ndcg@10": gain}}
    served = ServedComparison(version=7, users=2000, slices=[band], **overall)
    verdict = VERDICT.model_copy(update={"served": served})
    descent = Descent(parent_space="a1", warm_starts=1, user_similarity=0.9)
    origin = Origin(embedding_space="a1", descent=descent, resumed_after=1)
    warm = {"epochs": [Epoch(loss=1, validation_correlation=None)] * 2, "descent": descent}
    training = report.contest.model.training.model_copy(update=warm)
    page = render_report("Done", verdict, report.comparison, report.shown, training, origin=origin)
    console = Console(record=True, width=80)
    show_succession(console, origin, verdict)
    for shown in (" ".join(Page(page).texts), console.export_text()):
        for text in ("Version 7", "3-7", "1,234", "0.3125", "0.4125", "+0.0125", *origin.notes):
            assert text in shown
    assert "no validation curve" in page
    assert "Correlation on validation users" not in page


def test_one_test_user_and_no_map_still_render(report):
    contest = replace(report.contest, test=report.contest.test.take(slice(1)))
    shown = report.shown.model_copy(update={"item_map": map_items(["a"] * 20, np.ones((20, 4)))})
    source = render_report("Done", VERDICT, contest.comparison(), shown, contest.model.training)
    assert "Example users" in source
    assert "Map of the items" not in source
