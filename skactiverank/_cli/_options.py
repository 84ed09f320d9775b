"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from skactiverank._files import ReadOptions

Command = Callable[..., None]
DETECTED = ReadOptions()
_READING = {
    "separator": "The character between fields.",
    "decimal": "The decimal mark: . or ,",
    "encoding": "Such as utf-8 or cp1252.",
    "header": "The header's line; 0 if there is none.",
    "sheet": "The workbook's sheet.",
    "dates": "The order in dates: dmy or mdy.",
}

CampaignPath = Annotated[Path, Argument(metavar="CAMPAIGN", help="The campaign file.")]
TableFile = Annotated[
    Path, Argument(metavar="TABLE", help="A CSV, TSV, Excel or Parquet file.")
]
TableOut = Annotated[
    Path, Option(help="The file to write: .csv, .xlsx, .tsv or .parquet.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON for a program to read.")]
Drop = Annotated[
    list[str] | None,
    Option(metavar="COL", help="A column not to score on. Repeat for several."),
]
Positive = Annotated[
    str | None,
    Option(metavar="V", help="The label of the event, such as bad. Default: 1."),
]


def reads_table(command: Command, has_dates: bool = True) -> Command:
    """Give a command a flag for each field of its last argument, `options`."""
    names = [name for name in _READING if has_dates or name != "dates"]

    @wraps(command)
    def run(*arguments: Any, **named: Any) -> None:
        options = ReadOptions(**{name: named.pop(name, None) for name in names})
        command(*arguments, options=options, **named)

    *own, _ = signature(command).parameters.values()
    run.__signature__ = Signature([*own, *map(_flag, names)])  # type: ignore[attr-defined]
    return run


def _flag(name: str) -> Parameter:
    panel, least = (
        "Reading the file (detected unless given)",
        0 if name == "header" else None,
    )
    option = Option(min=least, help=_READING[name], rich_help_panel=panel)
    kind = (
        Annotated[str | None, option]
        if least is None
        else Annotated[int | None, option]
    )
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
