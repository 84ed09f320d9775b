"""The steps that change a campaign: asking, telling, extending and appending."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skactiverank._base._arrays import Ints
from skactiverank._campaign._assignments import Assignments
from skactiverank._campaign._status import note_on_batch
from skactiverank._campaign._storage._campaign_file import CampaignFile, Draft
from skactiverank._campaign._storage._contents import Part, StoredPool
from skactiverank._campaign._storage._database import LogEntry
from skactiverank._campaign._storage._format import Work
from skactiverank._models._pool import Pool
from skactiverank._rankers._labels import check_costs, check_groups, check_ids
from skactiverank._study._ledger import NO_LABEL, PENDING, SKIPPED, Ledger
from skactiverank._tables._drift import drifted
from skactiverank._tables._profile import Profile
from skactiverank._tables._same_rows import Hashes, row_hashes
from skactiverank._tables._source import (
    Table,
    as_table,
    refuse_other_order,
    with_columns_of,
)
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import LabelError, plain
from skactiverank.oracles._store import to_json

CHANGE_HINT = "To correct it, pass allow_changes=True."
UNASKED_HINT = "To take labels for such rows too, pass unasked=True."
_LONGEST_NAME = 60
_OWNED_HINT = (
    "A label that the campaign began with cannot change: start a new campaign."
)

_MOST_LISTED = 10
_NEW = -1

_LOG_COLUMNS = ["time", "action", "id", "label", "note"]


class AnswerError(CampaignError):
    """One answer does not fit the campaign, so none of them was saved."""

    def __init__(self, message: str, row_id: Any = None) -> None:
        super().__init__(message)
        self.row_id = row_id


def check_labeller(name: Any) -> str:
    """Return a labeller's name, or say why it will not do."""
    if not isinstance(name, str):
        raise TypeError(f"labeller must be a name, as text; got {name!r}.")
    if (
        not 0 < len(name) <= _LONGEST_NAME
        or not name.isprintable()
        or name != name.strip()
    ):
        raise ValueError(
            f"A labeller's name must be 1 to {_LONGEST_NAME} printable characters, with no "
            f"space at either end; got {name!r}."
        )
    return name


def signed(labeller: str | None, note: str = "", fact: str = "") -> str:
    """Return the log's note on something that a labeller did."""
    parts = fact, labeller and f"by {labeller}", note and f"note: {note}"
    return "; ".join(filter(None, parts))


def ask(draft: Draft, ids: pd.Index, n: int | None) -> Ints:
    """Reserve up to n new rows, and return them."""
    tickets, ledger = draft.study.ask(n), draft.study.ledger
    rows, note = ledger.row[tickets], f"round {ledger.n_rounds}"
    draft.entries += [("ask", to_json(key), None, note) for key in ids[rows]]
    return rows


def tell(
    draft: Draft,
    ids: pd.Index,
    answers: Mapping[Any, Any],
    allow_changes: bool,
    unasked: bool,
    labeller: str | None = None,
    note: str = "",
) -> int:
    """Take answers by id, and return how many were new or changed."""
    keys, study, ledger = list(answers), draft.study, draft.study.ledger
    rows = rows_of(keys, ids)
    tickets = pd.Index(ledger.row).get_indexer(rows)
    asked, held = tickets >= 0, ledger.by_row()
    if not unasked and not asked.all():
        key = keys[int(asked.argmin())]
        raise AnswerError(f"Id {key!r} was never asked for. {UNASKED_HINT}", key)
    if allow_changes:
        # A typo that was taken for a class goes, once no answer rests on it.
        others = np.unique(np.delete(held, rows))
        draft.respell(
            [v for v in draft.told_spellings if study.classes.code(v) in others]
        )
    labels = np.array([_code(draft, key, answers[key]) for key in keys], dtype=np.int64)
    before = held[rows]
    before[asked] = ledger.label[tickets[asked]]
    differs = before != labels
    changed = differs & (before != np.where(asked, PENDING, NO_LABEL))

    def shown(code: int) -> str:
        return "skip" if code == SKIPPED else repr(plain(study.classes.by_code[code]))

    for i in np.flatnonzero(changed).tolist():
        is_owned = ledger.owned[rows[i]] != NO_LABEL
        if is_owned or not allow_changes:
            raise AnswerError(
                f"Id {keys[i]!r} was already answered {shown(before[i])}, and is now "
                f"{shown(labels[i])}. {_OWNED_HINT if is_owned else CHANGE_HINT}",
                keys[i],
            )
    for i in np.flatnonzero(differs).tolist():
        row, label = int(rows[i]), int(labels[i])
        is_free = not asked[i] or row in ledger.unasked
        ledger.unasked.pop(row, None)
        if is_free and label != SKIPPED:
            ledger.unasked[row] = label
        action = "change" if changed[i] else "skip" if label == SKIPPED else "tell"
        fact = (
            f"was {shown(before[i])}" if changed[i] else "" if asked[i] else "unasked"
        )
        draft.entries.append(
            (
                action,
                to_json(keys[i]),
                to_json(answers[keys[i]]),
                signed(labeller, note, fact),
            )
        )
        if labeller is not None:
            is_withdrawn = not asked[i] and label == SKIPPED
            draft.work.append(
                Work("undo" if is_withdrawn else "answer", row, labeller, label, note)
            )
    if differs.any():
        study.tell(tickets[asked], labels[asked])
    refuse_overspending(ledger)
    if (changed & asked).any() and (caveat := study.sampler.after_corrections(ledger)):
        draft.warnings.append(caveat)
    return int(differs.sum())


def refuse_overspending(ledger: Ledger) -> None:
    """Raise if rows that were skipped, and are no longer, pass a limit."""
    if ledger.labels_left < 0:
        raise CampaignError(
            "Labelling these skipped rows would exceed the budget. Extend it by "
            f"{-ledger.labels_left} first."
        )
    if ledger.is_overspent:
        raise CampaignError(
            "Labelling these skipped rows would pass max_cost. Extend it by "
            f"{-ledger.money_left:,.2f} first."
        )


def extend(draft: Draft, n_labels: int, n_rounds: int, money: float | None) -> None:
    """Allow more labels or money, and more rounds if those are limited."""
    study, budget = draft.study, draft.study.ledger.budget
    if money is not None and budget.max_cost is None:
        raise CampaignError(
            "This campaign has no max_cost, so there is none to extend."
        )
    if budget.labels is None and budget.max_cost is None:
        raise CampaignError("This campaign has no budget, so there is none to extend.")
    if budget.labels is None and n_labels:
        raise CampaignError(
            "This campaign limits the money and not the number of labels. Extend it by 0 "
            "labels, and add to max_cost."
        )
    rounds = None if budget.rounds is None else budget.rounds + n_rounds
    labels = budget.labels and budget.labels + n_labels
    cap = budget.max_cost and budget.max_cost + (money or 0)
    study.extend(replace(budget, labels=labels, rounds=rounds, max_cost=cap))
    if cap and study.ledger.labels_left and study.stop_reason == "budget":
        draft.warnings.append("The money is still spent. To go on, add to max_cost.")
    n_left = study.sampler.n_available(study.ledger)
    if (
        labels
        and study.sampler.phase == "certify"
        and n_left < study.ledger.labels_left
    ):
        draft.warnings.append(
            f"The cells are frozen and only {n_left:,} rows are left to draw from, so the "
            "rest of the budget cannot be spent. To go further, start a new campaign "
            "with `init --from`, or with `labels()` as owned labels."
        )
    note = f"budget {labels}" + ("" if cap is None else f", max_cost {cap}")
    draft.entries.append(("extend", None, None, note))


def rows_of(keys: list[Any], ids: pd.Index) -> Ints:
    """Return the rows with these ids."""
    rows = ids.get_indexer(pd.Index(keys, tupleize_cols=False))
    if (rows < 0).any():
        key = keys[int(rows.argmin())]
        raise AnswerError(
            f"Id {key!r} is not in the pool. Check how it is spelled.", key
        )
    return np.asarray(rows)


def _code(draft: Draft, key: Any, value: Any) -> int:
    try:
        code = draft.study.classes.code(value)
    except LabelError as error:
        raise AnswerError(
            f"The answer for id {key!r} cannot be used. {error}", key
        ) from None
    if code != SKIPPED and plain(value) not in draft.told_spellings:
        draft.told_spellings.append(plain(value))
    return code


def hand_out(
    file: CampaignFile, n: int | None, labeller: str | None
) -> tuple[Ints, str]:
    """Lend up to n rows, and say why they are not more; see `Campaign.ask`."""
    rows, are_rounds_limited = _lend_free_rows(file, n, labeller)
    if rows.size and (n in (None, rows.size) or are_rounds_limited):
        note = "These rows were asked for earlier, and nobody had them."
        return rows, note * (n != rows.size)
    wanted = None if n is None else n - rows.size
    # A labeller's few rows must not use up one of a limited number of rounds.
    is_shared = labeller is not None and are_rounds_limited
    new, _, note = open_round(file, None if is_shared else wanted, labeller, wanted)
    return np.append(rows, new), note


def _lend_free_rows(
    file: CampaignFile, n: int | None, labeller: str | None
) -> tuple[Ints, bool]:
    """Lend up to n open rows that nobody has. Also say whether rounds are limited."""
    ledger, rows = file.read_stored().ledger, []
    if ledger.waiting and file.has_work():
        with file.quick_step() as step:
            rows = Assignments().caught_up(step).free_rows(time.time())[:n]
            step.add_work(*(Work("lend", row, labeller) for row in rows))
            step.log(*_loans(step.stored.ids[rows], labeller))
    return np.array(rows, dtype=np.int64), ledger.budget.rounds is not None


def rows_for_sheet(file: CampaignFile, n: int | None) -> Ints:
    """Return up to n open rows of plain `ask` or, failing those, lend some free ones."""
    ledger = file.read_stored().ledger
    rows = ledger.row[ledger.label == PENDING]
    if file.has_work():
        with file.quick_step(write=False) as step:
            rows = rows[np.isin(rows, list(Assignments().caught_up(step).lent[None]))]
    return rows[:n] if rows.size else _lend_free_rows(file, n, None)[0]


def release(file: CampaignFile, keys: Sequence[Any]) -> int:
    """Offer open rows to whoever asks next; see `Campaign.release`."""
    with file.step() as draft:
        ledger, ids = draft.study.ledger, file.stored.ids
        rows = rows_of(list(keys), ids)
        if not (asked := np.isin(rows, ledger.row)).all():
            raise CampaignError(
                f"Id {keys[int(asked.argmin())]!r} was never handed out, so it cannot be "
                "handed back. Nothing was changed."
            )
        back = ledger.row[(ledger.label == PENDING) & np.isin(ledger.row, rows)]
        draft.work += [Work("offer", row) for row in back.tolist()]
        draft.entries += [("release", to_json(key), None, "") for key in ids[back]]
    return back.size


def open_round(
    file: CampaignFile, n: int | None, labeller: str | None, n_lent: int | None
) -> tuple[Ints, int, str]:
    """Ask for n new rows, lend the first `n_lent` or all, and offer the others.

    Return the rows lent, the size of the round and a note on it.
    """

    def ask_and_lend(draft: Draft) -> Ints:
        rows = ask(draft, file.stored.ids, n)
        lent = rows[:n_lent].tolist()
        if labeller is not None:
            draft.work += [Work("lend", row, labeller) for row in lent]
            draft.entries += _loans(file.stored.ids[lent], labeller)
        draft.work += [Work("offer", row) for row in rows[len(lent) :].tolist()]
        return rows

    draft, rows = file.ask_step(ask_and_lend)
    ledger = draft.study.ledger
    # A row may have been told meanwhile.
    is_open = np.isin(rows, ledger.row[ledger.label == PENDING])
    return (
        rows[:n_lent][is_open[:n_lent]],
        rows.size,
        note_on_batch(draft.study, rows.size, n),
    )


def _loans(keys: pd.Index, labeller: str | None) -> list[LogEntry]:
    note = "" if labeller is None else f"to {labeller}"
    return [("lend", to_json(key), None, note) for key in keys]


def append_rows(
    file: CampaignFile,
    X: Any,
    sample_ids: Any,
    groups: Any,
    extra: pd.DataFrame | None = None,
    costs: Any = None,
) -> tuple[pd.Index, int]:
    """Add rows, and return their ids and how many were new; see `Campaign.append`.

    `extra` holds the columns of the campaign's sheet that are shown but not scored.
    """
    with file.step() as draft:
        stored, ledger = file.stored, draft.study.ledger
        table = _checked_rows(
            stored.pool, X, sample_ids=sample_ids, groups=groups, costs=costs
        )
        n = table.n_rows
        if stored.sheet is None:
            extra = None
        elif extra is None:
            extra = stored.sheet.extra[:0].reindex(range(n))
        owned = np.full(n, NO_LABEL, dtype=np.int8)
        part = Part(
            table,
            _checked_ids(stored, sample_ids, n),
            check_groups(_if_used(groups, stored.pool.groups, "groups"), n),
            owned,
            np.full(n, ledger.n_rounds),
            extra,
            check_costs(_if_used(costs, stored.prices, "costs"), owned),
        )
        rows = (
            _same_batch(stored, part) if sample_ids is None else _same_ids(stored, part)
        )
        if (new := np.flatnonzero(rows == _NEW)).size:
            part = part if new.size == n else part.take(new)
            rows[new] = stored.pool.n_rows + np.arange(new.size)
            ours = draft.settings.estimator is None
            if changes := _changes(stored.pool, part.table, ours):
                draft.warnings.append(
                    "The new rows were added, but they are unlike the old ones, so their "
                    "scores are in doubt until some are labelled: "
                    f"{'; '.join(changes[:_MOST_LISTED])}."
                )
            stored = draft.add(stored, part)
            draft.entries.append(("append", None, None, f"{new.size} rows"))
    return stored.ids[rows], new.size


def _same_batch(stored: StoredPool, part: Part) -> Ints:
    """Return where the rows are, if they once came as a whole batch, in any order."""
    n = part.table.n_rows
    for start, end in pairwise([*stored.starts, stored.pool.n_rows]):
        if end - start == n:
            old, new = _hashes(stored.whole.take(np.arange(start, end)), part)
            if np.array_equal(np.sort(old), np.sort(new)):
                place = np.argsort(np.argsort(new, kind="stable"))
                return start + np.argsort(old, kind="stable")[place]
    return np.full(n, _NEW)


def _same_ids(stored: StoredPool, part: Part) -> Ints:
    """Return the pool's row for each id that it has, and refuse one with other values."""
    ids, known = pd.Index(part.sample_ids), stored.ids
    if ids.inferred_type != known.inferred_type:
        # In a file, 7 and "7" could not be told apart.
        ids, known = ids.astype(str), known.astype(str)
    rows = np.array(known.get_indexer(ids))
    if (there := np.flatnonzero(rows != _NEW)).size:
        old, new = _hashes(stored.whole.take(rows[there]), part.take(there))
        if (changed := there[old != new]).size:
            raise CampaignError(
                f"{changed.size:,} of the new ids are already in the pool with other "
                f"values, such as {ids[changed].tolist()[0]!r}. Give new rows new ids, or "
                "leave those out. No row was added."
            )
    return rows


def _hashes(old: Part, new: Part) -> list[Hashes]:
    """Hash the rows of two parts of one size, on all that is known of both."""
    if (old.owned != NO_LABEL).any():
        # The price of an owned label is not kept.
        old, new = replace(old, prices=None), replace(new, prices=None)
    shown = [] if new.extra is None else list(new.extra.dropna(axis=1, how="all"))
    return [
        row_hashes(
            part.table,
            *(values for values in (part.groups, part.prices) if values is not None),
            *(part.extra[name] for name in shown if part.extra is not None),
        )
        for part in (old, new)
    ]


def _checked_rows(pool: Pool, X: Any, **by_row: Any) -> Table:
    try:
        given = as_table(X)
        table = with_columns_of(pool.table, given)
        for chunk in table.chunks():
            pool.schema.encode(chunk)
    except ValueError as error:
        raise CampaignError(f"{error} No row was added.") from None
    refuse_other_order(given, **by_row)
    return table


def _checked_ids(stored: StoredPool, sample_ids: Any, n: int) -> Any:
    if sample_ids is not None:
        return check_ids(sample_ids, n)
    if not stored.is_numbered:
        raise CampaignError("This campaign's rows have ids, so give sample_ids too.")
    return None if stored.pool.sample_ids is None else stored.pool.n_rows + np.arange(n)


def _if_used(values: Any, before: Any, argument: str) -> Any:
    """Return the new rows' groups or costs, which they have if the old rows do."""
    if (values is None) != (before is None):
        raise CampaignError(
            f"This campaign's rows have {argument}, so give {argument} too."
            if values is None
            else f"This campaign was created without {argument}, so new rows can have none."
        )
    return values


def _changes(pool: Pool, new: Table, respelled: bool) -> list[str]:
    columns = pool.schema.columns
    misfits = Profile.learn(pool.table, columns, respelled).misfits(new)
    return misfits + drifted(columns, pool.table, new)


def rows_by_id(stored: StoredPool, rows: Ints) -> pd.DataFrame:
    """Return some rows of a campaign's pool, indexed by id."""
    data = stored.pool.table.data
    if isinstance(data, pd.DataFrame):
        frame = data.iloc[rows]
    else:
        frame = pd.DataFrame(
            data[rows].toarray() if sparse.issparse(data) else data[rows]
        )
    return frame.set_axis(stored.ids[rows])


def log_table(entries: list[tuple[Any, ...]]) -> pd.DataFrame:
    """Return a file's log as `Campaign.log` does."""
    log = pd.DataFrame(entries, columns=_LOG_COLUMNS, dtype=object)
    return log.assign(time=pd.to_datetime(log["time"]))
