"""The public face of a campaign file."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._base._arguments import (
    check_count,
    check_flag,
    check_optional_count,
    check_positive,
)
from skactiverank._campaign import _lending, _steps
from skactiverank._campaign._append import Batch, append_rows
from skactiverank._campaign._carry_over import carry_over
from skactiverank._campaign._create import Plan, create_file
from skactiverank._campaign._daily import daily
from skactiverank._campaign._erase import erase
from skactiverank._campaign._retire import retire_by_id
from skactiverank._campaign._status import CampaignStatus, status_of
from skactiverank._campaign._storage._campaign_file import CampaignFile
from skactiverank._rankers._active import ActiveBipartiteRanker, ranker_of
from skactiverank._rankers._evaluation import Evaluation, evaluation_of
from skactiverank._study._ledger import NO_LABEL, PENDING
from skactiverank.exceptions import CampaignError, RankingWarning


class Campaign:
    """A ranker's study, kept in one SQLite file, for labels that come slowly.

    Get one from `Campaign.create` or `Campaign.open`. Each call is one transaction, so
    several processes may share the file, and there is nothing to close.

    Attributes
    ----------
    path : pathlib.Path
        The file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skactiverank import Campaign, datasets
    >>> X, y = datasets.make_credit(2000, random_state=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.db")
    ...     rows = Campaign.create(path, X).ask(20)
    ...     later = Campaign.open(path)
    ...     later.tell(y[rows.index[:15]]), len(later.pending())
    (15, 5)
    """

    def __init__(self, file: CampaignFile) -> None:
        self.path, self._file = file.path, file

    def __repr__(self) -> str:
        return f"Campaign.open({str(self.path)!r})"

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        X: Any,
        y: ArrayLike | None = None,
        *,
        sample_ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        earlier: tuple[Any, ArrayLike] | None = None,
        ranker: ActiveBipartiteRanker | None = None,
        evaluate: Any = None,
        values: ArrayLike | None = None,
        time: Any = None,
        lifetime: float | None = None,
    ) -> Self:
        """Start a campaign in a new file. An existing file is never overwritten.

        Parameters
        ----------
        path : str or path-like
            Where to create the file. Only its owner may read it.
        X : table of shape (n_rows, n_columns)
            The pool. It is copied into the file.
        y : array-like of shape (n_rows,), optional
            Labels already owned, and NaN or None elsewhere.
        sample_ids : array-like of shape (n_rows,), optional
            Each row's id, as text or a number. By default, its position.
        groups : array-like of shape (n_rows,), optional
            Each row's group, such as its customer, as text or a number.
        costs : array-like of shape (n_rows,), optional
            Each label's price, for the ranker's `max_cost`; infinite for "never ask".
        earlier : (table, array-like), optional
            Labelled rows of another pool, which only train the scorer.
        ranker : ActiveBipartiteRanker, optional
            Carries the settings. Its partition and policy must be the library's own.
        evaluate : list of column names or positions, optional
            Judge these scores as `skactiverank.evaluate` does, and train nothing. The
            ranker then gives only the budget, the rounds, the classes and the seed.
        values : array-like of shape (n_rows,), optional
            What each row is worth if it is an event. The goal "find" goes after that.
        time : column name, or array-like of shape (n_rows,), optional
            When each row came: a date and time, or a number of days. See `daily`.
        lifetime : float, optional
            Rows `retire` once they are so many days older than the newest row. The clock
            is never read.

        Returns
        -------
        Campaign
        """
        plan = Plan(X, y, sample_ids, groups, costs, earlier, ranker, evaluate)
        plan = replace(plan, values=values, time=time, lifetime=lifetime)
        return cls(create_file(Path(path), plan))

    @classmethod
    def create_from(
        cls,
        source: "Campaign | str | os.PathLike[str]",
        path: str | os.PathLike[str],
        X: Any,
        y: ArrayLike | None = None,
        *,
        sample_ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        values: ArrayLike | None = None,
        time: Any = None,
        lifetime: float | None = None,
        **settings: Any,
    ) -> Self:
        """Start a campaign with the labels and the settings of an earlier one.

        Rows are matched by id and values together. If X has the same rows, in any order,
        the questions keep their chances and the estimate goes on. Otherwise the matched
        labels are owned, and labelled rows that X lacks train the scorer. A warning says
        what cannot carry over.

        Parameters
        ----------
        source : Campaign, str or path-like
            The earlier campaign, which is only read.
        path, X, y, sample_ids
            As in `create`. A label in `y` must agree with the earlier campaign's.
        groups, costs, values, time : optional
            As in `create`. By default each row keeps its own, if no row is new.
        lifetime : float, optional
            By default, the earlier campaign's.
        **settings
            Parameters of `ActiveBipartiteRanker` to change, such as `budget` or
            `pos_label`. A scorer of your own has to be given again, as `estimator`.

        Returns
        -------
        Campaign

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from skactiverank import Campaign, datasets
        >>> X, y = datasets.make_credit(500, random_state=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     old = Campaign.create(pathlib.Path(folder, "old.db"), X)
        ...     n_told = old.tell(y[old.ask(20).index])
        ...     path = pathlib.Path(folder, "new.db")
        ...     new = Campaign.create_from(old, path, X, budget=50)
        ...     len(new.labels()), new.status().budget
        (20, 50)
        """
        file = CampaignFile.open_for_labels(
            source.path if isinstance(source, Campaign) else Path(source)
        )
        plan = Plan(X, y, sample_ids, groups, costs)
        plan = replace(plan, values=values, time=time, lifetime=lifetime)
        carry = carry_over(file, plan, settings)
        created = cls(create_file(Path(path), carry.plan))
        for caution in filter(None, [*carry.losses, carry.namesakes]):
            warnings.warn(caution, RankingWarning, stacklevel=2)
        return created

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, estimator: Any = None) -> Self:
        """Open an existing campaign.

        Parameters
        ----------
        path : str or path-like
            The file.
        estimator : classifier, optional
            Your own scorer, if the campaign was created with one. The file holds no
            code, so it has to be passed again. A `Scorecard` does not.

        Returns
        -------
        Campaign

        Raises
        ------
        CampaignError
            If the file is not a campaign, is damaged or comes from a newer version, or
            if the estimator is not the one that it was made with.
        """
        return cls(CampaignFile.open(Path(path), estimator))

    def ask(self, n: int | None = None, labeller: str | None = None) -> pd.DataFrame:
        """Hand out new rows to label. They reserve budget until they are answered.

        Rows that were handed back come first. Others may answer while the scorer is fitted.

        Parameters
        ----------
        n : int, optional
            The most rows to return. By default, the batch that `fit` would ask for.
        labeller : str, optional
            Who gets them, until they are answered or released. If the rounds are limited,
            a whole round is opened, and its other rows wait for the next call.

        Returns
        -------
        pandas.DataFrame
            The rows, indexed by id. If they are none or fewer than n,
            ``attrs["note"]`` says why. It also counts the rounds, if they are limited.
        """
        n = check_optional_count("n", n)
        to = _lending.Borrower(_checked(labeller))
        numbers, note = _lending.hand_out(self._file, n, to)
        frame = (stored := self._file.stored).rows_by_id(stored.positions(numbers))
        frame.attrs["note"] = note
        return frame

    def release(self, ids: Iterable[Any]) -> int:
        """Hand rows back unanswered, for the next `ask` or labeller to take.

        They stay open, and keep their budget and their chance of being drawn. To give up
        on a row, skip it in `tell`.

        Parameters
        ----------
        ids : iterable
            Rows that were handed out. Those that have an answer are passed over.

        Returns
        -------
        int
            The number of rows handed back.
        """
        return _lending.release(self._file, _listed("release", ids))

    def pending(self) -> pd.DataFrame:
        """Return the rows that still wait for an answer, in the order asked.

        Returns
        -------
        pandas.DataFrame
            Indexed by id.
        """
        ledger = self._file.read_stored().ledger
        return self._file.stored.rows_by_id(ledger.row[ledger.label == PENDING])

    def tell(
        self,
        mapping: Mapping[Any, Any] | pd.Series,
        *,
        allow_changes: bool = False,
        unasked: bool = False,
        labeller: str | None = None,
    ) -> int:
        """Save answers for any rows handed out, in any order and in parts.

        Once this returns, they are on disk. If one cannot be used, none is saved.
        Telling the same answer again changes nothing. Retired rows take labels too,
        and an answer for an erased row is passed over.

        Parameters
        ----------
        mapping : mapping or pandas.Series
            Labels by id. None or NaN skips a row for good, at no charge; leave a row
            out to keep it pending. With `goal="cutoff"` only None skips, and NaN is
            refused, since it may be a loan that has not matured.
        allow_changes : bool, default=False
            Whether an answer may replace a different, earlier one. Both are logged.
        unasked : bool, default=False
            Whether to take labels for rows that were not handed out. They are free and
            train the scorer. In the estimate each stands only for its own row.
        labeller : str, optional
            Who gave them, for the log.

        Returns
        -------
        int
            The number of answers that were new or changed.
        """
        if isinstance(mapping, pd.Series):
            if mapping.index.has_duplicates:
                twice = mapping.index[mapping.index.duplicated()].tolist()[0]
                raise CampaignError(f"Id {twice!r} has two answers. Give each id once.")
            mapping = mapping.to_dict()
        if not isinstance(mapping, Mapping):
            raise TypeError(
                f"tell takes a mapping from id to label; got {type(mapping).__name__}. "
                "Use dict(zip(rows.index, labels))."
            )
        check_flag("allow_changes", allow_changes)
        check_flag("unasked", unasked)
        with self._file.step() as draft:
            name = _checked(labeller)
            return _steps.tell(draft, mapping, allow_changes, unasked, name)

    def labels(self) -> pd.Series:
        """Return every label that the campaign holds: owned, bought or unasked.

        Returns
        -------
        pandas.Series
            By id, in the order of arrival. Skipped, open and erased rows are left out.
        """
        labels = self._file.read_stored().ledger.by_row()
        held = np.flatnonzero(labels != NO_LABEL)
        held = held[np.argsort(self._file.stored.whole.numbers[held])]
        values = self._file.read_classes().by_code[labels[held]]
        return pd.Series(values, self._file.stored.ids[held], name="label")

    def rows(self) -> pd.DataFrame:
        """Return the live rows: those that are neither retired nor erased.

        Returns
        -------
        pandas.DataFrame
            Indexed by id.
        """
        live = np.flatnonzero(self._file.read_stored().ledger.live)
        return self._file.stored.rows_by_id(live)

    def append(
        self,
        X: Any,
        sample_ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        costs: ArrayLike | None = None,
        *,
        values: ArrayLike | None = None,
        time: ArrayLike | None = None,
        budget: int = 0,
        allow_missing: bool = False,
    ) -> pd.Index:
        """Add rows to the pool. They are ranked, asked about and part of the estimate.

        In the same step the budget grows, and rows past their lifetime retire. A warning
        names columns that are new or have drifted. The same call again changes nothing.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns. A frame's further columns are scored on too.
        sample_ids : array-like of shape (n_rows,), optional
            Their ids. A row that is there with the same id and values is passed over,
            and so is one that was erased. Without ids the positions go on from the last
            row, and only a whole batch that came before is passed over.
        groups, costs, values, time : array-like of shape (n_rows,), optional
            Each is needed if the campaign has it, unless the time is a column of X.
        budget : int, default=0
            How many more labels may be bought, if any of the rows is new.
        allow_missing : bool, default=False
            Whether to take a frame that lacks some of the pool's columns, as blank there.

        Returns
        -------
        pandas.Index
            Their ids, whether or not they were there before.

        Raises
        ------
        CampaignError
            If an id is there with other values, a column is missing, or the campaign works
            toward a certificate. Nothing is then changed.
        """
        batch = Batch(X, sample_ids, groups, costs, values, time, budget, allow_missing)
        return append_rows(self._file, batch).ids

    def retire(self, ids: Iterable[Any]) -> int:
        """Stop asking about some rows, queueing them and counting them as left.

        Their labels go on training the scorer, and late ones are still taken. An open
        question is withdrawn at no charge.

        Parameters
        ----------
        ids : iterable
            Those that are retired already are passed over.

        Returns
        -------
        int
            The number of rows that were live.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from skactiverank import Campaign, datasets
        >>> X, _ = datasets.make_credit(500, random_state=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     campaign = Campaign.create(pathlib.Path(folder, "loans.db"), X)
        ...     campaign.retire(range(450)), int(campaign.ask(20).index.min()) >= 450
        (450, True)
        """
        with self._file.step() as draft:
            return retire_by_id(draft, _listed("retire", ids)).n_rows

    def erase(self, ids: Iterable[Any] = (), *, groups: Iterable[Any] = ()) -> int:
        """Remove some rows' values, ids and notes from the file's bytes, for good.

        They stop training the scorer. Their questions and answers stay as anonymous
        counts, and `append` passes their ids over. The whole file is written anew, in one
        transaction. Sheets, models and copies made earlier are out of its reach.

        Parameters
        ----------
        ids : iterable, optional
            The rows, live or retired. Unknown ids are passed over.
        groups : iterable, optional
            Groups, such as customers, all of whose rows go.

        Returns
        -------
        int
            The number of rows erased.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from skactiverank import Campaign, datasets
        >>> X, _ = datasets.make_credit(500, random_state=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     campaign = Campaign.create(pathlib.Path(folder, "loans.db"), X)
        ...     campaign.erase([3, 4, 9999]), len(campaign.rows())
        (2, 498)
        """
        with self._file.step() as draft:
            return erase(draft, _listed("erase", ids), _listed("groups", groups))

    def daily(self) -> pd.DataFrame:
        """Return the work by day or, if rows have no `time`, by append.

        A row counts on its own day. All else counts on the day of the newest row at the
        time: a review when it was asked for, and an unasked label when it was told.

        Returns
        -------
        pandas.DataFrame
            `n_rows` that came; `n_reviews`, the labels bought; `n_events` found, of which
            `n_unasked` were told unasked; their `value`, if rows have values; and
            `n_retired_unseen`, the rows that retired with no answer.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from skactiverank import Campaign, datasets
        >>> X, y = datasets.make_credit(600, random_state=0)
        >>> X["day"] = X.index // 300
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "loans.db")
        ...     campaign = Campaign.create(path, X[:300], time="day", lifetime=1)
        ...     n_told = campaign.tell(y[campaign.ask(20).index])
        ...     ids = campaign.append(X[300:])
        ...     campaign.daily()[["n_rows", "n_reviews", "n_retired_unseen"]].to_numpy()
        array([[300,  20,   0],
               [300,   0, 280]])
        """
        ledger = self._file.read_stored().ledger
        return daily(self._file.stored, ledger)

    def extend(
        self, budget: int, *, n_rounds: int = 1, max_cost: float | None = None
    ) -> None:
        """Add to the budget.

        By default the scorer goes on learning. Where a certificate is under way, its
        cells stay frozen and the added labels come from the set-aside rows.

        Parameters
        ----------
        budget : int
            How many more labels may be bought.
        n_rounds : int, default=1
            How many more rounds, if the campaign limits them.
        max_cost : float, optional
            How much more money may be spent, if the campaign has a cap.
        """
        with self._file.step() as draft:
            _steps.extend(
                draft,
                check_count("budget", budget, 0),
                check_count("n_rounds", n_rounds, 0),
                None if max_cost is None else check_positive("max_cost", max_cost),
            )

    def status(self) -> CampaignStatus:
        """Say how far the campaign is, how good its ranking is and what would help.

        Returns
        -------
        CampaignStatus
        """
        draft = self._file.read()
        return status_of(draft.study, draft.settings.goal)

    def ranker(self) -> ActiveBipartiteRanker:
        """Return a ranker fitted on the answers so far.

        Midway its `stop_reason_` is None, and its cells and estimates are provisional.

        Returns
        -------
        ActiveBipartiteRanker
        """
        draft = self._file.read()
        return ranker_of(draft.study, draft.settings)

    def evaluation(self) -> Evaluation:
        """Return how the scores stand, in a campaign that was created with `evaluate`.

        Returns
        -------
        Evaluation
        """
        return evaluation_of(self._file.read().study)

    def log(self) -> pd.DataFrame:
        """Return everything that was ever done to the campaign, oldest first.

        Returns
        -------
        pandas.DataFrame
            `time` in UTC; `action`; the `id` and `label`; and a `note`, which names any
            labeller. The actions are "create", "ask", "tell", "skip", "change", "extend",
            "append", "retire", "withdraw" and "erase", and with labellers "lend",
            "release", "later", "undo", "second", "settle", "unused" and "instruct". An
            "undo" has the label that the row is left with.
        """
        return self._file.log()


def file_of(campaign: Campaign) -> CampaignFile:
    """Return a campaign's file, for the modules of this folder alone."""
    return campaign._file  # noqa: SLF001


def _listed(call: str, ids: Any) -> list[Any]:
    if isinstance(ids, str | pd.DataFrame) or not isinstance(ids, Iterable):
        raise TypeError(
            f"{call} takes a list, such as rows.index; got {type(ids).__name__}."
        )
    return list(ids)


def _checked(labeller: Any) -> str | None:
    return None if labeller is None else _steps.check_labeller(labeller)
