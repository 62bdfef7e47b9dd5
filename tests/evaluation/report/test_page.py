from implicitce.evaluation.gate import Verdict
from implicitce.evaluation.report.page import render_report
from implicitce.evaluation.results import Comparison, Row
from implicitce.metrics.intervals import Interval
from implicitce.metrics.names import TITLES


def comparison(name):
    metrics = dict.fromkeys(TITLES, Interval(mean=0.25, low=0.2, high=0.3))
    row = Row(name=name, metrics=metrics, settings={})
    return Comparison(rows=[row], users=1234, unseen_share=0.05, left_out={})


def test_the_verdict_comes_before_the_table():
    page = render_report(Verdict(passed=True, reason="It won."), comparison("Ours"), 17, 0.97)
    assert page.index("Pushed as version 17") < page.index("It won.") < page.index("<table")
    assert page.count("0.200 to 0.300") == len(TITLES)
    assert "1,234 test users" in page
    assert "97.0%" in page


def test_text_is_escaped_and_nothing_is_fetched():
    page = render_report(Verdict(passed=False, reason="a <b> c"), comparison("<i>"), None, None)
    assert "Kept back" in page
    assert "a &lt;b&gt; c" in page
    assert "&lt;i&gt;" in page
    assert not any(link in page for link in ("src=", "href=", "url("))
