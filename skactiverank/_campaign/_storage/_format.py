"""Campaign format 3. Every name in this file is part of the format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from time import time as now
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from skactiverank._base._arrays import Ints
from skactiverank._campaign._storage import _codec
from skactiverank._campaign._storage._contents import (
    Part,
    Sheet,
    StoredPool,
    StoredStudy,
    first_diary,
    joined_parts,
)
from skactiverank._campaign._storage._database import LOG, Row, Transaction, append_only
from skactiverank._campaign._storage._diary import Diary
from skactiverank._models._pool import EarlierRows, Pool
from skactiverank._study._ledger import PENDING, SKIPPED, Budget, Ledger, Purpose
from skactiverank._tables._columns import Column
from skactiverank._tables._schema import Schema, embedding_arrays, embeddings_from
from skactiverank._tables._source import as_table, widened

FORMAT_VERSION = 3

# A `pool_row` is a row's number. Costs and labellers are NULL unless they were given,
# and so is the question of an answer that nobody asked for.
_TABLES = {
    "settings": "name TEXT PRIMARY KEY, value TEXT",
    "facts": "name TEXT PRIMARY KEY, value TEXT",
    "columns": "number INTEGER PRIMARY KEY, position INTEGER, name TEXT, kind TEXT, "
    "levels TEXT",
    "parts": "part INTEGER PRIMARY KEY, n_rows INTEGER",
    "questions": "question INTEGER PRIMARY KEY, pool_row INTEGER, round INTEGER, "
    "purpose TEXT, chance REAL, cost REAL, labeller TEXT",
    "answers": "answer INTEGER PRIMARY KEY, question INTEGER, pool_row INTEGER, "
    "outcome TEXT, labeller TEXT",
    "rounds": "round INTEGER PRIMARY KEY, figures TEXT",
}
# Who had which row, and what they said. An earlier file gains it at its next step.
WORK = "work"
_WORK_COLUMNS = (
    "entry INTEGER PRIMARY KEY, time REAL, action TEXT, pool_row INTEGER, "
    "labeller TEXT, outcome TEXT, note TEXT, seat TEXT, until REAL"
)
_LAYOUT, ENCODING, _SAMPLER = "sheet/", "encoding/", "sampler/"
_EARLIER, _DIARY = "earlier/", "diary/"
# The arrays of a part, by the names of their records.
_ARRAYS = {"rounds_before": "joined", "costs": "prices"} | {
    name: name
    for name in (
        "numbers",
        "owned",
        "retired",
        "withdrawn",
        "erased",
        "values",
        "times",
    )
}
_FRAMES = {"unscored": "extra", "written": "written"}
_PURPOSES = {
    "chosen": Purpose.CHOSEN.value,
    "certifying": Purpose.CERTIFYING.value,
    "drawn": Purpose.DRAWN.value,
}
_LEFT_OUT = "left_out_from"
HISTORY_IS_BEHIND = "history_is_behind"
OUTCOMES = {"event": 1, "other": 0, "skip": SKIPPED, "open": PENDING}
"""An answer that was taken back leaves its question open."""
OUTCOME_NAMES = {code: name for name, code in OUTCOMES.items()}

Action = Literal[
    "offer",  # any labeller may take the row
    "lend",  # it is out with one labeller or, with none, in a spreadsheet
    "hold",  # it is on a screen, until a stated time
    "leave",
    "later",
    "double",  # it is to get a second opinion
    "answer",
    "second",
    "undo",  # the labeller withdraws their answer
    "reverse",  # their last answer, ruling or "later" on the row no longer counts
    "settle",
    "withdraw",  # while it was open, it retired or its budget went back to a skipped row
    "erase",
]


@dataclass(frozen=True)
class Work:
    """One entry of the table `WORK`. An open question that has none is in a spreadsheet."""

    action: Action
    row: int
    """Its number."""
    labeller: str | None = None
    label: int | None = None
    note: str = ""
    seat: str | None = None
    """Tells apart terminals that have the same labeller, or none; or names a sheet."""
    until: float | None = None
    time: float = field(default_factory=now)
    """In seconds since 1970, like `until`."""
    entry: int | None = None
    """Its number, once it is stored."""

    @classmethod
    def of(cls, stored: Row) -> Self:
        """Read a row of the table."""
        entry, time, action, row, labeller, outcome, note, seat, until = stored
        label = OUTCOMES.get(outcome)
        return cls(action, row, labeller, label, note or "", seat, until, time, entry)


def write_work(file: Transaction, entries: Sequence[Work]) -> None:
    """Add entries to the table `WORK`."""
    rows = []
    for w in entries:
        outcome = None if w.label is None else OUTCOME_NAMES[w.label]
        what = w.action, w.row, w.labeller, outcome, w.note or None
        rows.append((None, w.time, *what, w.seat, w.until))
    file.append(WORK, rows)


def create(file: Transaction, stored: StoredPool, study: StoredStudy) -> None:
    """Write a whole campaign into a file that has only its records and its log."""
    for name, columns in _TABLES.items():
        file.create_table(name, columns)
    file.execute(*append_only("questions"), *append_only("answers"))
    mark_as_current(file)
    if (earlier := stored.pool.earlier) is not None:
        labels = {"labels": _codec.pack_array(earlier.y)}
        file.write(_EARLIER, _codec.pack_table(earlier.table) | labels)
    write_pool(file, stored, 0)
    write_study(file, stored, study)


def mark_as_current(file: Transaction) -> None:
    """Name the format, and start the log's checksum, which earlier ones lacked."""
    file.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    file.seal(LOG)


def write_pool(file: Transaction, stored: StoredPool, n_unchanged: int) -> None:
    """Bring the rows up to date, given that so many at the start are as in the file.

    The new part takes in those before it that are no larger. So there are few parts to
    read, and a row that stays as it is gets written only a few times.
    """
    parts, n_rows = list(file.rows("parts")), stored.pool.n_rows
    name, start = parts[-1][0] + 1 if parts else 0, sum(size for _, size in parts)
    while parts and (
        start > min(n_unchanged, n_rows - 1) or parts[-1][1] <= n_rows - start
    ):
        old, size = parts.pop()
        file.remove(f"pool/{old}/")
        start -= size
    rows = stored.whole.take(np.arange(start, n_rows)) if start else stored.whole
    write_part(file, f"pool/{name}/", rows)
    file.execute("DELETE FROM parts", "DELETE FROM columns")
    file.insert("parts", [*parts, (name, n_rows - start)])
    layout = stored.sheet and {
        n: v for n, v in vars(stored.sheet).items() if n != "extra"
    }
    for prefix in (_LAYOUT, ENCODING):
        file.remove(prefix)
    file.write(_LAYOUT, {"layout": _codec.pack_json(layout)})
    _write_encoding(file, stored.pool)
    write_diary(file, stored.diary)


def write_diary(file: Transaction, diary: Diary) -> None:
    """Write the diary, in place of any that the file has."""
    file.remove(_DIARY)
    file.write(_DIARY, _codec.pack_values(diary.written()))


def _write_encoding(file: Transaction, pool: Pool) -> None:
    schema = pool.schema
    encoding = {
        "most_codes": schema.max_codes,
        "projection": schema.projection,
        "prior_position": pool.prior_position,
        "seed": pool.seed,
        "has_earlier_rows": pool.earlier is not None,
        "conventions": [column.convention for column in schema.columns],
        **embedding_arrays(schema.embeddings),
    }
    file.write(ENCODING, _codec.pack_values(encoding))
    columns = (
        (number, c.position, _codec.as_text(c.name), c.kind, _codec.as_text(c.levels))
        for number, c in enumerate(schema.columns)
    )
    file.insert("columns", columns)


def _read_schema(file: Transaction, encoding: dict[str, Any]) -> Schema:
    rows = file.rows("columns")
    styles = encoding.get("conventions", [""] * len(rows))
    columns = tuple(
        Column(
            at,
            _codec.unpack_json(name),
            kind,
            tuple(_codec.unpack_json(levels)),
            styles[n],
        )
        for n, at, name, kind, levels in rows
    )
    embeddings = embeddings_from(encoding, columns)
    return Schema(columns, encoding["projection"], encoding["most_codes"], embeddings)


def read_pool(file: Transaction) -> StoredPool:
    """Read the pool with its stored encoding."""
    sizes, parts, first = tuple(file.rows("parts")), [], 0
    for name, n_rows in sizes:
        parts.append(read_part(file, f"pool/{name}/", first))
        first += n_rows
    rows, encoding = joined_parts(parts), _codec.unpack_values(file.read(ENCODING))
    earlier = None
    if encoding.get("has_earlier_rows"):
        records = file.read(_EARLIER)
        table = as_table(_codec.unpack_table(records))
        earlier = EarlierRows(
            widened(table, rows.table), _codec.unpack_array(records["labels"])
        )
    schema, prior = _read_schema(file, encoding), encoding["prior_position"]
    pool = Pool(rows.table, None, schema, prior, encoding["seed"], None, earlier)
    layout = _codec.unpack_json(file.read(_LAYOUT)["layout"])
    sheet = layout and Sheet(**layout, extra=rows.extra)
    if file.has_record(f"{_DIARY}contents"):
        diary = Diary.read(_codec.unpack_values(file.read(_DIARY)))
    else:  # each part was a batch
        diary = first_diary(rows, [n_rows for _, n_rows in sizes])
    return StoredPool(pool, rows, sheet, diary, sizes).with_rows(rows)


def refreshed(file: Transaction, stored: StoredPool) -> StoredPool:
    """Return the pool as it now is, reading it again only if it has changed."""
    return stored if stored.parts == tuple(file.rows("parts")) else read_pool(file)


def write_part(file: Transaction, prefix: str, part: Part, **further: bytes) -> None:
    """Write rows, and any further records, under names that start with `prefix`."""
    records = _codec.pack_table(part.table) | {
        **further,
        "ids": _codec.pack_json(part.sample_ids),
        "groups": _codec.pack_json(part.groups),
    }
    for record, name in _ARRAYS.items():
        if (array := getattr(part, name)) is not None:
            records[record] = _codec.pack_array(array)
    for record, name in _FRAMES.items():
        if (frame := getattr(part, name)) is not None:
            records[record] = _codec.pack_frame(frame)
            records[f"{record}_names"] = _codec.pack_json(list(frame.columns))
    file.write(prefix, records, to_replace=False)


def read_part(file: Transaction, prefix: str, first: int = 0) -> Part:
    """Read what `write_part` wrote. Rows with no numbers have them from `first` on."""
    records = file.read(prefix, to_replace=False)
    ids, groups = (
        None if values is None else pd.Index(values).to_numpy()
        for values in (_codec.unpack_json(records[name]) for name in ("ids", "groups"))
    )
    frames: dict[str, Any] = {"extra": None} | {
        name: _codec.unpack_frame(
            records[record], _codec.unpack_json(records[f"{record}_names"])
        )
        for record, name in _FRAMES.items()
        if record in records
    }
    table = as_table(_codec.unpack_table(records))
    arrays: dict[str, Any] = {"numbers": first + np.arange(table.n_rows)} | {
        name: _codec.unpack_array(records[record])
        for record, name in _ARRAYS.items()
        if record in records
    }
    return Part(table, sample_ids=ids, groups=groups, **frames, **arrays)


def write_study(
    file: Transaction, stored: StoredPool, study: StoredStudy, work: Sequence[Work] = ()
) -> None:
    """Add the new questions and answers, and bring the rest up to date."""
    facts = {
        "sampler": study.sampler,
        "trial_scores": study.trial_scores,
        "owned_spellings": study.owned_spellings,
        "told_spellings": study.told_spellings,
        "questions_before_extension": study.ledger.n_before_extension,
        HISTORY_IS_BEHIND: study.is_history_behind,
    }
    tables: dict[str, dict[Any, Any]] = {
        "settings": study.settings,
        "facts": facts,
        "rounds": study.history,
    }
    for table, values in tables.items():
        rows = {(name, _codec.as_text(value)) for name, value in values.items()}
        file.insert(table, sorted(rows - set(file.rows(table))))
    ledger, numbers = study.ledger, stored.whole.numbers
    left_out = [[numbers[row], n] for row, n in ledger.left_out_from.items()]
    file.write(_SAMPLER, _codec.pack_values(study.state | {_LEFT_OUT: left_out}))

    n_stored = len(file.appended_rows("questions"))
    purposes = {code: name for name, code in _PURPOSES.items()}
    by = {entry.row: entry.labeller for entry in work}
    rows_of, rounds = numbers[ledger.row].tolist(), ledger.round.tolist()
    questions = []
    for t, row in enumerate(rows_of[n_stored:], n_stored):
        cost = None if ledger.prices is None else ledger.prices[ledger.row[t]]
        purpose, chance = purposes[ledger.purpose[t]], ledger.chance[t]
        questions.append((t, row, rounds[t], purpose, chance, cost, by.get(row)))
    file.append("questions", questions)  # SQLite stores NaN as NULL
    labels, unasked = _answers(file, len(rows_of))
    changed = np.flatnonzero(ledger.label != labels).tolist()
    told = {int(numbers[row]): label for row, label in ledger.unasked.items()}
    answers: list[tuple[int | None, int, int]] = [
        (None, row, told.get(row, SKIPPED))
        for row in sorted({*unasked, *told})
        if told.get(row) != unasked.get(row)
    ]
    answers += [(t, rows_of[t], ledger.label[t]) for t in changed]
    file.append(
        "answers",
        ((None, t, row, OUTCOME_NAMES[y], by.get(row)) for t, row, y in answers),
    )
    if not file.has_table(WORK):
        file.create_table(WORK, _WORK_COLUMNS)
        file.execute(*append_only(WORK))
    write_work(file, work)


def read_study(file: Transaction, stored: StoredPool) -> StoredStudy:
    """Read everything but the pool."""
    settings, facts, history = (
        named_values(file, table) for table in ("settings", "facts", "rounds")
    )
    questions = file.appended_rows("questions")
    labels, unasked = _answers(file, len(questions))
    numbers, rounds, purposes, chances = (
        list(map(itemgetter(j), questions)) for j in range(1, 5)
    )
    state = _codec.unpack_values(file.read(_SAMPLER))
    left_out = state.pop(_LEFT_OUT, [])
    ledger = Ledger(
        budget=budget_of(settings),
        row=stored.positions(numbers),
        round=np.array(rounds, dtype=np.int64),
        purpose=np.fromiter(map(_PURPOSES.get, purposes), np.int64),
        chance=np.array(chances, dtype=float),
        label=labels,
        unasked=_by_position(unasked, stored),
        left_out_from=_by_position(dict(left_out), stored),
        n_before_extension=facts["questions_before_extension"],
        **stored.whole.for_ledger(),
    )
    # A quick step withdraws questions too, and cannot write to the pool.
    query = f"SELECT pool_row FROM {WORK} WHERE action = 'withdraw'"
    if found := file.has_table(WORK) and file.query(query):
        ledger.withdrawn = np.isin(stored.whole.numbers, found)
    return StoredStudy(
        settings,
        facts["sampler"],
        state,
        ledger,
        history,
        facts["owned_spellings"],
        facts["told_spellings"],
        facts["trial_scores"],
        facts.get(HISTORY_IS_BEHIND, False),
    )


def _by_position(by_number: dict[int, int], stored: StoredPool) -> dict[int, int]:
    rows = stored.positions(list(by_number)).tolist()
    return dict(zip(rows, by_number.values(), strict=True))


def named_values(file: Transaction, table: str) -> dict[Any, Any]:
    """Read a table of keys and JSON."""
    rows = file.rows(table)
    values = _codec.unpack_json(f"[{','.join(value for _, value in rows)}]")
    return dict(zip((name for name, _ in rows), values, strict=True))


def budget_of(settings: dict[str, Any]) -> Budget:
    """Return the limits among stored settings."""
    return Budget(
        settings["budget"],
        settings["n_rounds"],
        settings["batch_size"],
        repeat=False,
        max_cost=settings.get("max_cost"),
    )


def _answers(file: Transaction, n_questions: int) -> tuple[Ints, dict[int, int]]:
    """Return each question's last answer, and the unasked labels by number."""
    labels, unasked = [PENDING] * n_questions, {}
    for _, question, row, outcome, _ in file.appended_rows("answers"):
        if question is None:
            unasked[row] = OUTCOMES[outcome]
        else:
            labels[question] = OUTCOMES[outcome]
    unasked = {row: label for row, label in unasked.items() if label != SKIPPED}
    return np.array(labels, dtype=np.int64), unasked
