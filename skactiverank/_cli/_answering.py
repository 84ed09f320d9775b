"""The commands that buy labels: `ask`, `tell`, `label` and `extend`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from typer import Argument, Option

from skactiverank._campaign import Campaign
from skactiverank._campaign._steps import CHANGE_HINT, UNASKED_HINT, AnswerError
from skactiverank._cli import _options as shared
from skactiverank._cli._sheets import (
    answers_in,
    check_output,
    holds_only_questions,
    id_column,
    is_told,
    label_values,
    question_table,
)
from skactiverank._cli._source import LABEL
from skactiverank._cli._terminal import one_line, say, working
from skactiverank._files import FileError, ReadOptions, parse_answer, write_table
from skactiverank._storage import CampaignFile

_LONGEST_SHOWN = 500


def ask(
    campaign: shared.CampaignPath,
    out: Annotated[
        Path, Option(help="The file to write: .xlsx, .csv, .tsv or .parquet.")
    ],
    n: Annotated[
        int | None, Option("-n", min=1, help="The most rows. By default, a good batch.")
    ] = None,
    pending: Annotated[
        bool, Option("--pending", help="List the open rows again, not new ones.")
    ] = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Write the next rows to label, with an empty label column.

    Example: skactiverank ask loans.campaign -n 50 --out batch.xlsx
    """
    opened = Campaign(stored := CampaignFile.open(campaign))
    event, other = label_values(stored)
    if not overwrite and out.is_file() and is_told(stored, out):
        overwrite = holds_only_questions(stored, out)
        if not overwrite:
            raise FileError(
                f"The answers in {out} are saved, but it holds more than those, such as "
                "notes or changed cells. Choose another name; --overwrite loses them."
            )
    check_output(out, overwrite)
    with working("Choosing rows"):
        rows = opened.pending()[:n] if pending else opened.ask(n)
    if rows.attrs.get("note"):
        say(rows.attrs["note"])
    if rows.index.empty:
        say(
            "No row is waiting for an answer."
            if pending
            else "There are no new rows to label."
        )
        if not pending and (n_open := len(opened.pending())):
            say(f"{n_open:,} are open: list them again with --pending.")
        elif not pending and opened.status().stop_reason == "budget":
            say(f"To go on: skactiverank extend {campaign} N")
        return
    try:
        table = question_table(stored, rows)
        write_table(table, out, text_columns=[id_column(stored)], overwrite=overwrite)
    except (FileError, OSError) as error:
        raise FileError(
            f"{error} The rows stay open: list them again with --pending."
        ) from error
    say(f"Wrote {len(rows):,} rows to {out}.")
    say(f"In the {LABEL} column, put {event} for an event, {other} otherwise, or skip.")
    say(f"Next: skactiverank tell {campaign} {out}")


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
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.SheetName = None,
) -> None:
    """Save the answers in a filled-in file. Blank rows stay open.

    Example: skactiverank tell loans.campaign batch.xlsx
    """
    opened = Campaign(stored := CampaignFile.open(campaign))
    answers = answers_in(
        stored, file, ReadOptions(separator, decimal, encoding, header, sheet)
    )
    before = opened.labels().to_dict() if allow_changes else {}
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
        f"Saved {n_new:,} answers. Already known: {len(answers.labels) - n_new:,}. "
        f"Blank: {answers.n_blank:,}. Still open: {n_open:,}."
    )
    if n_changed := sum(before.get(key, y) != y for key, y in answers.labels.items()):
        say(f"{n_changed:,} of them replaced an earlier label.")
    say(f"Next: skactiverank status {campaign}, or ask for more rows.")


def label(campaign: shared.CampaignPath) -> None:
    """Answer row by row in the terminal. Each answer is saved at once.

    Example: skactiverank label loans.campaign
    """
    opened = Campaign(stored := CampaignFile.open(campaign))
    event, other = label_values(stored)
    n_saved, finished = 0, False
    while not finished:
        if (rows := opened.pending()).index.empty:
            with working("Choosing rows"):
                rows = opened.ask()
        if rows.index.empty:
            say(rows.attrs["note"])
            break
        table = question_table(stored, rows).drop(columns=LABEL)
        for number, (key, row) in enumerate(
            zip(rows.index, table.to_dict("records"), strict=True), 1
        ):
            say(f"\nRow {number} of {len(rows)} in this batch\n{_card(row)}")
            try:
                answer = _prompt(event, other)
            except (EOFError, KeyboardInterrupt):
                finished = True
                break
            n_saved += opened.tell({key: answer})
    say(f"\nSaved {n_saved:,} answers. Next: skactiverank status {campaign}")


def extend(
    campaign: shared.CampaignPath,
    labels: Annotated[
        int, Argument(min=0, metavar="N", help="How many more labels to allow.")
    ],
    rounds: Annotated[
        int, Option(min=0, help="How many more batches, if they are limited.")
    ] = 1,
) -> None:
    """Add to a campaign's budget.

    Example: skactiverank extend loans.campaign 200
    """
    Campaign.open(campaign).extend(labels, n_rounds=rounds)
    say(f"Added {labels:,} labels to the budget.")


def _card(row: dict[str, Any]) -> str:
    width = min(max(len(one_line(name)) for name in row), 30)
    texts = {
        name: "" if pd.isna(v) is True else one_line(v)[:_LONGEST_SHOWN]
        for name, v in row.items()
    }
    return "\n".join(
        f"  {one_line(name):<{width}}  {text}" for name, text in texts.items()
    )


def _prompt(event: Any, other: Any) -> Any:
    """Return a label, or None for a skip. Raise EOFError when the user is done."""
    while True:
        say(f"Label ({event} = event, {other}, skip or quit): ", end="")
        line = sys.stdin.readline()
        word = line.strip()
        is_label = word.casefold() in (str(event).casefold(), str(other).casefold())
        if not line or (word.casefold() in ("q", "quit") and not is_label):
            raise EOFError
        try:
            if word:
                return parse_answer(word, event, other)
        except FileError as error:
            say(error)
