"""A model read from a file."""

import os
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from skactiverank._base._arrays import Ints
from skactiverank._base._pickling import public
from skactiverank._models._model_file import SavedModel, read_model
from skactiverank._rankers._dask import lazy_on_dask
from skactiverank._rankers._decisions import Decisions
from skactiverank._rankers._predictor import event_of


@public("skactiverank")
class LoadedRanker(Decisions):
    """A ranker that predicts and explains, but has no pool and no labels.

    Examples
    --------
    >>> import tempfile, skactiverank
    >>> X, y = skactiverank.datasets.make_credit(500, random_state=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     skactiverank.PassiveRanker(budget=80).fit(X, y).save(f"{folder}/loans.model")
    ...     skactiverank.load(f"{folder}/loans.model")
    LoadedRanker()
    """

    _model: SavedModel

    def fit(self, X: Any = None, y: Any = None, **_: Any) -> NoReturn:
        """Refuse: there is nothing to fit."""
        raise TypeError(
            "A loaded model cannot be fitted. Fit a new ranker; or, to keep this one as it "
            "is in a pipeline, wrap it in sklearn.frozen.FrozenEstimator."
        )

    @lazy_on_dask(lambda _: np.empty(0, np.int64))
    def apply(self, X: Any) -> Ints:
        """Return the cell of each row, as an index into `cells_`, or -1."""
        table = self._table(X)
        if self._ranking.cells is None:
            raise ValueError(
                "This model was saved from a baseline, which has no cells."
            )
        return self._ranking.cells.apply(table)

    def _saved(self) -> SavedModel:
        return self._model


def load(path: str | os.PathLike[str]) -> LoadedRanker:
    """Read a model that a ranker's `save`, or `skactiverank export`, wrote.

    No code in the file is run, for it holds none.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    ranker
        It gives exactly the saved ranker's probabilities, cells, reasons and stability,
        and has its `classes_`, `estimator_`, `n_labels_`, `stop_reason_` and, where that
        had them, `estimate_`, `certificate_`, `cells_`, `grades`, `cutoffs` and
        `swap_set`. If the pool had over 4,000 distinct scores, a rank or a count of rows
        may be off by up to 1 in 2,000 of its rows.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or is from a newer version.

    Examples
    --------
    >>> import tempfile, skactiverank
    >>> X, y = skactiverank.datasets.make_credit(1000, random_state=0)
    >>> ranker = skactiverank.PassiveRanker(budget=100, random_state=0).fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     ranker.save(f"{folder}/loans.model")
    ...     model = skactiverank.load(f"{folder}/loans.model")
    >>> bool((model.predict_proba(X) == ranker.predict_proba(X)).all())
    True
    """
    return ranker_from(read_model(Path(path)))


def ranker_from(model: SavedModel) -> LoadedRanker:
    """Return a model with the attributes that a fitted ranker has."""
    ranker, record = LoadedRanker(), model.record
    ranker._model, ranker._ranking = model, model.ranking
    ranker.classes_, ranker._event_is_second = model.classes, model.event_is_second
    if (grading := model.grading) is not None:
        ranker._assessment, ranker._described = grading.assessment, grading.described
        ranker.break_even = grading.break_even
    scorer = model.ranking.estimator(model.classes, event_of(ranker))
    optional = {
        "feature_names_in_": model.names and np.array(model.names, dtype=object),
        "goal_": record.goal,
        "estimate_": record.estimate,
        "certificate_": record.certificate,
        "cells_": record.cells,
    }
    ranker.__dict__.update(
        {name: value for name, value in optional.items() if value is not None},
        n_features_in_=model.n_columns,
        estimator_=scorer,
        n_labels_=record.n_labels,
        stop_reason_=record.stop_reason,
    )
    return ranker
