"""The `init` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from typer import BadParameter, Option

from skactiverank._base._safe_writes import made_from
from skactiverank._campaign import (
    CampaignView,
    Plan,
    Sheet,
    create_campaign,
    free_id_name,
    open_for_labels,
    refuse_existing,
)
from skactiverank._cli import _inputs as shared
from skactiverank._cli._carrying import carry_into, columns_left_out, spellings
from skactiverank._cli._inputs import (
    RANKING_COLUMNS,
    feature_columns,
    groups_in,
    ids_in,
    is_label_name,
    labels_in,
    prices_in,
    read_with_ids,
    times_in,
    values_in,
)
from skactiverank._cli._terminal import say, working
from skactiverank._models._scorecard._estimator import Scorecard
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._tables._files._errors import FileError, counted
from skactiverank._tables._files._options import (
    DETECT,
    ReadOptions,
    find_column,
    matches,
)
from skactiverank._tables._files._read import LoadedTable

_BUDGET = 1000


def _column(meaning: str) -> Any:
    return Option(metavar="COL", help=meaning)


def _holdout(text: str) -> int | str:
    if text != "auto" and not text.isdecimal():
        raise BadParameter(f"{text!r} is neither a number of labels nor auto.")
    return text if text == "auto" else int(text)


@shared.reads_table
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
        _column("A column of labels you already have; blank where you have none."),
    ] = None,
    positive: shared.Positive = None,
    negative: Annotated[
        str | None,
        Option(metavar="V", help="The other label, such as good. Default: 0."),
    ] = None,
    score: Annotated[
        str | None,
        _column("A score you already have; higher means more likely an event."),
    ] = None,
    group: Annotated[
        str | None,
        _column("The column that says which rows are one customer's."),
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
            "--goal find or cutoff, draw N at random.",
        ),
    ] = None,
    goal: Annotated[
        str | None,
        Option(
            metavar="rank|certify|find|cutoff",
            help="Spend the labels on the whole ranking, on a proof of its order, on "
            "finding events, or on learning a cut-off. Default: rank.",
        ),
    ] = None,
    break_even: Annotated[
        float | None,
        Option(
            metavar="P",
            help="The probability at which accepting a row earns nothing, such as 0.2.",
        ),
    ] = None,
    evaluate: Annotated[
        list[str] | None,
        _column(
            "Judge this score as given, and train nothing; higher means more "
            "likely an event. Repeat it to compare scores on the same labels."
        ),
    ] = None,
    cost: Annotated[
        str | None,
        _column(
            "The price of each row's label, such as the loan amount; inf for never ask."
        ),
    ] = None,
    max_cost: Annotated[
        float | None,
        Option(metavar="X", help="The most money to spend, in the unit of --cost."),
    ] = None,
    value: Annotated[
        str | None,
        _column(
            "What each row is worth if it is an event. --goal find goes after that."
        ),
    ] = None,
    time: Annotated[
        str | None, _column("When each row came: a date and time, or a number of days.")
    ] = None,
    lifetime: Annotated[
        float | None,
        Option(
            metavar="DAYS", help="Retire rows that are so much older than the newest."
        ),
    ] = None,
    scorecard: Annotated[
        bool | None,
        Option(
            "--scorecard/--no-scorecard",
            help="Score with a table of points. Default: no, or as in --from.",
            show_default=False,
        ),
    ] = None,
    increasing: Annotated[
        list[str] | None,
        _column("A scorecard whose risk never falls as this column rises."),
    ] = None,
    decreasing: Annotated[
        list[str] | None,
        _column("A scorecard whose risk never rises as this column rises."),
    ] = None,
    epsilon: Annotated[
        float | None,
        Option(help="The regret that --goal certify proves. Default: 0.05."),
    ] = None,
    delta: Annotated[
        float | None,
        Option(help="The chance that the certificate is wrong. Default: 0.05."),
    ] = None,
    options: ReadOptions = DETECT,
) -> None:
    """Start a campaign on a table of rows to rank.

    Example: skactiverank init loans.campaign loans.csv --id loan --budget 500
    """
    refuse_existing(campaign)
    if evaluate:
        _refuse_beside_evaluate(
            {
                "--from": source,
                "--score": score,
                "--holdout": holdout,
                "--goal": goal not in (None, "rank"),
                "--break-even": break_even,
                "--cost": cost,
                "--max-cost": max_cost,
                "--value": value,
                "--lifetime": lifetime,
                "--scorecard": scorecard,
                "--increasing": increasing,
                "--decreasing": decreasing,
            }
        )
    with working("Reading the table"):
        earlier = None if source is None else CampaignView(open_for_labels(source))
        unscored, conventions = [], None
        if earlier is not None and (before := earlier.stored.sheet) is not None:
            are_numbers = earlier.stored.whole.sample_ids is None
            if before.id_column != "id" and not are_numbers:
                id_name = id_name or before.id_column
            group, cost = group or before.group_column, cost or before.cost_column
            value, time = value or before.value_column, time or before.time_column
            unscored = matches(list(before.extra), "id")
            conventions = before.conventions
        loaded, id_column = read_with_ids(
            table, options, id_name, [*(drop or ()), *unscored], conventions, group
        )
    say(loaded.describe())
    frame = loaded.frame
    ids = None if id_column is None else ids_in(loaded, id_column)
    if earlier is not None:
        label, drop = columns_left_out(earlier, loaded, label, drop, id_column, group)
        positive, negative = spellings(earlier, positive, negative)
    group_column, label_column, cost_column, value_column, time_column = roles = [
        None if name is None else find_column(frame, name)
        for name in (group, label, cost, value, time)
    ]
    if (
        goal == "cutoff"
        and break_even is None
        and not (earlier and earlier.settings().break_even)
    ):
        raise FileError(
            "--goal cutoff needs --break-even, the probability at which a row earns 0."
        )
    if lifetime is not None and time is None and earlier is None:
        raise FileError(
            "--lifetime needs --time, the column that says when a row came."
        )
    groups = None if group_column is None else groups_in(loaded, group_column)
    features = feature_columns(frame, drop, id_column, label_column, group_column)
    judged = _judged_columns(loaded, evaluate, features) if evaluate else None
    if judged is None:
        _refuse_outcomes_as_features(frame, features, table)
    X, labels = frame[features], labels_in(loaded, label_column, positive, negative)
    options_given = {
        "budget": budget,
        "holdout": holdout,
        "n_rounds": rounds,
        "epsilon": epsilon,
        "delta": delta,
        "prior_score": score and find_column(X, score),
        "random_state": seed,
        "goal": goal,
        "break_even": break_even,
        "max_cost": max_cost,
        "classes": [labels.other, labels.event],
    }
    given: dict[str, Any] = {k: v for k, v in options_given.items() if v is not None}
    given["pos_label"] = (
        None if positive is None and labels.other == -1 else labels.event
    )
    if scorecard is not None or increasing or decreasing:
        used = None if earlier is None else earlier.settings().estimator
        given["estimator"] = _scorecard_for(X, scorecard, increasing, decreasing, used)
    sheet = _sheet_for(loaded, id_column, features, roles)
    costs = None if cost_column is None else frame[cost_column]
    plan = Plan(X, labels.values, ids, groups, costs, evaluate=judged, sheet=sheet)
    plan = replace(
        plan,
        values=None if value_column is None else values_in(loaded, value_column),
        time=None if time_column is None else times_in(loaded, time_column),
        lifetime=lifetime,
        written=loaded.written_of(sheet.columns),
    )
    if earlier is None:
        given.setdefault("budget", _BUDGET if max_cost is None else None)
        plan = replace(plan, ranker=ActiveBipartiteRanker(**given))
    else:
        plan = carry_into(plan, earlier, given, loaded)
    if cost_column is not None:  # only now is it known which rows need no price
        plan = replace(plan, costs=prices_in(loaded, cost_column, plan.y))
    if max_cost is not None and plan.costs is None:
        raise FileError("--max-cost needs --cost, the column of each label's price.")
    if cost_column in features and np.isinf(plan.costs).any():
        raise FileError(
            f"Column {cost_column!r} holds inf, so it cannot be scored on. Give it to "
            "--drop too. To score on the amount, keep that in a column of its own."
        )
    with working("Writing the campaign"), made_from(table, source):
        created = CampaignView(create_campaign(campaign, plan))
    _say_created(created, campaign, id_column, judged)


def _say_created(
    created: CampaignView, name: Path, id_column: str | None, judged: list[str] | None
) -> None:
    pool, sheet, ledger = created.stored.pool, created.sheet, created.ledger()
    budget, (event, other) = ledger.budget, created.label_values()
    use = (
        f"to judge {', '.join(map(repr, judged))}"
        if judged
        else f"scored on {counted(pool.table.n_columns, 'column')}"
    )
    diary = created.stored.diary
    say(f"\nCreated {name}: {diary.n_rows:,} rows, {use}.")
    say(f"Ids: column {id_column!r}." if id_column else "Ids: row numbers from 0.")
    if pool.groups is not None:
        where = f", in column {sheet.group_column!r}" if sheet.group_column else ""
        say(f"Groups: {pd.unique(pool.groups).size:,}{where}.")
    if not judged:
        say(f"Goal: {created.goal()}.")
    if (scorer := created.settings().estimator) is not None:
        say(f"Scorer: {scorer!r}.")
    limit = "no limit on labels" if budget.labels is None else f"{budget.labels:,}"
    if ledger.n_charged:
        link = "of which" if budget.labels else "and"
        limit += f", {link} {ledger.n_charged:,} are spent already"
    say(f"Labels: {event} for the event, {other} otherwise. Budget: {limit}.")
    if ledger.prices is not None:
        cap = "" if budget.max_cost is None else f" Cap: {budget.max_cost:,.2f}."
        n_barred = int(np.sum(ledger.live & (ledger.owned < 0) & ~ledger.askable))
        barred = f" Rows that may never be asked: {n_barred:,}." if n_barred else ""
        where = f"column {sheet.cost_column!r}" if sheet.cost_column else "as before"
        say(f"Prices: {where}.{cap}{barred}")
    if sheet.value_column is not None:
        say(f"Values: column {sheet.value_column!r}.")
    if diary.lifetime is not None:
        say(f"Lifetime in days: {diary.lifetime:g}. Live rows: {ledger.live.sum():,}.")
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


def _sheet_for(
    table: LoadedTable,
    id_column: str | None,
    features: list[str],
    roles: list[str | None],
) -> Sheet:
    """Keep the columns that are shown but not scored. `roles` are in `Sheet`'s order."""
    frame, id_name, label_column = table.frame, id_column or "id", roles[1]
    if id_column is None and matches([roles[0] or ""], "id"):
        id_name = free_id_name(list(frame))
    shown = [
        n for n in frame if n not in (id_name, label_column) and not is_label_name(n)
    ]
    extra = [name for name in shown if name not in features]
    if id_column is None and id_name in frame:
        # Kept, so that `append` and `--from` do not take a dropped column for the ids.
        extra.append("id")
    return Sheet(id_name, shown, frame[extra], table.conventions, *roles)


def _refuse_outcomes_as_features(
    frame: pd.DataFrame, features: list[str], path: Path
) -> None:
    """Refuse columns that hold the answer, or an earlier ranking of these rows."""
    if set(RANKING_COLUMNS) <= set(frame) and set(RANKING_COLUMNS) & set(features):
        raise FileError(
            f"{path} is a ranking that `rank` wrote, so a campaign would learn from its "
            "score, rank and cell. To use its labels, give init the original table and "
            "add --from with the earlier campaign."
        )
    for name in filter(is_label_name, features):
        raise FileError(
            f"{path} has a column named {name!r}. If it holds outcomes that you already "
            f"know, add --label {name}. To leave it out, add --drop {name}."
        )


def _refuse_beside_evaluate(given: dict[str, Any]) -> None:
    """Refuse the flags that do not apply. None and False mean not given."""
    flags = [
        k for k, value in given.items() if value is not None and value is not False
    ]
    if "--from" in flags:
        raise FileError(
            "--from cannot be used with --evaluate: a score may have been trained on those "
            "labels. To use them, write them out with `labels`, join them to the table "
            "and name their column with --label."
        )
    if flags:
        raise FileError(
            f"{', '.join(flags)} cannot be used with --evaluate, which only judges the "
            "given scores, within a budget of labels."
        )


def _judged_columns(table: LoadedTable, names: list[str], kept: list[str]) -> list[str]:
    """Find the scores among the `kept` columns, and name the line of any bad value."""
    frame = table.frame
    columns = [find_column(frame, name) for name in names]
    # What `rank` wrote is a fair thing to judge, but a column of outcomes is not to show.
    _refuse_outcomes_as_features(frame[[]], kept, Path(table.path))
    for column in columns:
        if column not in kept:
            raise FileError(
                f"Column {column!r} cannot be judged, since it is dropped or holds the "
                "ids, labels or groups."
            )
        values = frame[column]
        for row in np.flatnonzero(pd.to_numeric(values, errors="coerce").isna())[:1]:
            value = values.iloc[row]
            held = (
                "no score" if pd.isna(value) else f"{value!r}, which is not a number,"
            )
            raise FileError(
                f"{table.path}, line {table.lines[row]} has {held} in column {column!r}. "
                "Every row needs a number for each score, higher meaning riskier. Fill it "
                "in, or remove the row."
            )
    return columns


def _scorecard_for(
    scored: pd.DataFrame,
    wanted: bool | None,
    increasing: list[str] | None,
    decreasing: list[str] | None,
    before: object,
) -> Scorecard | None:
    """Return the scorecard that the flags ask for; with none, the scorer used `before`."""
    if not (increasing or decreasing):
        if wanted is not False and isinstance(before, Scorecard):
            return before
        return Scorecard() if wanted else None
    if wanted is False:
        raise FileError(
            "--increasing and --decreasing need a scorecard: leave out --no-scorecard."
        )
    rising, falling = (
        [find_column(scored, name) for name in names or ()]
        for names in (increasing, decreasing)
    )
    for name in set(rising) & set(falling):
        raise FileError(
            f"Column {name!r} is both --increasing and --decreasing. Choose one."
        )
    kept = before.get_params() if isinstance(before, Scorecard) else {}
    signs = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
    return Scorecard(**kept | {"monotonic_cst": signs})
