"""What differs between databases. sqlglot respells the rest of a query."""

from dataclasses import dataclass
from typing import Any

from skactiverank._base._arguments import check_choice

_ALIASES = {"mariadb": "mysql", "postgresql": "postgres", "mssql": "tsql"}
_NUMBER = (
    "'^[[:space:]]*[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?[[:space:]]*$'"
)
_TEXT_AS_NUMBER = "CAST({text} AS DOUBLE PRECISION)"
_NO_DIGIT_FIRST = "LTRIM({text}, '0123456789') = {text}"
_DIGIT_AT_AN_END = (
    "LTRIM({text}, '0123456789') <> {text} OR RTRIM({text}, '0123456789') <> {text}"
)


@dataclass(frozen=True)
class Dialect:
    """Templates in PostgreSQL's syntax, of a column's `value` and of that as `text`."""

    name: str | None
    no_number: str = "{text} = ''"
    """Whether it is a word such as NA. Most casts refuse one, but some take it for 0."""
    has_digits: str | None = None
    """Whether such a word is a number in a form that no cast reads, such as $5."""
    no_date: str = "{text} = ''"
    number: str = "CAST({value} AS DOUBLE PRECISION)"
    exact: str = "{text}"
    """The text, to be compared character by character whatever the column's collation."""
    utc_midnight: str = " 00:00:00+00:00"

    def written(self, sql: str) -> str:
        """Return a query in this dialect's own spelling."""
        if self.name is None:
            return sql
        import sqlglot

        try:
            (written,) = sqlglot.transpile(
                sql,
                read="postgres",
                write=self.name,
                pretty=True,
                unsupported_level=sqlglot.ErrorLevel.RAISE,
            )
        except sqlglot.errors.SqlglotError as error:
            raise ValueError(
                f"This card cannot be written for {self.name}: {error}"
            ) from error
        return written


# No pattern language but LIKE is common to SQLite, DuckDB and PostgreSQL.
_PORTABLE = Dialect(
    None,
    no_number=(
        "LTRIM({text}, '0123456789+-.eE ') <> '' OR LTRIM({text}, '+-.eE ') = ''"
    ),
    has_digits=_DIGIT_AT_AN_END,
    no_date=_NO_DIGIT_FIRST,
)
_RUN = {
    # The comparison turns text into a number only if all of it is one. Dates are text.
    "sqlite": Dialect(
        "sqlite",
        no_number="CAST({value} AS REAL) <> {value} AND CAST({value} AS BIGINT) <> {value}",
        has_digits=_DIGIT_AT_AN_END,
        no_date=_NO_DIGIT_FIRST,
        exact='{text} COLLATE "BINARY"',
        utc_midnight="",
    ),
    "duckdb": Dialect(
        "duckdb",
        no_number="TRY_CAST({text} AS DOUBLE PRECISION) IS NULL",
        has_digits=_DIGIT_AT_AN_END,
        exact='{text} COLLATE "C"',
    ),
    # These two send Python a single-precision number as its shortened text.
    "postgres": Dialect(
        "postgres",
        no_number=f"NOT ({{text}} ~ {_NUMBER})",
        has_digits=_DIGIT_AT_AN_END,
        number=_TEXT_AS_NUMBER,
        exact='{text} COLLATE "C"',
    ),
    "mysql": Dialect(
        "mysql",
        no_number=f"REGEXP_INSTR({{text}}, {_NUMBER}) = 0",
        has_digits="REGEXP_INSTR({text}, '^[0-9]|[0-9]$') > 0",
        number=_TEXT_AS_NUMBER,
        exact="CAST({text} AS BINARY)",
        utc_midnight="",
    ),
}


def find_dialect(name: Any) -> Dialect:
    """Return the dialect that a user names, or with None one that needs no sqlglot."""
    if name is None:
        return _PORTABLE
    try:
        from sqlglot.dialects.dialect import Dialects
    except ImportError as error:
        raise ImportError(
            'dialect needs sqlglot: pip install "skactiverank[sql]". With no dialect, the '
            "SQL runs on SQLite, DuckDB and PostgreSQL."
        ) from error
    known = sorted({*_ALIASES, *(d.value for d in Dialects if d.value)})
    name = check_choice(
        "dialect", name.lower() if isinstance(name, str) else name, known
    )
    name = _ALIASES.get(name, name)
    return _RUN.get(name) or Dialect(name)
