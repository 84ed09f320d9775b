"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_READING = "Reading the file (detected unless given)"

CampaignPath = Annotated[Path, Argument(metavar="CAMPAIGN", help="The campaign file.")]
TableFile = Annotated[
    Path, Argument(metavar="TABLE", help="A CSV, TSV, Excel or Parquet file.")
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

Separator = Annotated[
    str | None, Option(help="The character between fields.", rich_help_panel=_READING)
]
Decimal = Annotated[
    str | None, Option(help="The decimal mark: . or ,", rich_help_panel=_READING)
]
Encoding = Annotated[
    str | None, Option(help="Such as utf-8 or cp1252.", rich_help_panel=_READING)
]
Header = Annotated[
    int | None,
    Option(
        min=0, help="The header's line; 0 if there is none.", rich_help_panel=_READING
    ),
]
SheetName = Annotated[
    str | None, Option(help="The workbook's sheet.", rich_help_panel=_READING)
]
Dates = Annotated[
    str | None, Option(help="The order in dates: dmy or mdy.", rich_help_panel=_READING)
]
