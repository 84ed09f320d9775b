"""The steps that change a campaign, in the user's ids and labels, each with its log."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skactiverank._arrays import Ints
from skactiverank._storage import Draft
from skactiverank._study import PENDING, SKIPPED
from skactiverank.exceptions import CampaignError, RankingWarning
from skactiverank.oracles._classes import LabelError, plain
from skactiverank.oracles._store import to_json

CHANGE_HINT = "To correct it, pass allow_changes=True."


class AnswerError(CampaignError):
    """One answer does not fit the campaign, so none of them was saved."""

    def __init__(self, message: str, row_id: Any = None) -> None:
        super().__init__(message)
        self.row_id = row_id


def ask(draft: Draft, ids: pd.Index, n: int | None) -> Ints:
    """Reserve up to n new rows, and return them."""
    tickets, ledger = draft.study.ask(n), draft.study.ledger
    rows, note = ledger.row[tickets], f"round {ledger.n_rounds}"
    draft.entries += [("ask", to_json(key), None, note) for key in ids[rows]]
    return rows


def tell(
    draft: Draft, ids: pd.Index, answers: Mapping[Any, Any], allow_changes: bool
) -> int:
    """Take answers by id, and return how many were new or changed."""
    keys, study = list(answers), draft.study
    tickets = _tickets(keys, ids, study.ledger.row)
    if allow_changes:
        # A typo that was taken for a class goes, once no answer rests on it.
        others = np.delete(study.ledger.label, tickets)
        draft.respell(
            [v for v in draft.told_spellings if study.classes.code(v) in others]
        )
    labels = np.array([_code(draft, key, answers[key]) for key in keys], dtype=np.int64)
    before = study.ledger.label[tickets]
    differs = before != labels
    changed = differs & (before != PENDING)

    def shown(code: int) -> str:
        return "skip" if code == SKIPPED else repr(plain(study.classes.by_code[code]))

    if changed.any() and not allow_changes:
        i = int(changed.argmax())
        raise AnswerError(
            f"Id {keys[i]!r} was already answered {shown(before[i])}, and is now "
            f"{shown(labels[i])}. {CHANGE_HINT}",
            keys[i],
        )
    if differs.any():
        study.tell(tickets, labels)
    if study.ledger.labels_left < 0:
        raise CampaignError(
            "Labelling these skipped rows would exceed the budget. Extend it by "
            f"{-study.ledger.labels_left} first."
        )
    for i in np.flatnonzero(differs).tolist():
        action = "change" if changed[i] else "skip" if labels[i] == SKIPPED else "tell"
        note = f"was {shown(before[i])}" if changed[i] else ""
        draft.entries.append(
            (action, to_json(keys[i]), to_json(answers[keys[i]]), note)
        )
    return int(differs.sum())


def extend(draft: Draft, n_labels: int, n_rounds: int) -> None:
    """Allow more labels, and more rounds if those are limited."""
    study, budget = draft.study, draft.study.ledger.budget
    if budget.labels is None:
        raise CampaignError("This campaign has no budget, so there is none to extend.")
    rounds = None if budget.rounds is None else budget.rounds + n_rounds
    study.extend(replace(budget, labels=budget.labels + n_labels, rounds=rounds))
    n_left = study.sampler.n_available(study.ledger)
    if study.sampler.phase == "certify" and n_left < study.ledger.labels_left:
        warnings.warn(
            f"The cells are frozen and only {n_left:,} rows are left to draw from, "
            "so the rest of the budget cannot be spent. To go further, start a "
            "new campaign with these labels as owned labels.",
            RankingWarning,
            stacklevel=3,
        )
    draft.entries.append(("extend", None, None, f"budget {budget.labels + n_labels}"))


def _tickets(keys: list[Any], ids: pd.Index, asked: Ints) -> Ints:
    ticket_of = {key: ticket for ticket, key in enumerate(ids[asked].tolist())}
    for key in keys:
        if key not in ticket_of:
            problem = "was never asked for" if key in ids else "is not in the pool"
            raise AnswerError(
                f"Id {key!r} {problem}. Answer only rows that were handed out.", key
            )
    return np.array([ticket_of[key] for key in keys], dtype=np.int64)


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
