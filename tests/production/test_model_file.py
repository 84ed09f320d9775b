import hashlib
import io
import json
import pickle
import sqlite3
import warnings
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skactiverank import ActiveBipartiteRanker, PassiveRanker, load
from skactiverank._rankers._predictor import ranking_of
from skactiverank._tables._source import as_table
from skactiverank.exceptions import RankingWarning

pytestmark = pytest.mark.xdist_group("production")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "loans.model"


def opened(path):
    """The document and the bytes of its arrays, as the docs describe them."""
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json")), archive.read("arrays.bin")


def array(place, numbers):
    size = int(np.prod(place["shape"]))
    flat = np.frombuffer(numbers, place["array"], size, place["offset"])
    return flat.reshape(place["shape"])


def rewrite(path, document, numbers):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        text = document if isinstance(document, str) else json.dumps(document)
        archive.writestr("model.json", text)
        archive.writestr("arrays.bin", numbers)
    checksum = hashlib.sha256(body.getvalue()).hexdigest()
    head = f"skactiverank model 1\nsha256 {checksum}\n".encode()
    path.write_bytes(head + body.getvalue())


@pytest.mark.slow
def test_what_loads_is_what_was_saved(case, path):
    ranker, _, later = case
    ranker.save(path)
    model, later = load(str(path)), later[:60]
    for method in ["predict_proba", "predict", "predict_rank", "apply"]:
        if hasattr(ranker, method):
            ours, theirs = (getattr(r, method)(later) for r in (model, ranker))
            assert ours.dtype == theirs.dtype
            assert np.array_equal(ours, theirs)
    pd.testing.assert_frame_equal(model.explain(later), ranker.explain(later))
    pd.testing.assert_frame_equal(model.stability(later), ranker.stability(later))
    for name in ["estimate_", "certificate_", "n_labels_", "feature_names_in_"]:
        assert str(getattr(model, name, None)) == str(getattr(ranker, name, None))
    if hasattr(ranker, "cells_"):
        pd.testing.assert_frame_equal(model.cells_, ranker.cells_)


@pytest.mark.slow
def test_one_pass_gives_the_scores_and_the_cells(case):
    ranker, _, later = case
    ranking, rows = ranking_of(ranker), as_table(later)
    scores, cells = ranking.with_cells(rows)
    assert (scores == ranking.log_odds(rows)).all()
    assert (cells == (ranker.apply(later) if hasattr(ranker, "apply") else -1)).all()


def test_a_loaded_scorecard_gives_its_points_and_sql(fitted, path):
    ranker = fitted("scorecard")[0]
    ranker.save(path)
    ours, theirs = load(path).estimator_, ranker.estimator_
    pd.testing.assert_frame_equal(ours.points(), theirs.points())
    assert ours.to_sql("loans") == theirs.to_sql("loans")
    assert ours.get_params() == theirs.get_params()


def test_a_loaded_model_checks_warns_and_is_kept_like_a_ranker(fitted, path, tmp_path):
    ranker, _, later = fitted("default")
    ranker.save(path)
    model = pickle.loads(pickle.dumps(load(path)))
    model.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    with pytest.raises(ValueError, match="feature names"):
        model.predict(later.iloc[:, ::-1])
    with pytest.warns(RankingWarning, match="'region' is not a value of the pool"):
        model.predict(later.assign(region="mars"))
    with pytest.raises(TypeError, match="cannot be fitted"):
        model.fit(later)
    pipeline = make_pipeline(FrozenEstimator(model)).fit(later, ranker.predict(later))
    assert np.array_equal(pipeline.predict_proba(later), ranker.predict_proba(later))


def customers(n):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 8)), columns=list("abcdefgh"))
    X["customer"] = [f"Person-{k}" for k in rng.permutation(n) // 5]
    return X, X["a"] + rng.normal(size=n) > 0


@pytest.mark.slow
def test_the_file_holds_no_row_or_name_and_does_not_grow(path):
    sizes = []
    for n in (5000, 40_000):
        X, y = customers(n)
        ranker = PassiveRanker(budget=60, random_state=0)
        ranker.fit(X, y, sample_ids=[f"Loan-{k}" for k in range(n)]).save(path)
        sizes.append(path.stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]
    document, numbers = opened(path)
    everything = json.dumps(document).lower().encode() + numbers
    assert b"person-" not in everything
    assert b"loan-" not in everything

    blend = document["scorers"][0]
    axes, positions, landmarks = (
        array(blend["kernel"][name], numbers)
        for name in ("axes", "positions", "landmarks")
    )
    edges = array(blend["bin_edges"], numbers)
    rows = [
        positions[k][np.searchsorted(edges[j], X.iloc[:, j]) + 1]
        for k, j in enumerate(axes[:8])
    ]
    assert len(landmarks) == 100
    assert not set(zip(*rows, strict=True)) & set(map(tuple, landmarks[:, :8]))

    model, some = load(path), X[:3000].copy()
    some.loc[:99, "customer"] = [f"Newcomer-{k}" for k in range(100)]
    some.loc[100:999, "customer"] = some["customer"].str.upper()
    assert np.array_equal(model.predict_proba(some), ranker.predict_proba(some))
    exact = ranker.predict_rank(some)
    error = exact - model.predict_rank(some)
    assert error.min() == 0
    assert 0 < error.max() <= n / 2000
    assert not error[exact <= 100].any()


def test_segments_of_one_row_are_warned_of(path):
    X = pd.DataFrame({"job": ["clerk", "nurse"] * 30 + ["bishop"]})
    ranker = ActiveBipartiteRanker("segments", random_state=0).fit(
        X, X["job"] == "clerk"
    )
    with pytest.warns(RankingWarning, match="1 of the segments are a single row"):
        ranker.save(path)


def test_a_bad_file_is_called_damaged_foreign_or_newer(fitted, path):
    ranker = fitted("grid")[0]
    ranker.save(path)
    whole = path.read_bytes()
    places = [19, 20, 30, 92, *range(100, len(whole), 499), len(whole) - 1]
    flipped = [whole[:k] + bytes([whole[k] ^ 64]) + whole[k + 1 :] for k in places]
    for data, message in [
        *((data, "is damaged") for data in [*flipped, whole + b"\n"]),
        *((whole[:k], "is damaged") for k in [5, *places]),
        (whole.replace(b"model 2", b"model 3", 1), "newer.*format 3.*Upgrade"),
        (b"", "not a skactiverank model. It is empty"),
        (b"age,income\n1,2\n", "not a skactiverank model.$"),
        (pickle.dumps(ranker), "not a skactiverank model.*pickled"),
        (b"SQLite format 3\0", "not a skactiverank model.*export"),
    ]:
        path.write_bytes(data)
        with pytest.raises(ValueError, match=message):
            load(path)


def leaves(value, trail=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from leaves(value[key], (*trail, key))
    yield trail


@pytest.mark.slow
@pytest.mark.parametrize("name", ["certifying", "scorecard", "grid"])
def test_contents_that_do_not_fit_are_refused_on_loading_or_do_no_harm(
    fitted, name, path
):
    ranker, _, later = fitted(name)
    ranker.save(path)
    (document, numbers), rng, n_refused = opened(path), np.random.default_rng(0), 0
    trails = list(leaves(document))[:-1]
    for number in rng.permutation(len(trails))[:30]:
        part = changed = json.loads(json.dumps(document))
        for key in trails[number][:-1]:
            part = part[key]
        part[trails[number][-1]] = [None, -1, 10**12, "x", [], {}][rng.integers(6)]
        rewrite(path, changed, numbers)
        try:
            model = load(path)
        except ValueError as error:
            assert "is damaged" in str(error)  # noqa: PT017
            n_refused += 1
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of names that are gone
            assert np.isfinite(model.predict_proba(later[:3].to_numpy())).all()
    assert n_refused > 20


def test_oversized_contents_are_refused_unread(fitted, path):
    fitted("bins")[0].save(path)
    document, numbers = opened(path)
    document["ranks"]["log_odds"]["shape"] = [2**40]
    rewrite(path, document, numbers)
    with pytest.raises(ValueError, match=r"damaged.*impossible shape"):
        load(path)
    rewrite(path, " " * (2**25 + 1), numbers)
    with pytest.raises(ValueError, match=r"model\.json is over the limit of 32 MiB"):
        load(path)
    rewrite(path, "[" * 100_000, numbers)
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_saving_never_harms_what_is_there(fitted, path, monkeypatch):
    ranker = fitted("bins")[0]
    with closing(sqlite3.connect(campaign := path.with_name("c.db"))) as db:
        db.execute("CREATE TABLE answers (label)")
    with pytest.raises(ValueError, match="may hold paid labels"):
        ranker.save(campaign)
    with pytest.raises(FileNotFoundError, match="Create it first"):
        ranker.save(path / "absent" / "m")

    def full_disk(_):
        raise OSError("no space left")

    path.write_text("the old model")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        ranker.save(path)
    assert path.read_text() == "the old model"
    assert set(path.parent.iterdir()) == {path, campaign}
