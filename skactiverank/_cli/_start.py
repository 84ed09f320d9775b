"""The `init` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from typer import BadParameter, Option

from skactiverank._atomic import made_from
from skactiverank._campaign._carry import Carried
from skactiverank._campaign._create import create_file
from skactiverank._cli import _options as shared
from skactiverank._cli._earlier import (
    by_row,
    can_go_on,
    columns_left_out,
    rows_left_behind,
    settings_from,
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
from skactiverank._files._names import matches
from skactiverank._storage import CampaignFile, refuse_existing

_BUDGET = 1000


def _holdout(text: str) -> int | str:
    if text != "auto" and not text.isdecimal():
        raise BadParameter(f"{text!r} is neither a number of labels nor auto.")
    return text if text == "auto" else int(text)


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
            help="An earlier campaign whose labels and settings to keep.",
        ),
    ] = None,
    holdout: Annotated[
        str | None,
        Option(
            parser=_holdout,
            metavar="N|auto",
            help="Keep N labels of the budget to certify the order of the cells. With "
            "--goal find, draw N at random to count the events left.",
        ),
    ] = None,
    goal: Annotated[
        str | None,
        Option(
            metavar="rank|certify|find",
            help="Spend the labels on the whole ranking, on a proof of its order, or on "
            "finding events. Default: rank.",
        ),
    ] = None,
    evaluate: Evaluate = None,
    cost: Cost = None,
    max_cost: MaxCost = None,
    scorecard: UseScorecard = None,
    increasing: Increasing = None,
    decreasing: Decreasing = None,
    epsilon: Annotated[
        float | None,
        Option(help="The regret that --goal certify proves. Default: 0.05."),
    ] = None,
    delta: Annotated[
        float | None,
        Option(help="The chance that the certificate is wrong. Default: 0.05."),
    ] = None,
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
                "--goal": goal not in (None, "rank"),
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
        unscored = [] if before is None else matches(list(before.extra), "id")
        loaded, id_column = read_with_ids(
            table, options, id_name, [*(drop or ()), *unscored], conventions, group
        )
    say(loaded.describe())
    frame = loaded.frame
    if id_column is not None:
        check_ids(loaded, id_column, table)
    if earlier is not None:
        label, drop = columns_left_out(earlier, loaded, label, drop, id_column, group)
    cost_column = None if cost is None else find_column(frame, cost)
    label_column = None if label is None else find_column(frame, label)
    group_column = None if group is None else find_column(frame, group)
    groups = None if group_column is None else check_filled(loaded, group_column, table)
    features = feature_columns(frame, drop, id_column, label_column, group_column)
    judged = score_columns(loaded, evaluate, features) if evaluate else None
    if judged is None:
        refuse_outcomes_as_features(frame, features, table)
    ids = None if id_column is None else frame[id_column]
    options_given = {
        "budget": budget,
        "holdout": holdout,
        "n_rounds": rounds,
        "epsilon": epsilon,
        "delta": delta,
        "prior_score": score and find_column(frame[features], score),
        "random_state": seed,
        "goal": goal,
        "max_cost": max_cost,
    }
    given: dict[str, Any] = {k: v for k, v in options_given.items() if v is not None}
    settings: dict[str, Any] = {"budget": _BUDGET if max_cost is None else None} | given
    carried = old_rows = prices = None
    if earlier is not None:
        carried = Carried.match(
            earlier, frame[features], frame.index if ids is None else pd.Index(ids)
        )
        positive, negative = spellings(earlier, positive, negative)
        settings = settings_from(earlier, given, frame[features])
    labels = read_labels(loaded, label_column, positive, negative)
    if earlier is not None and carried is not None:
        if groups is None:
            groups = by_row(carried, earlier.stored.pool.groups, "group")
        if cost is None:
            prices = by_row(carried, earlier.stored.prices, "cost")
        old_rows = rows_left_behind(earlier, carried, labels, frame[features], loaded)
        if ids is not None:
            warn_of_namesakes(earlier, carried, pd.Index(ids))
        goes_on = can_go_on(settings, given, carried)
        labels, carried = take_labels(carried, labels, loaded, goes_on)
    if cost_column is not None:
        prices = read_prices(loaded, cost_column, labels.values)
    if max_cost is not None and prices is None:
        raise FileError("--max-cost needs --cost, the column of each label's price.")
    if prices is not None and cost_column in features and np.isinf(prices).any():
        raise FileError(
            f"Column {cost_column!r} holds inf, so it cannot be scored on. Give it to "
            "--drop too. To score on the amount, keep that in a column of its own."
        )
    settings |= {
        "classes": [labels.other, labels.event],
        "pos_label": None if positive is None and labels.other == -1 else labels.event,
        "estimator": scorecard_for(
            frame[features],
            scorecard,
            increasing,
            decreasing,
            settings.get("estimator"),
        ),
    }
    needs_scorer = (carried, old_rows, groups, settings["estimator"], score)
    if holdout not in (None, "auto") or any(part is not None for part in needs_scorer):
        if settings.get("partition", "auto") not in ("auto", "learned"):
            say(
                "The cells are now learned: fixed ones cannot use these rows or options."
            )
        settings["partition"] = "learned"
    if carried is not None and settings["n_rounds"] is not None:
        # As with `extend`, more to spend comes with a round to spend it in.
        more = rounds or int(bool(budget or max_cost))
        total = carried.ledger.n_rounds + more
        settings["n_rounds"] = total if rounds else max(total, settings["n_rounds"])
    ranker = ActiveBipartiteRanker(**settings)
    layout = sheet_for(
        frame,
        id_column or "id",
        features,
        label_column,
        loaded.conventions,
        group_column,
    )
    if id_column is None and "id" in frame:
        # Kept, so that `append` and `--from` do not take a dropped column for the ids.
        layout = replace(layout, extra=layout.extra.assign(id=frame["id"]))
    with working("Writing the campaign"), made_from(table, source):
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
        where = f", in column {sheet.group_column!r}" if sheet.group_column else ""
        say(f"Groups: {pd.unique(pool.groups).size:,}{where}.")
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
        where = f"column {sheet.cost_column!r}" if sheet.cost_column else "as before"
        say(f"Prices: {where}.{cap}{barred}")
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
