"""Fitting a scorer, ours or the user's, on labelled rows of the pool."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skactiverank._arrays import Floats, Ints
from skactiverank._estimate import on_final_scale
from skactiverank._ranking import DefaultModel, Model, UserModel
from skactiverank._ranking._models import event_column
from skactiverank._sampling._scorecard_trainer import ScorecardTrainer
from skactiverank._scorecard import Scorecard, refuse_wrapped_scorecard
from skactiverank._scorer import LogisticFit, fit_scorer, make_folds
from skactiverank._streams import Stream
from skactiverank._study import LabelledRows, Pool, Settings
from skactiverank._table import Table
from skactiverank.exceptions import CampaignError

_REHEARSAL_ROWS = 100
# Early on, classifiers that cross-validate inside or need neighbours may refuse to
# work. Our scorer then chooses the rows.
_FEW_OF_A_CLASS = 10
_FINAL_FOLDS, _QUICK_FOLDS = 10, 3
_SCALE_ROWS = 1000
_SCORED_AT_ONCE = 50_000


@dataclass(frozen=True)
class HeldOutFit:
    """A scorer, and its labelled rows' log-odds from fits that did not see their labels."""

    model: Model | None
    """None while the labels hold one class."""
    held_out: Floats | None
    logistic: LogisticFit | None = None
    """Our scorer's logistic member, which the choice of rows need not fit again."""
    rows: Ints | None = None
    """The rows that `held_out` is of."""

    def held_out_by_row(self, pool: Pool) -> Floats:
        """Return each row's held-out log-odds, or NaN if it has none."""
        scores = np.full(pool.n_rows, np.nan)
        if self.held_out is not None:
            scores[self.rows] = self.held_out
        return scores

    def scores(self, pool: Pool, rows: Ints | None = None) -> Floats:
        """Return the scorer's log-odds for some rows, or all; with no scorer, zeros."""
        model, listed = self.model, np.arange(pool.n_rows) if rows is None else rows
        if model is None or not listed.size:
            return np.zeros(listed.size)
        if isinstance(model, DefaultModel) and self.logistic is not None:
            # It was fitted on this pool's codes, which need not be worked out again.
            parts = np.array_split(listed, -(-listed.size // _SCORED_AT_ONCE))
            return np.concatenate([model.of_codes(pool.codes(part)) for part in parts])
        return model.decision_function(
            pool.table if rows is None else pool.table.take(rows)
        )


@dataclass(frozen=True)
class ScorerTrainer:
    """Fits the user's `estimator`, or our scorer if that is None."""

    estimator: Any
    n_jobs: int | None
    event: Any
    """The user's label for the event, by which a model that is already fitted is read."""
    varied: bool = False
    """Whether our scorer's final fit grows trees of several shapes."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return the trainer that the settings ask for."""
        return cls(
            settings.estimator,
            settings.n_jobs,
            1 if settings.pos_label is None else settings.pos_label,
        )

    def check(self, pool: Pool) -> None:
        """Say what our scorer will not see, or try the user's, before labels are bought."""
        if self.estimator is None:
            pool.schema.warn_of_losses()
        elif isinstance(self.estimator, Scorecard):
            ScorecardTrainer.check(self.estimator, pool, self.event)
        else:
            refuse_wrapped_scorecard(self.estimator)
            self._rehearse(pool, pool.table)

    def trial_scores(self, pool: Pool) -> Floats:
        """Return a few scores from the user's estimator, fitted on made-up labels."""
        # Only the first rows, which stay as they are when the pool grows.
        first = pool.table.take(slice(0, _REHEARSAL_ROWS))
        return self._rehearse(replace(pool, table=first), first)

    def fit(self, pool: Pool, known: LabelledRows, final: bool) -> Model | None:
        """Fit a scorer, or return None while the labels hold one class."""
        return self._fit(pool, known, final).model

    def fit_to_choose(self, pool: Pool, known: LabelledRows) -> HeldOutFit:
        """Fit quickly, and with held-out scores only if they cost nothing."""
        return self._fit(pool, known, final=False)

    def fit_held_out(self, pool: Pool, known: LabelledRows, final: bool) -> HeldOutFit:
        """Fit as `fit` does, and also score each labelled row without its own label."""
        n_folds = _FINAL_FOLDS if final else _QUICK_FOLDS
        if isinstance(self.estimator, Scorecard) and pool.can_train(known.y):
            cards = ScorecardTrainer.of(self.estimator, pool)
            return HeldOutFit(
                cards.fit(known), cards.held_out(known, n_folds), rows=known.rows
            )
        fit = self._fit(pool, known, final)
        if isinstance(fit.model, UserModel):
            return HeldOutFit(
                fit.model,
                self._out_of_fold(fit.model, pool, known, n_folds),
                rows=known.rows,
            )
        return fit

    def _fit(self, pool: Pool, known: LabelledRows, final: bool) -> HeldOutFit:
        if not pool.can_train(known.y):
            return HeldOutFit(None, None)
        if isinstance(self.estimator, Scorecard):
            return HeldOutFit(
                ScorecardTrainer.of(self.estimator, pool).fit(known), None
            )
        y = pool.training_labels(known.y)
        rng = Stream.SCORER.generator(pool.seed, known.y.size)
        if self.estimator is not None:
            try:
                model = self._fit_users(pool, known, rng)
                model.decision_function(
                    pool.training_table(known.rows).take(slice(0, 1))
                )
                return HeldOutFit(model, None)
            except ValueError:
                early = _n_rarer(y) < _FEW_OF_A_CLASS or y.size < _REHEARSAL_ROWS
                if final or not early:
                    raise
        scorer, held_out, logistic = fit_scorer(
            pool.features,
            pool.training_codes(known.rows),
            y,
            rng,
            final=final,
            n_jobs=self.n_jobs,
            varied=self.varied,
            groups=pool.training_groups(known.rows),
        )
        return HeldOutFit(
            DefaultModel(pool.schema, scorer),
            held_out[: known.y.size],
            logistic,
            known.rows,
        )

    def _fit_users(
        self, pool: Pool, known: LabelledRows, rng: np.random.Generator
    ) -> UserModel:
        rows, y = pool.training_table(known.rows), pool.training_labels(known.y)
        return UserModel.fit(
            self.estimator, rows, y, int(rng.integers(2**31)), self.event
        )

    def _out_of_fold(
        self, final: UserModel, pool: Pool, known: LabelledRows, n_folds: int
    ) -> Floats | None:
        """Return None if the estimator cannot do without a fold. That loses no ranking."""
        if _n_rarer(pool.training_labels(known.y)) < 2 or known.y.size < 2:
            return None
        rng, n = Stream.FOLDS.generator(pool.seed, known.y.size), known.y.size
        folds = make_folds(known.y, pool.groups_among(known.rows), n_folds, rng)
        scores = np.empty(n)
        # Each fold's model has a scale of its own, which a few other rows show.
        others = np.setdiff1d(rng.integers(pool.n_rows, size=_SCALE_ROWS), known.rows)
        probe = pool.table.take(others) if others.size >= _SCALE_ROWS // 10 else None
        by_final = None if probe is None else final.decision_function(probe)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the fit on all labels has given them
                for held in (folds == fold for fold in np.unique(folds)):
                    model = self._fit_users(pool, known.where(~held), rng)
                    scores[held] = model.decision_function(
                        pool.table.take(known.rows[held])
                    )
                    if by_final is not None:
                        by_fold = model.decision_function(probe)
                        scores[held] = on_final_scale(scores[held], by_fold, by_final)
        except ValueError:
            return None
        return scores

    def _rehearse(self, pool: Pool, scored: Table) -> Floats:
        """Fit on made-up labels and score some rows, so that failing costs no label."""
        estimator = self.estimator
        if not hasattr(estimator, "fit") or not (
            hasattr(estimator, "predict_proba")
            or hasattr(estimator, "decision_function")
        ):
            raise TypeError(
                "estimator must be a classifier with fit, and predict_proba or "
                f"decision_function; got {estimator!r}."
            )
        event_column(estimator, self.event)
        rows = Stream.REHEARSAL.generator(pool.seed).choice(
            pool.n_rows, _REHEARSAL_ROWS, replace=pool.n_rows < _REHEARSAL_ROWS
        )
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                # Unequal classes, or class weights would not show in the scores.
                y = np.arange(rows.size) % 5 % 2
                model = UserModel.fit(
                    estimator, pool.table.take(rows), y, 0, self.event
                )
                return model.decision_function(scored)
        except Exception as error:
            raise ValueError(
                f"The estimator failed when fitted on {rows.size} rows of X and asked to "
                "score the rest, so no label was bought. It gets X as you passed it: put "
                "it in a pipeline that handles missing values, text and unseen categories, "
                f"or leave estimator=None. It said: {error}"
            ) from error


def _n_rarer(y: Ints) -> int:
    return int(min(y.sum(), y.size - y.sum()))


def another_scorer(what_it_fails_to_do: str) -> CampaignError:
    """Return the error for a campaign that is opened with the wrong estimator."""
    return CampaignError(
        "This is not the estimator that the campaign was made with: it does not give the "
        f"{what_it_fails_to_do}. Pass the same one, with the same settings. To change it, "
        "start a new campaign with these labels, which `skactiverank labels` writes out."
    )
