"""Tables and answer files as people save them, in and out."""

from skactiverank._files._answers import Answers, read_answers
from skactiverank._files._batch import holds_only
from skactiverank._files._conventions import Conventions
from skactiverank._files._errors import FileError, counted
from skactiverank._files._labels import parse_answer
from skactiverank._files._names import find_column
from skactiverank._files._options import ReadOptions
from skactiverank._files._read import LoadedTable, read_table
from skactiverank._files._write import check_writable, write_table

__all__ = [
    "Answers",
    "Conventions",
    "FileError",
    "LoadedTable",
    "ReadOptions",
    "check_writable",
    "counted",
    "find_column",
    "holds_only",
    "parse_answer",
    "read_answers",
    "read_table",
    "write_table",
]
