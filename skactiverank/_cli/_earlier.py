"""`init --from`: the settings and labels of an earlier campaign, for a new table."""

from typing import Any

import numpy as np
import pandas as pd

from skactiverank._campaign._carry import NO_MATCH, Carried, count_namesakes
from skactiverank._cli._sheets import label_values
from skactiverank._cli._source import Labels
from skactiverank._cli._terminal import say
from skactiverank._files import FileError, LoadedTable
from skactiverank._files._names import matches
from skactiverank._sampling import NO_PROOF, asking_for_a_proof
from skactiverank._sampling._partition_choice import choose_partition
from skactiverank._storage import CampaignFile
from skactiverank._study import NO_LABEL, Settings
from skactiverank._table._join import joined_frames
from skactiverank._table._vectors import vector_length

# If more columns differ, the ids were simply given to other rows.
_FEW_DIFFERING = 3


def settings_from(
    earlier: CampaignFile, given: dict[str, Any], scored: pd.DataFrame
) -> dict[str, Any]:
    """Return every setting of the earlier campaign, under those that are `given`."""
    stored = earlier.read_stored()
    settings, pool = dict(stored.settings), earlier.stored.pool
    name, cells = earlier.path.name, settings["partition"]
    if earlier.stored.sheet is not None and cells != "learned":
        # The file has the cells that "auto" chose, and it should choose for this table.
        automatic = choose_partition("auto", None, pool, settings["budget"] or 0, False)
        settings["partition"] = "auto" if repr(automatic) == repr(cells) else cells
    if settings.get("goal") in (None, "evaluate"):
        settings["goal"] = "rank"
    freezes = stored.sampler in ("training", "certifying")
    if freezes and not asking_for_a_proof(Settings(**settings)):
        # The file's sampler outranks its settings: in 0.1 a large budget chose it.
        settings["goal"] = "certify"
    old, new = settings["goal"], given.get("goal", settings["goal"])
    if new != old and (old, new) != ("rank", "certify"):
        # These mean something else, or nothing, under the other goal.
        settings |= NO_PROOF | {"partition": "auto"}
    if (column := pool.prior_column) is not None and "prior_score" not in given:
        settings["prior_score"] = next(iter(matches(list(scored), column.name)), None)
        if settings["prior_score"] is None:
            say(
                f"The score of {name}, {column.name!r}, is not here. --score names one."
            )
    if isinstance(settings["estimator"], str):
        say(f"The scorer of {name} is code of your own, which cannot be carried over.")
        settings["estimator"] = None
    return settings | given


def can_go_on(
    settings: dict[str, Any], given: dict[str, Any], carried: Carried
) -> bool:
    """Say whether these settings could use labels with known chances."""
    # Draws that were made for a proof cannot give another, but they give an estimate.
    idle = NO_PROOF if carried.was_certifying and "holdout" not in given else {}
    return settings["goal"] == "find" or not asking_for_a_proof(
        Settings(**settings | idle)
    )


def by_row(carried: Carried, values: Any, flag: str) -> Any:
    """Return the groups or prices that came from Python, and so have no column."""
    if values is not None and (carried.old_row == NO_MATCH).any():
        raise FileError(
            f"Each row of {carried.name} has a {flag}, and this table has new rows. Name "
            f"the column that holds it with --{flag}."
        )
    return None if values is None else values[carried.old_row]


def columns_left_out(
    earlier: CampaignFile,
    table: LoadedTable,
    label: str | None,
    drop: list[str] | None,
    *roles: str | None,
) -> tuple[str | None, list[str]]:
    """Return `--label` and `--drop`, so that no outcome that was kept out now gets in."""
    sheet, names, drop = earlier.stored.sheet, list(table.frame), list(drop or ())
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
        say(
            f"Not scored on, as in {earlier.path.name}: {', '.join(map(repr, dropped))}."
        )
    unknown = [
        n for n in names if n not in (*given, *dropped, *present(*sheet.columns))
    ]
    had_labels = sheet.label_column is None and (earlier.stored.owned != NO_LABEL).any()
    if (
        had_labels
        and unknown
        and label is None
        and not set(present(*drop)) - set(present(*sheet.columns))
    ):
        raise FileError(
            f"{earlier.path.name} took its first labels from a column that may be among "
            f"{', '.join(map(repr, unknown[:10]))}. Name it with --label or --drop."
        )
    return label, [*drop, *dropped]


def spellings(
    earlier: CampaignFile, positive: str | None, negative: str | None
) -> tuple[str, str]:
    """Return the earlier campaign's two labels, the event first unless told otherwise."""
    pair = [str(int(v) if isinstance(v, bool) else v) for v in label_values(earlier)]
    for order in (pair, pair[::-1]):
        given = zip((positive, negative), order, strict=True)
        if all(
            word is None or word.strip().casefold() == own.casefold()
            for word, own in given
        ):
            return order[0], order[1]
    raise FileError(
        f"The labels in {earlier.path.name} are {pair[0]} and {pair[1]}. Give one of "
        "them as --positive, or leave --positive and --negative out."
    )


def take_labels(
    carried: Carried, labels: Labels, table: LoadedTable, goes_on: bool
) -> tuple[Labels, Carried | None]:
    """Return the labels to own, and the ledger to go on from if the pool is the same.

    `goes_on` says whether the new settings could use labels with known chances.
    """
    spelled = _spelled(carried, labels)
    values = spelled[carried.labels]
    typed = np.full(values.size, None) if labels.values is None else labels.values
    has_typed, has_carried = pd.notna(typed), carried.labels != NO_LABEL
    for row in np.flatnonzero(has_typed & has_carried & (typed != values))[:1]:
        raise FileError(
            f"{table.path}, line {table.lines[row]} has the label {typed[row]}, but "
            f"{carried.name} has {values[row]} for that row. Correct one of the two."
        )
    n_matched = int((carried.old_row != NO_MATCH).sum())
    say(
        f"{n_matched:,} of {values.size:,} rows match {carried.name} in id and values, "
        f"and bring {has_carried.sum():,} labels."
    )
    if 0 < len(carried.differing) <= _FEW_DIFFERING:
        say(
            f"Rows of one id differ in {', '.join(map(repr, carried.differing))}. "
            "To match without a column, give it to --drop."
        )
    if goes_on and carried.same_pool and not (has_typed & ~has_carried).any():
        say(
            "The pool is the same, so they keep their chances and the estimate goes on."
            + " No new certificate is begun." * carried.was_certifying
        )
        was_owned = carried.ledger.owned[carried.old_row] != NO_LABEL
        return Labels(
            labels.event, labels.other, np.where(was_owned, values, spelled[NO_LABEL:])
        ), carried
    if has_carried.any():
        say(
            "They count as owned: they train the scorer, and the estimate starts afresh."
        )
    return Labels(labels.event, labels.other, np.where(has_typed, typed, values)), None


def rows_left_behind(
    earlier: CampaignFile,
    carried: Carried,
    labels: Labels,
    scored: pd.DataFrame,
    table: LoadedTable,
) -> tuple[pd.DataFrame, np.ndarray] | None:
    """Return the labelled rows that the new table lacks, with its `scored` columns."""
    pool, held = earlier.stored.pool, carried.ledger.by_row()
    rows = np.setdiff1d(np.flatnonzero(held != NO_LABEL), carried.old_row)
    y = pool.training_labels(held[rows])
    say("")
    if not y.size:
        return None
    old = pool.training_table(rows).data
    names = [str(name) for name in old] if isinstance(old, pd.DataFrame) else []
    found = {own: matches(names, own) for own in scored}
    if not any(found.values()):
        raise FileError(
            f"{table.path} has none of the columns that {carried.name} was scored on, so "
            "no label can be taken. Check the table, or leave out --from."
        )
    old = old.set_axis(names, axis=1)
    shared = pd.DataFrame({own: old[same[0]] for own, same in found.items() if same})
    if (carried.old_row == NO_MATCH).all() and _are_among(shared[: rows.size], scored):
        raise FileError(
            f"The labelled rows of {carried.name} are in {table.path}, but under other "
            "ids, so no label can be taken and they would be asked again. Check --id."
        )
    say(
        f"{y.size:,} labelled rows of {carried.name} are not in this table. They train the "
        "scorer, and count in no rank or estimate."
    )
    if lacking := [own for own, same in found.items() if not same]:
        say(f"They have no values in {', '.join(map(repr, lacking[:10]))}.")
    return shared.reindex(columns=scored.columns), _spelled(carried, labels)[y]


def warn_of_namesakes(earlier: CampaignFile, carried: Carried, ids: pd.Index) -> None:
    """Say if labels may be bought again, because rows have changed under their ids."""
    held = carried.ledger.by_row()
    if n := count_namesakes(earlier.stored, held, ids, carried.old_row):
        say(
            f"Warning: {n:,} rows have the id of a labelled row of {carried.name} but "
            "other values, so they count as new, and can be asked about and paid for "
            "again. If the old labels still hold, start without --from, and move them with "
            "labels and tell --unasked.",
            error=True,
        )


def _are_among(rows: pd.DataFrame, table: pd.DataFrame) -> bool:
    """Say whether most of the rows equal one row of the table each, value for value."""
    plain = [name for name in rows if not vector_length(rows[name])]
    if not plain or rows.empty:
        return False
    both = joined_frames([rows[plain], table[plain]])
    keys = pd.util.hash_pandas_object(both, index=False)
    singles = keys[len(rows) :].drop_duplicates(keep=False)
    return bool(keys[: len(rows)].isin(singles).mean() > 0.5)


def _spelled(carried: Carried, labels: Labels) -> np.ndarray:
    """Return the new campaign's labels by the earlier one's codes, and None for none."""
    pair = [labels.other, labels.event]
    swapped = str(labels.event) != str(carried.event)
    return np.array([*(pair[::-1] if swapped else pair), None], dtype=object)
