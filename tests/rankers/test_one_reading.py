"""A value means the same to every scorer, however it is stored or spelled."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from skactiverank import ActiveBipartiteRanker, Campaign, Scorecard, load
from skactiverank._tables._columns import Column
from skactiverank._tables._sentinels import sentinels
from skactiverank.partitions import QuantileGrid, ScoreBins, Segments, UniformGrid

N = 1500
SCORERS = {"default": {}, "scorecard": {"estimator": Scorecard()}}
CELLS = {
    "quantiles": {"partition": QuantileGrid(5)},
    "uniform": {"partition": UniformGrid(10, bounds=(0, 1))},
    "bands": {"partition": ScoreBins("a", edges=[0.3, 0.7, 0.9])},
    "segments": {"partition": Segments()},
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(X, y, budget=200, **settings):
    ranker = ActiveBipartiteRanker(budget=budget, random_state=0, **settings)
    return ranker.fit(X, oracle=lambda rows: np.asarray(y)[rows] * 1)


def moments(rng, days=700):
    seconds = pd.to_timedelta(rng.integers(days * 86_400, size=N), "s")
    return pd.Series(pd.Timestamp("2023-01-01") + seconds)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SCORERS, *CELLS])
@pytest.mark.parametrize(("before", "after"), [("f8", "f4"), ("f4", "f8")])
def test_single_precision_changes_no_score(rng, name, before, after):
    X = pd.DataFrame({"a": rng.integers(11, size=N)})
    X = X.assign(b=(X["a"] + rng.integers(2, size=N)).clip(0, 10)) / 10
    y = rng.random(N) < np.where(X["a"] >= 0.7, 0.8, 0.2) - 0.15 * (X["b"] > X["a"])
    ranker = fitted(X.astype(before), y, 400, **(SCORERS | CELLS)[name])
    scores = [ranker.decision_function(X.astype(kind)) for kind in (before, after)]
    np.testing.assert_array_equal(*scores)
    assert np.ptp(scores[0]) > 1
    assert ranker.stability(X.astype(after))["psi"].max() < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("name", SCORERS)
def test_one_row_that_a_reader_typed_differently_scores_as_in_its_batch(
    rng, name, tmp_path
):
    X = pd.DataFrame(
        {
            "flag": rng.choice(["True", "False", "unsure"], N),
            "code": rng.choice(["01", "02", "A"], N),
            "home": rng.choice(["rent", "own", "hôtel"], N),
        }
    )
    y = rng.random(N) < 0.05 + 0.3 * X.isin(["True", "01", "hôtel"]).sum(axis=1)
    ranker = fitted(X, y, 600, partition="learned", **SCORERS[name])
    ranker.save(tmp_path / "m")
    as_in_pool = pd.DataFrame({"flag": ["True"], "code": ["01"], "home": ["hôtel"]})
    home = unicodedata.normalize("NFD", "HÔTEL ")
    retyped = pd.DataFrame({"flag": [True], "code": [1], "home": [home]})
    expected = ranker.predict_proba(as_in_pool)
    assert expected[0, 1] > 0.7
    for model in (ranker, load(tmp_path / "m")):
        np.testing.assert_array_equal(model.predict_proba(retyped), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", SCORERS)
def test_numeric_codes_have_rates_of_their_own(rng, name):
    score = rng.integers(300, 850, 6000).astype(float)
    score[:180], score[180:360] = -9999, -8888
    rate = np.select(
        [score == -9999, score == -8888], [0.6, 0.03], (850 - score) / 1200
    )
    X, y = pd.DataFrame({"bureau": score}), rng.random(6000) < rate
    if name == "scorecard":
        model = Scorecard({"bureau": -1}).fit(X, y)
    else:
        model = fitted(X, y, 3000, partition="learned")
    assert np.array_equal(X["bureau"], score)
    found = model.predict_proba(X.iloc[[0, 180]])[:, 1]
    np.testing.assert_allclose(found, [0.6, 0.03], atol=0.08)


@pytest.mark.parametrize(
    ("usual", "codes"),
    [
        (np.arange(18, 90), [999]),
        (np.arange(300, 850), [-9999, -8888, 9999]),
        (np.geomspace(1, 5e6, 1000), [-1e3]),
        (np.arange(100), [-9, -8, -7]),
        (np.arange(6), [99]),
        (np.r_[np.zeros(500), np.geomspace(1e4, 2e5, 500)], []),
        (np.array([12, 24, 36, 48, 60, 120]), []),
        (np.arange(-2, 20), []),
        (np.array([0, 1000]), []),
        (np.geomspace(1, 1000, 1000).clip(max=300), []),
    ],
)
def test_which_numbers_are_codes(usual, codes):
    numbers = np.r_[np.resize(usual, 2000), np.repeat(codes, 40), np.nan]
    assert sentinels(numbers).tolist() == codes


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%b %d, %Y", "%d-%b-%Y"]
)
@pytest.mark.parametrize("days", [20, 700])
def test_dates_as_text_are_read_as_dates_alone_or_together(rng, form, days):
    text = moments(rng, days).dt.strftime(form)
    expected = pd.to_datetime(text, format=form)
    text = text.copy()
    text[:2], expected[:2] = ["", "n/a"], pd.NaT
    column = Column.learn(0, "when", text)
    in_days = ((expected - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    for values in (text, expected):
        np.testing.assert_allclose(column.encode(values), in_days, rtol=0, atol=1e-9)
    assert [column.encode(text[[i]])[0] for i in range(2, 30)] == list(
        column.encode(text[2:30])
    )
    with pytest.raises(ValueError, match="'when' must hold dates"):
        column.encode(pd.Series(["soon"]))


@pytest.mark.parametrize("dates", [["31/01/2024"], ["31 Jan 2024", "15 Feb 2024"]])
def test_a_few_dates_as_text_are_dates(dates):
    text = pd.Series(dates * 20)
    assert Column.learn(0, "", text).encode(text)[0] == 19753


def test_later_text_may_spell_out_what_the_pool_had_typed():
    flag = Column.learn(0, "flag", pd.Series([True, False]))
    assert flag.encode(pd.Series(["TRUE", "False", 1])).tolist() == [1, 0, 1]
    day = Column.learn(0, "day", pd.Series(pd.to_datetime(["2024-01-01"])))
    assert day.encode(pd.Series(["31/01/2024", "2024-01-31"])).tolist() == [19753] * 2
    with pytest.raises(ValueError, match="ambiguous"):
        day.encode(pd.Series(["01/02/2024"]))


@pytest.mark.parametrize("form", ["${:,.0f}", "{:,.2f} EUR"])
def test_amounts_as_text_are_read_as_numbers(rng, form):
    amounts = (5000 * rng.random(N)).round()
    text = pd.Series([form.format(amount) for amount in amounts])
    np.testing.assert_array_equal(Column.learn(0, "", text).encode(text), amounts)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"partition": "quantile"}])
def test_the_order_of_day_and_month_is_kept_in_files(rng, settings, tmp_path):
    when = moments(rng)
    X, y = when.dt.strftime("%m/%d/%Y").to_frame("when"), (when > "2023-06-01") * 1
    ranker = ActiveBipartiteRanker(budget=100, random_state=0, **settings)
    campaign = Campaign.create(tmp_path / "c.db", X, ranker=ranker)
    while len(rows := campaign.ask()):
        campaign.tell(y[rows.index])
    Campaign.open(campaign.path).ranker().save(tmp_path / "m")
    later = pd.DataFrame({"when": ["01/12/2023", "12/01/2023"]})
    assert load(tmp_path / "m").predict(later).tolist() == [0, 1]


def test_dates_that_fit_both_orders_are_refused_before_any_label(rng, recorder):
    when = moments(rng)
    X = when[when.dt.day <= 12].dt.strftime("%d/%m/%Y").to_frame("when")
    y = np.arange(len(X)) % 2
    oracle = recorder(y)
    for partition in ("learned", "quantile"):
        with pytest.raises(ValueError, match=r"'when'.*two ways.*dayfirst"):
            ActiveBipartiteRanker(partition=partition).fit(X, oracle=oracle)
    with pytest.raises(ValueError, match="two ways"):
        Scorecard().fit(X, y)
    assert not oracle.calls


@pytest.mark.slow
@pytest.mark.parametrize("part", ["hour", "weekday"])
def test_the_hour_and_the_weekday_are_read(rng, part):
    when = moments(rng)
    y = when.dt.hour.isin([23, 0, 1, 2]) if part == "hour" else when.dt.day_of_week == 5
    X = pd.DataFrame({"noise": rng.random(N), "when": when})
    ranker = fitted(X[:1000], y)
    assert roc_auc_score(y[1000:], ranker.decision_function(X[1000:])) > 0.99
    assert set(ranker.explain(X[y], top=1)["column"]) == {"when"}
    elsewhere = X.assign(when=when.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    np.testing.assert_array_equal(*map(ranker.decision_function, (X, elsewhere)))


WORDS = {
    "Korean": "환불 배송 주문 고객 결제 카드 상품 취소 문의",
    "Vietnamese": "hoàn tiền đơn hàng khách thẻ sản phẩm hủy",
    "Arabic": "اِسْتِرْداد شَحْن طَلَب عَمِيل دَفْع بِطاقَة مُنْتَج إِلْغاء سُؤال",
    "Hebrew": "הֶחְזֵר מִשְׁלוֹחַ הַזְמָנָה לָקוֹחַ תַּשְׁלוּם כַּרְטִיס מוּצָר בִּטּוּל שְׁאֵלָה",
    "Tibetan": "སྐྱོན ཚོང དངུལ མགྲོན སྤྲོད ཤོག ཐོན ཕྱིར དྲི",
}


@pytest.mark.slow
@pytest.mark.parametrize("language", WORDS)
def test_text_is_read_in_any_script_and_unicode_form(rng, language):
    words, gap = WORDS[language].split(), "་" if language == "Tibetan" else " "
    chosen = rng.choice(words, (600, 6))
    X = pd.DataFrame({"note": [gap.join(row) for row in chosen]})
    y = (chosen == words[0]).any(axis=1)
    ranker = fitted(X, y, 100)
    scores = ranker.decision_function(X)
    assert roc_auc_score(y, scores) > 0.99
    decomposed = X.map(lambda text: unicodedata.normalize("NFD", text))
    np.testing.assert_array_equal(ranker.decision_function(decomposed), scores)


@pytest.mark.parametrize("in_pandas", [False, True])
def test_an_ordered_arrow_dictionary_keeps_its_order(rng, in_pandas):
    steps = ["low", "medium", "high"]
    codes = rng.integers(3, size=N)
    X = pa.table({"risk": pa.DictionaryArray.from_arrays(codes, steps, ordered=True)})
    X = X.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else X
    card = Scorecard({"risk": 1}).fit(X, rng.random(N) < 0.1 + 0.3 * codes)
    assert card.points()["bin"][1:4].tolist() == [repr(step) for step in steps]


@pytest.mark.slow
def test_a_search_passes_over_copies_once_they_prove_to_share_their_label(rng):
    X = rng.normal(size=(1000, 4))
    y = X[:, 0] + rng.normal(size=1000) > 1.2
    asked = fitted(np.vstack([X, X]), np.r_[y, y], 250, goal="find").queries_["id"]
    assert (asked % 1000).duplicated().sum() < 25


@pytest.mark.slow
def test_a_search_does_not_buy_a_large_set_of_copies(rng):
    X = rng.normal(size=(1000, 4))
    y = X[:, 0] + rng.normal(size=1000) > 1.5
    origin = np.r_[np.arange(1000), np.argsort(-X[:, 0] * y)[:3].repeat(60)]
    queries = fitted(X[origin], y[origin], 100, goal="find").queries_
    chosen = queries["id"][queries["chance"] == 1]
    assert np.bincount(origin[chosen]).max() <= 2


@pytest.mark.slow
def test_a_search_keeps_asking_equal_rows_that_are_different_cases(rng):
    X = rng.integers(6, size=(3000, 2))
    y = rng.random(3000) < np.where(X.sum(axis=1) >= 9, 0.7, 0.02)
    assert fitted(X, y, 200, goal="find").labels_.sum() > 90
