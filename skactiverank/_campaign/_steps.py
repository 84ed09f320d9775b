"""The steps that change a campaign: telling answers, and extending its budget."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._campaign._retire import recall
from skactiverank._campaign._storage._draft import Draft
from skactiverank._campaign._storage._format import Work
from skactiverank._study._ledger import NO_LABEL, PENDING, SKIPPED, Ledger
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import LabelError, plain
from skactiverank.oracles._store import to_json

CHANGE_HINT = "To correct it, pass allow_changes=True."
UNASKED_HINT = "To take labels for such rows too, pass unasked=True."
NOTE_MARK = "note: "
_LONGEST_NAME = 60
_OWNED_HINT = (
    "A label that the campaign began with cannot change: start a new campaign."
)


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
    parts = fact, labeller and f"by {labeller}", note and NOTE_MARK + note
    return "; ".join(filter(None, parts))


def tell(
    draft: Draft,
    answers: Mapping[Any, Any],
    allow_changes: bool,
    unasked: bool,
    labeller: str | None = None,
    note: str = "",
) -> int:
    """Take answers by id, and return how many were new or changed."""
    keys = [key for key in answers if not draft.stored.diary.is_erased(key)]
    recall(draft, keys)
    study, ledger = draft.study, draft.study.ledger
    rows = rows_of(keys, draft.stored.ids)
    tickets, held = pd.Index(ledger.row).get_indexer(rows), ledger.by_row()
    if not unasked and (tickets < 0).any():
        key = keys[int(tickets.argmin())]
        raise AnswerError(f"Id {key!r} was never asked for. {UNASKED_HINT}", key)
    # A withdrawn question has given its budget back, so a late answer comes as if unasked.
    asked = np.append(ledger.standing, False)[tickets]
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
        key, value = to_json(keys[i]), to_json(answers[keys[i]])
        draft.entries.append((action, key, value, signed(labeller, note, fact)))
        if labeller is not None:
            is_undone = not asked[i] and label == SKIPPED
            number = int(draft.stored.whole.numbers[row])
            draft.work.append(
                Work("undo" if is_undone else "answer", number, labeller, label, note)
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
            "Taking back a skip would exceed the budget, which has gone to other rows. "
            f"Extend it by {-ledger.labels_left} first."
        )
    if ledger.is_overspent:
        raise CampaignError(
            "Taking back a skip would pass max_cost, which has gone to other rows. "
            f"Extend it by {-ledger.money_left:,.2f} first."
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
    if study.ledger.n_rounds == rounds:
        draft.warnings.append(
            f"The limit of {rounds:,} on rounds is reached, so no more rows can be asked "
            "for. To go on, add a round."
        )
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
    # Skipping running loans would bias the rates, and lend their money again.
    if code == SKIPPED and value is not None and draft.study.sampler.goal == "cutoff":
        raise AnswerError(
            f"Id {key!r} has no outcome. If its loan has not matured, leave it out, as "
            "with .dropna(). If it was never granted, tell None, which skips it for good "
            "and frees its price.",
            key,
        )
    if code != SKIPPED and plain(value) not in draft.told_spellings:
        draft.told_spellings.append(plain(value))
    return code
