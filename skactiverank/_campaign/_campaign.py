"""The public face of a campaign file."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd
from numpy.typing import ArrayLike

from skactiverank._base._arguments import (
    check_count,
    check_flag,
    check_optional_count,
    check_positive,
)
from skactiverank._campaign import _steps
from skactiverank._campaign._append import append_rows
from skactiverank._campaign._carry_over import carry_over
from skactiverank._campaign._create import Plan, create_file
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

        Returns
        -------
        Campaign
        """
        plan = Plan(X, y, sample_ids, groups, costs, earlier, ranker, evaluate)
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
        groups, costs : array-like of shape (n_rows,), optional
            As in `create`. By default each row keeps its own, if no row is new.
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
        carry = carry_over(file, Plan(X, y, sample_ids, groups, costs), settings)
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
        rows, note = _steps.hand_out(self._file, n, _checked(labeller))
        frame = self._file.stored.rows_by_id(rows)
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
        if isinstance(ids, str | pd.DataFrame) or not isinstance(ids, Iterable):
            raise TypeError(
                f"release takes ids, such as rows.index; got {type(ids).__name__}."
            )
        return _steps.release(self._file, list(ids))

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
        Telling the same answer again changes nothing.

        Parameters
        ----------
        mapping : mapping or pandas.Series
            Labels by id. None or NaN skips a row for good, at no charge; leave a row
            out to keep it pending.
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
            ids, name = self._file.stored.ids, _checked(labeller)
            return _steps.tell(draft, ids, mapping, allow_changes, unasked, name)

    def labels(self) -> pd.Series:
        """Return every label that the campaign holds: owned, bought or unasked.

        Returns
        -------
        pandas.Series
            By id, in the order of the pool. Skipped and open rows are left out.
        """
        labels = self._file.read_stored().ledger.by_row()
        held = labels != NO_LABEL
        values = self._file.read_classes().by_code[labels[held]]
        return pd.Series(values, self._file.stored.ids[held], name="label")

    def append(
        self,
        X: Any,
        sample_ids: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        costs: ArrayLike | None = None,
    ) -> pd.Index:
        """Add rows to the pool. They are ranked, asked about and part of the estimate.

        They are read as the first rows were, and a warning names columns that have
        drifted. The budget stays as it is. The same call again changes nothing.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            Rows with the pool's columns.
        sample_ids : array-like of shape (n_rows,), optional
            Their ids. A row that is there with the same id and values is passed over.
            Without ids the positions go on from the last row, and only a whole batch
            that came before is passed over.
        groups : array-like of shape (n_rows,), optional
            Their groups, old or new, if the campaign has groups.
        costs : array-like of shape (n_rows,), optional
            Their prices, if the campaign has prices.

        Returns
        -------
        pandas.Index
            Their ids, whether or not they were there before.

        Raises
        ------
        CampaignError
            If an id is there with other values, the columns differ, or the campaign works
            toward a certificate. Nothing is then changed.
        """
        return append_rows(self._file, X, sample_ids, groups, costs=costs)[0]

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
            labeller. The actions are "create", "ask", "tell", "skip", "change", "extend"
            and "append", and with labellers "lend", "release", "later", "undo", "second",
            "settle", "unused" and "instruct".
        """
        return self._file.log()


def file_of(campaign: Campaign) -> CampaignFile:
    """Return a campaign's file, for the modules of this folder alone."""
    return campaign._file  # noqa: SLF001


def _checked(labeller: Any) -> str | None:
    return None if labeller is None else _steps.check_labeller(labeller)
