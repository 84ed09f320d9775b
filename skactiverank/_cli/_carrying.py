"""What `init --from` takes from an earlier campaign, and says of it."""

from typing import Any

import pandas as pd

from skactiverank._campaign import AnswerError, CampaignView, Plan, label_word
from skactiverank._cli._terminal import say
from skactiverank._study._ledger import NO_LABEL
from skactiverank._tables._files._errors import FileError
from skactiverank._tables._files._options import matches
from skactiverank._tables._files._read import LoadedTable
from skactiverank.exceptions import CampaignError

# If more columns differ, the ids were simply given to other rows.
_FEW_DIFFERING = 3
_FLAGS = {
    "sample_ids": "id",
    "groups": "group",
    "costs": "cost",
    "values": "value",
    "time": "time",
    "prior_score": "score",
}


def columns_left_out(
    earlier: CampaignView,
    table: LoadedTable,
    label: str | None,
    drop: list[str] | None,
    *roles: str | None,
) -> tuple[str | None, list[str]]:
    """Return `--label` and `--drop`, so that no outcome that was kept out now gets in."""
    sheet, names, drop = earlier.stored.sheet, list(table.frame), list(drop or ())
    source = earlier.campaign.path.name
    if sheet is None:
        return label, drop

    def present(*wanted: str | None) -> list[str]:
        return [
            found for name in filter(None, wanted) for found in matches(names, name)
        ]

    label = label or next(iter(present(sheet.label_column)), None)
    given = present(label, *drop, *roles)
    dropped = [
        name
        for name in dict.fromkeys(
            present(*sheet.extra, sheet.label_column, sheet.id_column)
        )
        if name not in given
    ]
    if dropped:
        say(f"Not scored on, as in {source}: {', '.join(map(repr, dropped))}.")
    unknown = [
        n for n in names if n not in (*given, *dropped, *present(*sheet.columns))
    ]
    had_labels = (
        sheet.label_column is None and (earlier.stored.whole.owned != NO_LABEL).any()
    )
    if (
        had_labels
        and unknown
        and label is None
        and not set(present(*drop)) - set(present(*sheet.columns))
    ):
        raise FileError(
            f"{source} took its first labels from a column that may be among "
            f"{', '.join(map(repr, unknown[:10]))}. Name it with --label or --drop."
        )
    return label, [*drop, *dropped]


def spellings(
    earlier: CampaignView, positive: str | None, negative: str | None
) -> tuple[str, str]:
    """Return the earlier campaign's two labels, the event first unless told otherwise."""
    pair = [label_word(value) for value in earlier.label_values()]
    for order in (pair, pair[::-1]):
        given = zip((positive, negative), order, strict=True)
        if all(
            word is None or word.strip().casefold() == own.casefold()
            for word, own in given
        ):
            return order[0], order[1]
    raise FileError(
        f"The labels in {earlier.campaign.path.name} are {pair[0]} and {pair[1]}. Give "
        "one of them as --positive, or leave --positive and --negative out."
    )


def carry_into(
    plan: Plan, earlier: CampaignView, settings: dict[str, Any], table: LoadedTable
) -> Plan:
    """Return the plan with the earlier labels and settings, and say what they are."""
    try:
        carry = earlier.carry_over(plan, settings)
    except AnswerError as error:
        ids = (
            table.frame.index if plan.sample_ids is None else pd.Index(plan.sample_ids)
        )
        line = table.lines[ids.get_loc(error.row_id)]
        raise FileError(str(error), line, table.path) from None
    except CampaignError as error:
        raise FileError(_with_flags(str(error)), path=table.path) from None
    plan, match, name = carry.plan, carry.match, earlier.campaign.path.name
    n_labels = (match.labels != NO_LABEL).sum()
    say(
        f"{match.n_matched:,} of {match.labels.size:,} rows match {name} in id and "
        f"values, and bring {n_labels:,} labels."
    )
    if 0 < len(match.differing) <= _FEW_DIFFERING:
        say(
            f"Rows of one id differ in {', '.join(map(repr, match.differing))}. "
            "To match without a column, give it to --drop."
        )
    if plan.carried is not None:
        say(
            "The pool is the same, so they keep their chances and the estimate goes on."
            + " No new certificate is begun." * plan.carried.was_certifying
        )
    elif n_labels:
        say(
            "They count as owned: they train the scorer, and the estimate starts afresh."
        )
    if plan.earlier is not None:
        say(
            f"{len(plan.earlier[1]):,} labelled rows of {name} are not in this table. They "
            "train the scorer, and count in no rank or estimate."
        )
    for loss in carry.losses:
        say(_with_flags(loss))
    if carry.namesakes:
        say(f"Warning: {carry.namesakes} Use labels, then tell --unasked.", error=True)
    return plan


def _with_flags(message: str) -> str:
    for argument, flag in _FLAGS.items():
        message = message.replace(f"`{argument}`", f"--{flag}")
    return message
