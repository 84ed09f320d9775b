"""Planning a campaign from the labels and the settings of an earlier one.

Messages put arguments in backticks, so that the command line can name its options.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._campaign._create import CarriedLedger, Plan
from skactiverank._campaign._steps import AnswerError
from skactiverank._campaign._storage._campaign_file import CampaignFile
from skactiverank._campaign._storage._contents import StoredPool
from skactiverank._models._scorers import kind_for
from skactiverank._rankers._active import ActiveBipartiteRanker
from skactiverank._rankers._labels import check_ids, read_owned
from skactiverank._study._ledger import NO_LABEL, Ledger
from skactiverank._study._samplers._cell_draws import with_known_chances
from skactiverank._study._samplers._start import (
    NO_PROOF,
    WITHOUT_PROOF,
    asking_for_a_proof,
    choose_partition,
)
from skactiverank._study._settings import Settings
from skactiverank._tables._embeddings import vector_length
from skactiverank._tables._files._errors import listed
from skactiverank._tables._files._options import matches
from skactiverank._tables._same_rows import row_hashes, same_values
from skactiverank._tables._source import (
    Table,
    as_table,
    joined_frames,
    refuse_other_order,
    with_columns_of,
)
from skactiverank.exceptions import CampaignError
from skactiverank.oracles._classes import Classes, plain

_NO_MATCH = -1


@dataclass(frozen=True)
class Match:
    """Where a table's rows are in a campaign's pool, by id and values together.

    Files often number their rows afresh, so an id alone proves nothing.
    """

    old_row: Ints
    """For each row of the table, the same row of the pool, or `_NO_MATCH`."""
    labels: Ints
    """The label that the campaign holds for each of them, or `NO_LABEL`."""
    n_namesakes: int
    """The rows that have a labelled row's id, but other values."""
    differing: list[str]
    """The columns that kept rows of one id from matching."""

    @classmethod
    def of(cls, stored: StoredPool, held: Ints, table: Table, ids: pd.Index) -> Self:
        """Find a table's rows in a pool whose labels are `held`."""
        same_id = np.asarray(stored.ids.astype(str).get_indexer(ids.astype(str)))
        found, rows = np.flatnonzero(same_id != _NO_MATCH), same_id.copy()
        agree = _agreement(stored.pool.table.take(rows[found]), table.take(found))
        rows[found[~(agree.all(axis=1).to_numpy() & (agree.shape[1] > 0))]] = _NO_MATCH
        held = np.append(held, NO_LABEL)
        n_namesakes = int((held[same_id] != held[rows]).sum())
        return cls(rows, held[rows], n_namesakes, list(agree.columns[~agree.all()]))

    @property
    def n_matched(self) -> int:
        """The rows that are in both."""
        return int((self.old_row != _NO_MATCH).sum())


@dataclass(frozen=True)
class CarryOver:
    """The plan for a new campaign, and what its user should know of it."""

    plan: Plan
    match: Match
    losses: list[str]
    """A sentence on each thing that cannot carry over."""
    namesakes: str
    """A warning that labels may be bought again, or nothing."""


def carry_over(source: CampaignFile, plan: Plan, given: dict[str, Any]) -> CarryOver:
    """Fill a plan from an earlier campaign; see `Campaign.create_from`."""
    name, old, stored = source.path.name, source.read_stored(), source.stored
    table, ledger = as_table(plan.X), with_known_chances(old.ledger, old.state)
    refuse_other_order(table, y=plan.y, sample_ids=plan.sample_ids)
    ids = check_ids(plan.sample_ids, table.n_rows)
    index = pd.RangeIndex(table.n_rows) if ids is None else pd.Index(ids)
    match = Match.of(stored, ledger.by_row(), table, index)
    settings, losses = _settings(source, Settings(**old.settings), given, table)

    before = source.read_classes()
    if settings["classes"] is None and not before.other_is_guessed:
        settings["classes"] = before.pair.tolist()
    pair = settings["classes"], settings["pos_label"]
    typed, classes = read_owned(plan.y, table.n_rows, *pair)
    swapped = _is_event_swapped(before, classes, name)
    spelled = np.array([*map(plain, classes.by_code), None], dtype=object)
    labels = _recoded(match.labels, swapped)
    for row in np.flatnonzero((typed >= 0) & (labels >= 0) & (typed != labels))[:1]:
        key = plain(index[row])
        raise AnswerError(
            f"Id {key!r} has the label {spelled[typed[row]]}, but {name} has "
            f"{spelled[labels[row]]} for that row. Correct one of the two.",
            key,
        )

    carried, owned = None, np.where(typed == NO_LABEL, labels, typed)
    was_certifying = bool(old.ledger.certifying.any())
    if (
        match.n_matched == table.n_rows == stored.diary.n_rows
        and old.ledger.live.all()
        and np.array_equal(owned, labels)
        and _can_go_on(settings, was_certifying and "holdout" not in given)
    ):
        moved = _renumbered(ledger, match.old_row, swapped)
        carried, owned = CarriedLedger(name, moved, was_certifying), moved.owned
        if settings["n_rounds"] is not None:
            # As with `extend`, more to spend comes with a round to spend it in.
            more = bool(given.get("budget") or given.get("max_cost"))
            total = ledger.n_rounds + given.get("n_rounds", more)
            settings["n_rounds"] = max(total, settings["n_rounds"])

    earlier = None
    left = np.setdiff1d(np.flatnonzero(ledger.by_row() != NO_LABEL), match.old_row)
    if (y := stored.pool.training_labels(ledger.by_row()[left])).size:
        rows, lacking = _like(table, stored.pool.training_table(left), name)
        if not match.n_matched and _are_among(rows.take(np.arange(left.size)), table):
            raise CampaignError(
                f"The labelled rows of {name} are in the new table, but under other ids, "
                "so no label can be taken and they would be asked again. Check "
                "`sample_ids`. Without any, the rows must keep their order."
            )
        if lacking:
            losses.append(f"The rows of {name} have no values in {listed(lacking)}.")
        earlier = rows.data, spelled[_recoded(y, swapped)]

    groups = _by_row(plan.groups, stored.pool.groups, match, name, "groups")
    costs = _by_row(plan.costs, stored.whole.prices, match, name, "costs")
    values = _by_row(plan.values, stored.whole.values, match, name, "values")
    plan = _with_times(replace(plan, values=values), stored, match, name)
    if stored.diary.unseen and plan.lifetime is None:
        losses.append(
            f"Rows that were retired in {name} are live here, if they are given."
        )
    uses = (
        carried,
        earlier,
        groups,
        values,
        plan.lifetime,
        settings["estimator"],
        given.get("prior_score"),
    )
    needs_scorer = any(use is not None for use in uses)
    if needs_scorer or given.get("holdout", "auto") != "auto":
        cells = given.get("partition", "auto")
        if cells == "auto" and settings["partition"] not in ("auto", "learned"):
            losses.append(
                "The cells are now learned: fixed ones cannot use these rows or options."
            )
        settings["partition"] = "learned" if cells == "auto" else cells
    plan = replace(plan, y=spelled[owned], groups=groups, costs=costs, earlier=earlier)
    plan = replace(plan, ranker=ActiveBipartiteRanker(**settings), carried=carried)
    is_worth_a_warning = ids is not None and match.n_namesakes > 0
    namesakes = is_worth_a_warning * (
        f"{match.n_namesakes:,} rows have the id of a labelled row of {name} but other "
        "values, so they count as new, and can be asked about and paid for again. If the "
        "old labels still hold, start a plain campaign and tell them as unasked labels."
    )
    return CarryOver(plan, match, losses, namesakes)


def _settings(
    source: CampaignFile, old: Settings, given: dict[str, Any], table: Table
) -> tuple[dict[str, Any], list[str]]:
    """Return every earlier setting under those that are `given`, and what is lost."""
    name, pool, sheet = source.path.name, source.stored.pool, source.stored.sheet
    settings, losses, names = dict(vars(old)), [], table.names
    if sheet is not None and old.partition != "learned":
        # The file has the cells that "auto" chose, and it should choose for this table.
        automatic = choose_partition("auto", None, pool, old.budget or 0, False)
        if repr(automatic) == repr(old.partition):
            settings["partition"] = "auto"
    if old.goal == "evaluate":
        settings["goal"] = "rank"
    change = settings["goal"], given.get("goal", settings["goal"])
    if change[0] != change[1] and change != ("rank", "certify"):
        # These mean something else, or nothing, under the other goal.
        settings |= NO_PROOF | {"partition": "auto"}
    if (column := pool.prior_column) is not None and "prior_score" not in given:
        if not (found := matches(names, column.name)):
            settings["prior_score"] = None
            losses.append(
                f"The score of {name}, {column.name!r}, is not here. "
                "`prior_score` names one."
            )
        elif isinstance(table.data, pd.DataFrame):
            settings["prior_score"] = plain(table.data.columns[names.index(found[0])])
    if kind_for(old.estimator).is_code and "estimator" not in given:
        settings["estimator"] = None
        losses.append(
            f"The scorer of {name} is code of your own, which cannot be carried over."
        )
    unscored = [] if sheet is None else [*sheet.extra, sheet.label_column]
    if now_scored := [own for own in names if own in unscored]:
        losses.append(f"Scored on here, but not in {name}: {listed(now_scored)}.")
    return settings | given, losses


def _can_go_on(settings: dict[str, Any], is_proof_spent: bool) -> bool:
    """Say whether these settings could use labels with known chances.

    Draws that were made for a proof cannot give another, but they give an estimate.
    """
    idle = NO_PROOF if is_proof_spent else {}
    return settings["goal"] in WITHOUT_PROOF or not asking_for_a_proof(
        Settings(**settings | idle)
    )


def label_word(value: Any) -> str:
    """Return a label as it is typed in a file."""
    value = plain(value)
    return str(int(value) if isinstance(value, bool) else value)


def _is_event_swapped(old: Classes, new: Classes, name: str) -> bool:
    known = [old.event] if old.other_is_guessed else old.pair.tolist()
    if not set(map(label_word, known)) <= set(map(label_word, new.pair)):
        raise CampaignError(
            f"The labels in {name} are {listed(known)}, so `classes` and `pos_label` "
            "cannot name others."
        )
    return label_word(old.event) != label_word(new.event)


def _recoded(labels: Ints, swapped: bool) -> Ints:
    return np.where(swapped & (labels >= 0), 1 - labels, labels)


def _renumbered(ledger: Ledger, old_row: Ints, swapped: bool) -> Ledger:
    """Return the ledger in the new table's order, coded for the new event."""
    ledger = ledger.of_rows(old_row)
    return replace(
        ledger,
        owned=_recoded(ledger.owned, swapped),
        label=_recoded(ledger.label, swapped),
        unasked={row: y ^ swapped for row, y in ledger.unasked.items()},
        retired=None,
    )


def _with_times(plan: Plan, stored: StoredPool, match: Match, name: str) -> Plan:
    """Keep the earlier times and lifetime, unless others are given."""
    diary, table, time = stored.diary, as_table(plan.X), plan.time
    if time is None and table.has_column(diary.time_column):
        time = diary.time_column
    elif time is None and stored.whole.times is not None:
        time = _by_row(None, stored.whole.times, match, name, "time")
        time = pd.to_datetime(time, unit="D") if diary.has_dates else time
    lifetime = diary.lifetime if plan.lifetime is None else plan.lifetime
    return replace(plan, time=time, lifetime=lifetime)


def _by_row(given: Any, old: Any, match: Match, name: str, argument: str) -> Any:
    """Return the groups or prices that are given, or else each row's earlier ones."""
    if given is not None or old is None:
        return given
    if match.n_matched < match.old_row.size:
        raise CampaignError(
            f"The rows of {name} have {argument}, and this table has new rows. Give "
            f"`{argument}` too."
        )
    return old[match.old_row]


def _agreement(old: Table, new: Table) -> pd.DataFrame:
    """Say whether rows agree: by column for frames, and as a whole for arrays."""
    if isinstance(old.data, pd.DataFrame) and isinstance(new.data, pd.DataFrame):
        return same_values(old.data, new.data)
    try:
        return pd.DataFrame(
            {"": row_hashes(old) == row_hashes(with_columns_of(old, new))}
        )
    except ValueError:  # no rows, or other columns
        return pd.DataFrame(index=range(old.n_rows))


def _like(table: Table, old: Table, name: str) -> tuple[Table, list[str]]:
    """Return earlier rows with the table's columns, and the names of those they lack."""
    if isinstance(old.data, pd.DataFrame) and isinstance(table.data, pd.DataFrame):
        names = old.names
        found = {own: matches(names, own) for own in table.names}
        if any(found.values()):
            frame = old.data.set_axis(names, axis=1)
            shared = pd.DataFrame({own: frame[n[0]] for own, n in found.items() if n})
            rows = shared.reindex(columns=list(found)).set_axis(
                table.data.columns, axis=1
            )
            return as_table(rows), [own for own, same in found.items() if not same]
    with suppress(ValueError):
        return with_columns_of(table, old), []
    raise CampaignError(
        f"The new table lacks the columns that {name} was scored on, so no label can be "
        "taken. Check the table, or start a plain campaign."
    )


def _are_among(rows: Table, table: Table) -> bool:
    """Say whether most of the rows equal one row of the table each, value for value."""
    if not (n := rows.n_rows):
        return False
    if isinstance(frame := rows.data, pd.DataFrame):
        used = [
            c for c in frame if frame[c].notna().any() and not vector_length(frame[c])
        ]
        if not used:
            return False
        both = joined_frames([frame[used], table.data[used]])
        keys = pd.util.hash_pandas_object(both, index=False)
    else:
        keys = pd.Series(np.append(row_hashes(rows), row_hashes(table)))
    return bool(keys[:n].isin(keys[n:].drop_duplicates(keep=False)).mean() > 0.5)
