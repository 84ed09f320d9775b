"""The twelve public tables, and how each is split into a pool and test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

from skactiverank._base._arrays import Ints
from skactiverank.benchmarks._running import Options

TABLES = {
    "taiwan": "taiwan_credit",
    "polish": "polish_bankruptcy_5year",
    "hmeq": "hmeq",
    "gmsc": "gmsc_sample",
    "bank": "bank_marketing",
    "adult": "adult",
    "annthyroid": "annthyroid",
    "htru2": "htru2",
    "mammography": "mammography",
    "pageblocks": "pageblocks",
    "wilt": "wilt",
    "satellite": "satellite",
}
RARE_EVENTS = (
    "mammography",
    "pageblocks",
    "wilt",
    "satellite",
    "waveform",
    "annthyroid",
)
TO_REVIEW = (
    "mammography",
    "bird_strikes",
    "sms_spam",
    "bank",
    "annthyroid",
    "satellite",
)
_POOL_ROWS, _TEST_ROWS = 10_000, 15_000


@dataclass(frozen=True)
class Split:
    """A pool and test rows, each with its labels."""

    pool: pd.DataFrame
    y: Ints
    test: pd.DataFrame
    y_test: Ints


def path_of(options: Options, name: str) -> Path:
    """Return where a table is, or exit with a message."""
    file = f"{TABLES.get(name, name)}.csv.gz"
    if options.data is None or not (options.data / file).is_file():
        raise SystemExit(f"Give --data a folder that holds {file}.")
    return options.data / file


def split_jobs(
    options: Options, names: Sequence[str], n_seeds: int
) -> list[tuple[str, Path, int]]:
    """Return a name, a path and a seed for each split of each table."""
    return [
        (name, path_of(options, name), seed)
        for name in options.each(names)
        for seed in options.each(range(n_seeds))
    ]


def split(path: Path, seed: int) -> Split:
    """Keep 30% for testing, and add to them the rows that the pool does not take."""
    table = _read(path)
    rest, test = train_test_split(
        table, test_size=0.3, stratify=table["label"], random_state=seed
    )
    pool, test = rest[:_POOL_ROWS], pd.concat([test, rest[_POOL_ROWS:]])[:_TEST_ROWS]
    return Split(
        pool.drop(columns="label"),
        pool["label"].to_numpy(),
        test.drop(columns="label"),
        test["label"].to_numpy(),
    )


@lru_cache(maxsize=1)
def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path)
