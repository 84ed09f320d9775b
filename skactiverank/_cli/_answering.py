"""The commands that buy labels: `ask`, `tell`, `label` and `extend`."""

import secrets
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from typer import Argument, BadParameter, Option

from skactiverank._base._arrays import Ints
from skactiverank._campaign import (
    CHANGE_HINT,
    UNASKED_HINT,
    AnswerError,
    Campaign,
    CampaignView,
    Screen,
    SheetLoans,
    Team,
    check_labeller,
    offer_round,
)
from skactiverank._cli import _inputs as shared
from skactiverank._cli._inputs import LABEL
from skactiverank._cli._reasons import why_asked
from skactiverank._cli._sheets import (
    OldSheet,
    answers_in,
    check_output,
    old_sheet,
    question_table,
    save_table,
)
from skactiverank._cli._terminal import one_line, say, working
from skactiverank._study._ledger import PENDING, SKIPPED
from skactiverank._tables._files._answers import parse_answer
from skactiverank._tables._files._errors import FileError, counted
from skactiverank._tables._files._options import DETECT, ReadOptions
from skactiverank.exceptions import CampaignError

_LONGEST_SHOWN = 500


def ask(
    campaign: shared.CampaignPath,
    out: shared.TableOut,
    n: Annotated[
        int | None, Option("-n", min=1, help="The most rows. By default, a good batch.")
    ] = None,
    pending: Annotated[
        bool, Option("--pending", help="List the open rows again, not new ones.")
    ] = False,
    reasons: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Say how each row was picked, with the N columns that raise its risk "
            "most. That can sway the answer.",
        ),
    ] = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write the next rows to label, with an empty label column.

    Onto a sheet that is still unanswered, it gives the same rows again.

    Example: skactiverank ask loans.campaign -n 50 --out batch.xlsx
    """
    view, loans = (
        CampaignView(opened := Campaign.open(campaign)),
        SheetLoans(opened, out),
    )
    event, other = view.label_values()
    if reasons is not None and view.settings().goal == "evaluate":
        raise FileError(
            "A campaign that judges scores has no reasons. Leave out --reasons."
        )
    old = OldSheet(np.zeros(0, dtype=np.int64), may_go=overwrite)
    if out.is_file():
        old = old_sheet(view, out, loans.out(), overwrite)
    if old.is_unanswered and not (pending or overwrite):
        loans.written(old.open_rows)
        say(
            f"{out} holds {counted(old.open_rows.size, 'open row')} already, so it stays."
        )
        say(f"Next: skactiverank tell {campaign} {out}")
        return
    check_output(out, old.may_go)
    with working("Choosing rows"):
        rows = loans.again(n) if pending else _rows_to_ask(loans, old, n)
    if not rows.size:
        _say_why_none(view, campaign, pending)
        return
    try:
        added = None if reasons is None else why_asked(view, rows, reasons)
        table = question_table(view, positions := view.stored.positions(rows))
        for name, texts in () if added is None else added.items():
            table = table.rename(columns={name: f"{name} (source)"})
            table.insert(table.shape[1] - 1, name, texts)
        save_table(table, out, old.may_go, campaign)
    except (FileError, OSError) as error:
        raise FileError(
            f"{error} The rows stay open: ask again, or list them with --pending."
        ) from error
    loans.written(rows)
    prices = view.stored.whole.prices
    cost = (
        ""
        if prices is None
        else f" Their labels cost {prices[positions].sum():,.2f} in all."
    )
    say(
        f"Wrote {counted(rows.size, 'row')} to {out}.{cost} In the {LABEL} column, put "
        f"{event} for an event, {other} otherwise, or skip."
    )
    say(f"Next: skactiverank tell {campaign} {out}")


def _rows_to_ask(loans: SheetLoans, old: OldSheet, n: int | None) -> Ints:
    """Return a sheet's open rows and, in place of those that are done, new ones."""
    n_open = old.open_rows.size
    if old.is_unanswered or n_open >= (n or 1):
        return old.open_rows
    rows, note = loans.new(n and n - n_open)
    if note:
        say(note)
    return np.append(old.open_rows, rows)


def _say_why_none(view: CampaignView, name: Path, pending: bool) -> None:
    n_open = len(view.campaign.pending())
    if pending:
        with_others = f"The {n_open:,} open rows are all with labellers."
        say(with_others if n_open else "No row is waiting for an answer.")
    elif n_open:
        say(
            f"There are no new rows to label. {n_open:,} are open: list them again with "
            "--pending."
        )
    elif view.study()[0].advanced().stop_reason == "budget":
        budget = view.ledger().budget
        more = " N" * bool(budget.labels) + " --max-cost X" * bool(budget.max_cost)
        say(
            f"There are no new rows to label. To go on: skactiverank extend {name}{more}"
        )
    else:
        say("There are no new rows to label.")


@partial(shared.reads_table, has_dates=False)
def tell(
    campaign: shared.CampaignPath,
    file: Annotated[
        Path, Argument(metavar="FILE", help="The file that you filled in.")
    ],
    allow_changes: Annotated[
        bool,
        Option("--allow-changes", help="Let answers replace earlier, different ones."),
    ] = False,
    unasked: Annotated[
        bool, Option("--unasked", help="Also take labels for rows that were not asked.")
    ] = False,
    options: ReadOptions = DETECT,
) -> None:
    """Save the answers in a filled-in file. Blank rows stay open.

    Example: skactiverank tell loans.campaign batch.xlsx
    """
    opened = Campaign.open(campaign)
    answers = answers_in(CampaignView(opened), file, options)
    before = opened.labels().to_dict() if allow_changes else {}
    n_unasked = len(CampaignView(opened).ledger().unasked)
    try:
        n_new = opened.tell(
            answers.labels, allow_changes=allow_changes, unasked=unasked
        )
    except AnswerError as error:
        reason = str(error).replace(CHANGE_HINT, "To correct it, add --allow-changes.")
        reason = reason.replace(UNASKED_HINT, "To take such labels too, add --unasked.")
        line = answers.lines[error.row_id]
        raise FileError(f"{file}, line {line}: {reason} Nothing was saved.") from None
    n_open = len(opened.pending())
    say(
        f"Saved {counted(n_new, 'answer')}. "
        f"Already known: {len(answers.labels) - n_new:,}. "
        f"Blank: {answers.n_blank:,}. Still open: {n_open:,}."
    )
    if n_changed := sum(before.get(key, y) != y for key, y in answers.labels.items()):
        say(f"{n_changed:,} of them replaced an earlier label.")
    n_late = len(CampaignView(opened).ledger().unasked) - n_unasked
    if n_late > 0 and not unasked:
        say(f"{n_late:,} came after their rows had retired, so they count as unasked.")
    say(f"Next: skactiverank status {campaign}, or ask for more rows.")


def label(
    campaign: shared.CampaignPath,
    labeller: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Your name, for the log. Rows out in spreadsheets then stay there.",
        ),
    ] = None,
) -> None:
    """Answer row by row in the terminal. Each answer is saved at once.

    Example: skactiverank label loans.campaign --labeller ann
    """
    opened = Campaign.open(campaign)
    name = None if labeller is None else check_labeller(labeller)
    team, screen, n_saved = Team(opened), Screen(name, secrets.token_hex(4)), 0
    view, (other, event) = team.view, team.spellings
    hidden = [view.stored.pool.table.name(j) for j in view.hidden_columns()]
    with team.step(write=False) as step:
        if step.instructions:
            say(step.instructions)
    try:
        with suppress(EOFError, KeyboardInterrupt):
            while (row := _next_row(team, screen)) is not None:
                table = question_table(view, place := view.stored.positions([row]))
                cells = table.to_dict("records")[0] | view.stored.whole.written_in(
                    place[0]
                )
                shown = {n: v for n, v in cells.items() if n not in (LABEL, *hidden)}
                say(f"\nRow {n_saved + 1}\n{_card(shown)}")
                n_saved += _save(team, screen, row, _prompt(event, other))
    finally:
        with team.step() as step:
            step.leave(screen)
    say(f"\nSaved {counted(n_saved, 'answer')}. Next: skactiverank status {campaign}")


def _next_row(team: Team, screen: Screen) -> int | None:
    """Hold a row, choosing more if need be, or say why there is none."""
    with team.step() as step:
        case, is_due = step.take(screen), step.is_round_due()
    if case is not None:
        return case.row
    note = "The open rows are with other labellers, or out in spreadsheets."
    if is_due:
        with working("Choosing rows"):
            n_rows, note = offer_round(team.campaign)
        if n_rows:
            return _next_row(team, screen)
    with team.step() as step:
        case = step.take(screen, even_if_put_off=True)
    say(note if case is None else "\nOnly rows that you put off are left.")
    return None if case is None else case.row


def _save(team: Team, screen: Screen, row: int, label: int) -> bool:
    """Save an answer or put its row off, and say whether it was an answer that counts."""
    try:
        with team.step() as step:
            if label == PENDING:
                step.put_off(screen, row)
                return False
            remark = step.answer(screen, row, label)
    except CampaignError as error:
        remark = f"Not saved. {error}"
    if remark is not None:
        say(remark)
    return remark is None


def _card(row: dict[str, Any]) -> str:
    width = min(max(len(one_line(name)) for name in row), 30)
    texts = {
        name: "" if pd.isna(v) is True else one_line(v)[:_LONGEST_SHOWN]
        for name, v in row.items()
    }
    return "\n".join(
        f"  {one_line(name):<{width}}  {text}" for name, text in texts.items()
    )


def _prompt(event: Any, other: Any) -> int:
    """Return a label's code, or `PENDING` for later. Raise EOFError at the end."""
    while True:
        say(f"Label ({event} = event, {other}, skip, later or quit): ", end="")
        line = sys.stdin.readline()
        word = line.strip()
        is_label = word.casefold() in (str(event).casefold(), str(other).casefold())
        command = "" if is_label else word.casefold()
        if not line or command in ("q", "quit"):
            raise EOFError
        if command in ("l", "later"):
            return PENDING
        try:
            if word:
                answer = parse_answer(word, event, other)
                return SKIPPED if answer is None else int(answer == event)
        except FileError as error:
            say(error)


def extend(
    campaign: shared.CampaignPath,
    labels: Annotated[
        int | None,
        Argument(min=0, metavar="[N]", help="How many more labels to allow."),
    ] = None,
    rounds: Annotated[
        int, Option(min=0, help="How many more batches, if they are limited.")
    ] = 1,
    max_cost: Annotated[
        float | None,
        Option(metavar="X", help="How much more money, if the campaign has a cap."),
    ] = None,
) -> None:
    """Add to a campaign's budget.

    Example: skactiverank extend loans.campaign 200
    """
    if labels is None and max_cost is None:
        raise BadParameter("Give N, the labels to add, or --max-cost.")
    opened = Campaign.open(campaign)
    opened.extend(labels or 0, n_rounds=rounds, max_cost=max_cost)
    if labels is not None:
        say(f"Added {counted(labels, 'label')} to the budget.")
    if max_cost is not None:
        cap = CampaignView(opened).ledger().budget.max_cost
        say(f"Added {max_cost:,.2f} to the cap, which is now {cap:,.2f}.")
