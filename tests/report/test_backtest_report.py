import numpy as np
import pytest

from skactiverank import backtest
from skactiverank.report import write_backtest_report

MARKUP = '"><script>ran=1</script><img src=x.png> $\\no$ {{ 7*7 }}'


@pytest.mark.slow
def test_markup_stays_text_and_the_page_fits_a_phone(browser, tmp_path):
    rng = np.random.default_rng(0)
    p = rng.beta(1, 5, 900)
    y = np.where(p > 0.5, None, np.where(rng.random(900) < 2 * p, MARKUP, "good"))
    by = np.where(p > 0.5, None, rng.choice([MARKUP, "w" * 90], 900))
    result = backtest(p, y, by=by, threshold=0.5, pos_label=MARKUP)
    path = write_backtest_report(result, tmp_path / "b.html", title=f"</title>{MARKUP}")
    for width in (1100, 760, 375):
        browser.open(path, width)
        browser.evaluate(
            "document.querySelectorAll('details').forEach(d => d.open = true)"
        )
        assert browser.requests() == [path.as_uri()]
        assert browser.evaluate("document.scripts.length") == 0
        assert not browser.evaluate(
            "[document.documentElement, ...document.querySelectorAll('.scroll, .card')]"
            ".some(box => box.scrollWidth > box.clientWidth)"
        )
    shown = browser.evaluate("document.body.innerText")
    assert shown.count(MARKUP) == 5
    for words in [
        "fails: it is too low",
        "no legal test",
        f"{result.overall['auc']:.3f}",
    ]:
        assert words in shown


def test_a_book_with_no_event_has_a_report_which_is_not_replaced(tmp_path):
    result = backtest([0.0, 0.01], [0, 0], threshold=0.5)
    page = write_backtest_report(result, tmp_path / "b.html").read_text(
        encoding="utf-8"
    )
    assert "there is no AUC" in page
    assert ">nan" not in page
    with pytest.raises(FileExistsError):
        write_backtest_report(result, tmp_path / "b.html")
    with pytest.raises(TypeError, match="got DataFrame"):
        write_backtest_report(result.grades, tmp_path / "c.html")
