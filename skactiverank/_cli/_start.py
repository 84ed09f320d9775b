"""The commands that start from a table: `init` and `compare`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from typer import Option

from skactiverank._campaign._carry import Carried
from skactiverank._campaign._create import create_file
from skactiverank._cli import _options as shared
from skactiverank._cli._earlier import columns_left_out, spellings, take_labels
from skactiverank._cli._evaluating import (
    Evaluate,
    refuse_beside_evaluate,
    score_columns,
)
from skactiverank._cli._sheets import check_output, sheet_for
from skactiverank._cli._source import (
    check_filled,
    check_ids,
    feature_columns,
    read_labels,
    read_with_ids,
    refuse_outcomes_as_features,
)
from skactiverank._cli._terminal import say, say_json, working
from skactiverank._estimators import ActiveBipartiteRanker
from skactiverank._files import ReadOptions, find_column
from skactiverank._sampling import MOST_LABELS_TO_RECUT
from skactiverank._storage import CampaignFile, refuse_existing
from skactiverank.benchmarks import compare as compare_methods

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
        Option(min=1, help="The most labels to buy. Default: 1000, or that of --from."),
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
            }
        )
    options = ReadOptions(separator, decimal, encoding, header, sheet, dates)
    with working("Reading the table"):
        earlier = None if source is None else CampaignFile.open_for_labels(source)
        before = None if earlier is None else earlier.stored.sheet
        if before is not None and before.id_column != "id":
            id_name = id_name or before.id_column
        if before is not None:
            group = group or before.group_column
        conventions = None if before is None else before.conventions
        loaded, id_column = read_with_ids(
            table, options, id_name, drop, conventions, group
        )
    say(loaded.describe())
    frame = loaded.frame
    if id_column is not None:
        check_ids(loaded, id_column, table)
    if earlier is not None:
        label, drop = columns_left_out(earlier, loaded, label, drop)
        budget = budget or earlier.read_stored().ledger.budget.labels
    budget = budget or _BUDGET
    label_column = None if label is None else find_column(frame, label)
    group_column = None if group is None else find_column(frame, group)
    groups = None if group_column is None else check_filled(loaded, group_column, table)
    features = feature_columns(frame, drop, id_column, label_column, group_column)
    judged = score_columns(loaded, evaluate, features) if evaluate else None
    if judged is None:
        refuse_outcomes_as_features(frame, features, table)
    ids = None if id_column is None else frame[id_column]
    carried = None
    if earlier is not None:
        carried = Carried.match(
            earlier, frame[features], frame.index if ids is None else pd.Index(ids)
        )
        positive, negative = spellings(earlier, positive, negative)
    labels = read_labels(loaded, label_column, positive, negative)
    if carried is not None:
        can_go_on = goal == "find" or (
            holdout is None and budget <= MOST_LABELS_TO_RECUT
        )
        labels, carried = take_labels(carried, labels, loaded, can_go_on)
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
        create_file(
            campaign,
            frame[features],
            labels.values,
            ids,
            ranker,
            groups,
            layout,
            carried,
            evaluate=judged,
        )

    n_carried = 0 if carried is None else carried.ledger.n_charged
    n_owned = 0 if labels.values is None else int(pd.notna(labels.values).sum())
    use = (
        f"to judge {', '.join(map(repr, judged))}"
        if judged
        else f"scored on {len(features)} columns"
    )
    say(f"\nCreated {campaign}: {len(frame):,} rows, {use}.")
    say(f"Ids: column {id_column!r}." if id_column else "Ids: row numbers from 0.")
    if groups is not None:
        say(f"Groups: {groups.nunique():,}, in column {group_column!r}.")
    say(
        f"Labels: {labels.event} for the event, {labels.other} otherwise. "
        f"Budget: {max(budget, n_carried):,}"
        + (f", of which {n_carried:,} are spent already." if n_carried else ".")
    )
    if n_owned or label_column is not None:
        say(f"Already labelled: {n_owned:,} rows, which are free.")
    if n_owned == len(frame):
        step = f"status {campaign}" if judged else f"rank {campaign} --out ranking.csv"
        say(f"Nothing is left to ask. Next: skactiverank {step}")
    elif n_carried >= budget:
        say(f"The budget is spent. Next: skactiverank status {campaign}, or extend it.")
    else:
        say(f"Next: skactiverank ask {campaign} --out batch.xlsx")


def compare(
    table: shared.TableFile,
    label: Annotated[str, Option(metavar="COL", help="The column of labels.")],
    positive: shared.Positive = None,
    budget: Annotated[
        int, Option(min=4, help="The most labels; a half and a quarter are tried too.")
    ] = 1000,
    drop: shared.Drop = None,
    seeds: Annotated[int, Option(min=1, help="The number of splits to average.")] = 5,
    jobs: Annotated[int, Option(help="Parallel runs; -1 uses every core.")] = -1,
    plot: Annotated[
        Path | None, Option(help="Save the learning curves to this image.")
    ] = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.AsJson = False,
    separator: shared.Separator = None,
    decimal: shared.Decimal = None,
    encoding: shared.Encoding = None,
    header: shared.Header = None,
    sheet: shared.SheetName = None,
    dates: shared.Dates = None,
) -> None:
    """See how many labels this saves, on a table that is already labelled.

    Example: skactiverank compare history.csv --label defaulted --positive yes
    """
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.6, 4.4), layout="constrained")
    if plot is not None:
        check_output(plot, overwrite, suffixes=(".png", ".svg", ".pdf"))
    options = ReadOptions(separator, decimal, encoding, header, sheet, dates)
    loaded, id_column = read_with_ids(table, options, None, drop)
    say(loaded.describe(), error=as_json)
    column = find_column(loaded.frame, label)
    labels = read_labels(loaded, column, positive, None)
    assert labels.values is not None
    known = pd.notna(labels.values)
    if not known.all():
        say(f"{(~known).sum():,} rows have no label and are left out.", error=True)
    X = loaded.frame.loc[known, feature_columns(loaded.frame, drop, id_column, column)]
    y = np.asarray(labels.values[known] == labels.event, dtype=int)
    result = compare_methods(
        X, y, budgets=[budget // 4, budget // 2, budget], n_seeds=seeds, n_jobs=jobs
    )
    if as_json:
        say_json(
            {
                "event": labels.event,
                "seeds": seeds,
                "results": result.summary().to_dict("records"),
            }
        )
    else:
        say(
            f"\nAUC on the 30% of rows kept for testing, over {seeds} splits:\n{result!r}"
        )
        say(
            "\ndifference: against skactiverank. labels_saved: how many fewer labels it"
        )
        say("needs for the same AUC; NaN where that is beyond the budgets tried.")
    if plot is not None:
        result.plot(figure.subplots())
        figure.savefig(plot)
        say(f"Saved the learning curves to {plot}.", error=as_json)
