"""The report in Chromium, with markup in every text that a user can supply."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from skactiverank import ActiveBipartiteRanker
from skactiverank.report import write_report

pytestmark = pytest.mark.slow


def markup(place):
    return f'"><script>ran="{place}"</script><img src=x.png>'


COLUMN = "<script>ran=1</script> $x$ 収入"
CATEGORY = "<b>=1+1 $\\no$"
OPEN_LISTS = "document.querySelectorAll('details').forEach(list => list.open = true)"
TOO_WIDE = """[document.documentElement, ...document.querySelectorAll('.scroll, .card')]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.outerHTML.slice(0, 80))
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    rng = np.random.default_rng(0)
    risky, size = rng.random((2, 1000))
    X = pd.DataFrame({COLUMN: np.where(risky < 0.5, "w" * 90, CATEGORY), "size": size})
    y = np.where(
        rng.random(1000) < 0.6 * risky + 0.3 * size, markup("label"), "{{ 7*7 }}"
    )
    ranker = ActiveBipartiteRanker(
        "quantile", n_cells=2, budget=200, pos_label=markup("label"), random_state=0
    )
    ranker.fit(X, y, sample_ids=[f"{markup('id')}{i}" for i in range(1000)])
    log = pd.DataFrame(
        {name: [markup(name)] for name in ["time", "action", "id", "label", "note"]}
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    return write_report(ranker, X, path, title=f"</title>{markup('title')}", log=log)


def test_the_checks_would_notice_markup_that_got_through(browser, report):
    unsafe = report.with_name("unsafe.html")
    page = report.read_text(encoding="utf-8")
    extra = f"<main>{markup('test')}<pre>{'w' * 200}</pre>"
    unsafe.write_text(page.replace("<main>", extra), encoding="utf-8")
    browser.open(unsafe, width=375)
    assert browser.evaluate("window.ran") == "test"
    assert report.with_name("x.png").as_uri() in browser.requests()
    assert browser.evaluate(TOO_WIDE)


def test_markup_stays_text_and_nothing_runs_or_loads(browser, report):
    browser.open(report)
    browser.evaluate(OPEN_LISTS)
    assert browser.evaluate("window.ran") is None
    assert browser.evaluate("document.scripts.length") == 0
    assert browser.requests() == [report.as_uri()]
    assert browser.evaluate("document.title") == f"</title>{markup('title')}"
    shown = browser.evaluate("document.body.innerText")
    places = ["title", "label", "id", "time", "action", "note"]
    for text in [COLUMN, CATEGORY, "{{ 7*7 }}", *map(markup, places)]:
        assert text in shown


def test_every_figure_loads_and_is_described(browser, report):
    browser.open(report)
    images = browser.evaluate(
        "[...document.images].map(i => [i.naturalWidth, i.alt, i.src])"
    )
    assert len(images) == 7  # fixed cells have no test of the probabilities
    drawn = set()
    for width, alt, source in images:
        assert width > 0
        assert len(alt) > 30
        svg = ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
        drawn |= {node.text for node in svg.findall(".//{*}text")}
    assert {COLUMN, CATEGORY} <= drawn


@pytest.mark.parametrize("width", [375, 768, 1280])
def test_nothing_needs_scrolling_sideways(browser, report, width):
    browser.open(report, width)
    browser.evaluate(OPEN_LISTS)
    assert browser.evaluate("innerWidth") == width
    assert browser.evaluate(TOO_WIDE) == []


def test_it_prints_on_a_few_pages_and_the_lists_only_when_opened(browser, report):
    def n_pages():
        pdf = base64.b64decode(browser.call("Page.printToPDF")["data"])
        return len(re.findall(rb"/Type /Page\b", pdf))

    browser.open(report)
    closed = n_pages()
    browser.evaluate(OPEN_LISTS)
    assert 2 <= closed <= 6
    assert n_pages() > closed + 2
