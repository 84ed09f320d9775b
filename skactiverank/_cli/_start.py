"""The `init` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from typer import Option

from skactiverank._campaign._carry import Carried
from skactiverank._campaign._create import create_file
from skactiverank._cli import _options as shared
from skactiverank._cli._earlier import (
    columns_left_out,
    rows_left_behind,
    spellings,
    take_labels,
    warn_of_namesakes,
)
from skactiverank._cli._evaluating import (
    Evaluate,
    refuse_beside_evaluate,
    score_columns,
)
from skactiverank._cli._prices import Cost, MaxCost, read_prices
from skactiverank._cli._scorecard import (
    Decreasing,
    Increasing,
    UseScorecard,
    scorecard_for,
)
from skactiverank._cli._sheets import sheet_for
from skactiverank._cli._source import (
    Labels,
    check_filled,
    check_ids,
    feature_columns,
    read_labels,
    read_with_ids,
    refuse_outcomes_as_features,
)
from skactiverank._cli._terminal import say, working
from skactiverank._estimators import ActiveBipartiteRanker
from skactiverank._files import FileError, ReadOptions, counted, find_column
from skactiverank._sampling import MOST_LABELS_TO_RECUT
from skactiverank._storage import CampaignFile, refuse_existing

_BUDGET = 1000


def init(
    campaign: shared.CampaignPath,
    table: shared.TableFile,
    id_name: Annotated[
        str | None,
        Option(
            "--id",
            metavar="COL",
            help="The column of ids. Default: id, or else row numbers from 0.",
        ),
    ] = None,
    drop: shared.Drop = None,
    budget: Annotated[
        int | None,
        Option(
            min=1,
            help="The most labels to buy. Default: 1000, that of --from, or with "
            "--max-cost no limit.",
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, help="Makes the questions repeatable.")
    ] = None,
    rounds: Annotated[
        int | None, Option(min=1, help="The most batches you can wait for.")
    ] = None,
    label: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="A column of labels you already have; blank where you have none.",
        ),
    ] = None,
    positive: shared.Positive = None,
    negative: Annotated[
        str | None,
        Option(metavar="V", help="The other label, such as good. Default: 0."),
    ] = None,
    score: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="A score you already have; higher means more likely an event.",
        ),
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL", help="The column that says which rows are one customer's."
        ),
    ] = None,
    source: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="CAMPAIGN",
            help="An earlier campaign whose labels to keep.",
        ),
    ] = None,
    holdout: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Keep N labels of the budget to certify the order of the cells. With "
            "--goal find, draw N at random to count the events left.",
        ),
    ] = None,
    goal: Annotated[
        str,
        Option(
            metavar="rank|find",
            help="Spend the labels on the whole ranking, or on finding events.",
        ),
    ] = "rank",
    evaluate: Evaluate = None,
    cost: Cost = None,
    max_cost: MaxCost = None,
    scorecard: UseScorecard = None,
    increasing: Increasing = None,
    decreasing: Decreasing = None,
    epsilon: Annotated[float, Option(help="The regret to certify.")] = 0.05,
    delta: Annotated[
        float, Option(help="The chance that the certificate is wrong.")
    ] = 0.05,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.SheetName = None,
    dates: shared.Dates = None,
) -> None:
    """Start a campaign on a table of rows to rank.

    Example: skactiverank init loans.campaign loans.csv --id loan --budget 500
    """
    refuse_existing(campaign)
    if evaluate:
        refuse_beside_evaluate(
            {
                "--from": source,
                "--score": score,
                "--holdout": holdout,
                "--goal": goal != "rank",
                "--cost": cost,
                "--max-cost": max_cost,
                "--scorecard": scorecard,
                "--increasing": increasing,
                "--decreasing": decreasing,
            }
        )
    options = ReadOptions(separator, decimal, encoding, header, sheet, dates)
    with working("Reading the table"):
        earlier = None if source is None else CampaignFile.open_for_labels(source)
        before = None if earlier is None else earlier.stored.sheet
        if before is not None and before.id_column != "id":
            id_name = id_name or before.id_column
        if before is not None:
            group, cost = group or before.group_column, cost or before.cost_column
        conventions = None if before is None else before.conventions
        loaded, id_column = read_with_ids(
            table, options, id_name, drop, conventions, group
        )
    say(loaded.describe())
    frame = loaded.frame
    if id_column is not None:
        check_ids(loaded, id_column, table)
    inherited: dict[str, Any] = {}
    if earlier is not None:
        label, drop = columns_left_out(earlier, loaded, label, drop)
        inherited = earlier.read_stored().settings
    if max_cost is not None and cost is None:
        raise FileError("--max-cost needs --cost, the column of each label's price.")
    if max_cost is None and cost is not None:
        max_cost = inherited.get("max_cost")
    budget = (
        budget or inherited.get("budget") or (_BUDGET if max_cost is None else None)
    )
    cost_column = None if cost is None else find_column(frame, cost)
    label_column = None if label is None else find_column(frame, label)
    group_column = None if group is None else find_column(frame, group)
    groups = None if group_column is None else check_filled(loaded, group_column, table)
    features = feature_columns(frame, drop, id_column, label_column, group_column)
    judged = score_columns(loaded, evaluate, features) if evaluate else None
    if judged is None:
        refuse_outcomes_as_features(frame, features, table)
    ids = None if id_column is None else frame[id_column]
    carried = old_rows = None
    if earlier is not None:
        carried = Carried.match(
            earlier, frame[features], frame.index if ids is None else pd.Index(ids)
        )
        positive, negative = spellings(earlier, positive, negative)
    labels = read_labels(loaded, label_column, positive, negative)
    if earlier is not None and carried is not None:
        can_go_on = goal == "find" or (
            holdout is None and (budget or 0) <= MOST_LABELS_TO_RECUT
        )
        old_rows = rows_left_behind(earlier, carried, labels, frame[features], loaded)
        if ids is not None:
            warn_of_namesakes(earlier, carried, pd.Index(ids))
        labels, carried = take_labels(carried, labels, loaded, can_go_on)
    prices = (
        None if cost_column is None else read_prices(loaded, cost_column, labels.values)
    )
    if prices is not None and cost_column in features and np.isinf(prices).any():
        raise FileError(
            f"Column {cost_column!r} holds inf, so it cannot be scored on. Give it to "
            "--drop too. To score on the amount, keep that in a column of its own."
        )
    ranker = ActiveBipartiteRanker(
        partition="auto" if carried is None else "learned",
        budget=budget,
        holdout="auto" if holdout is None else holdout,
        n_rounds=rounds,
        epsilon=epsilon,
        delta=delta,
        prior_score=None if score is None else find_column(frame[features], score),
        classes=[labels.other, labels.event],
        pos_label=None if positive is None and labels.other == -1 else labels.event,
        random_state=seed,
        goal=goal,
        max_cost=max_cost,
        estimator=scorecard_for(
            frame[features],
            scorecard,
            increasing,
            decreasing,
            inherited.get("estimator"),
        ),
    )
    layout = sheet_for(
        frame,
        id_column or "id",
        features,
        label_column,
        loaded.conventions,
        group_column,
    )
    with working("Writing the campaign"):
        created = create_file(
            campaign,
            frame[features],
            labels.values,
            ids,
            ranker,
            groups,
            replace(layout, cost_column=cost_column),
            carried,
            costs=prices,
            earlier=old_rows,
            evaluate=judged,
        )

    _say_created(created, campaign, id_column, labels, judged)


def _say_created(
    created: CampaignFile,
    name: Path,
    id_column: str | None,
    labels: Labels,
    judged: list[str] | None,
) -> None:
    pool, sheet, stored = (
        created.stored.pool,
        created.stored.sheet,
        created.read_stored(),
    )
    assert sheet is not None
    ledger, budget = stored.ledger, stored.ledger.budget
    use = (
        f"to judge {', '.join(map(repr, judged))}"
        if judged
        else f"scored on {counted(pool.table.n_columns, 'column')}"
    )
    say(f"\nCreated {name}: {pool.n_rows:,} rows, {use}.")
    say(f"Ids: column {id_column!r}." if id_column else "Ids: row numbers from 0.")
    if pool.groups is not None:
        say(
            f"Groups: {pd.unique(pool.groups).size:,}, in column {sheet.group_column!r}."
        )
    if stored.settings["estimator"] is not None:
        say(f"Scorer: {stored.settings['estimator']!r}.")
    limit = "no limit on labels" if budget.labels is None else f"{budget.labels:,}"
    if ledger.n_charged:
        link = "of which" if budget.labels else "and"
        limit += f", {link} {ledger.n_charged:,} are spent already"
    say(
        f"Labels: {labels.event} for the event, {labels.other} otherwise. Budget: {limit}."
    )
    if ledger.prices is not None:
        cap = "" if budget.max_cost is None else f" Cap: {budget.max_cost:,.2f}."
        n_barred = ledger.n_unlabelled - int(ledger.askable.sum())
        barred = f" Rows that may never be asked: {n_barred:,}." if n_barred else ""
        say(f"Prices: column {sheet.cost_column!r}.{cap}{barred}")
    n_owned = pool.n_rows - ledger.n_unlabelled
    if n_owned or sheet.label_column is not None:
        say(f"Already labelled: {n_owned:,} rows, which are free.")
    if not ledger.n_unlabelled:
        step = f"status {name}" if judged else f"rank {name} --out ranking.csv"
        say(f"Nothing is left to ask. Next: skactiverank {step}")
    elif ledger.stop_reason == "budget":
        say(f"The budget is spent. Next: skactiverank status {name}, or extend it.")
    else:
        say(f"Next: skactiverank ask {name} --out batch.xlsx")
