"""The command's entry point: its subcommands, and how it fails."""

import sys
import warnings
from collections.abc import Collection
from importlib import import_module
from typing import Annotated, Any

from typer import Exit, Option, Typer

from skactiverank import __version__
from skactiverank._base._safe_writes import cause_of
from skactiverank._cli._terminal import say

COMMANDS = {
    "demo": ("_demo", "Run a whole campaign on simulated loans."),
    "compare": ("_compare", "See how many labels this saves, on a labelled table."),
    "init": ("_init", "Start a campaign on a table of rows to rank."),
    "append": ("_append", "Add new rows to a campaign."),
    "retire": ("_removing", "Stop asking about some rows."),
    "erase": ("_removing", "Remove some rows from a campaign, for good."),
    "ask": ("_answering", "Write the next rows to label to a file."),
    "tell": ("_answering", "Take the labels from a file."),
    "label": ("_answering", "Label rows in the terminal."),
    "serve": ("_serve", "Let a team label in the browser."),
    "extend": ("_answering", "Add to the budget."),
    "status": ("_results", "Say how good the ranking is, and what would help."),
    "rank": ("_rank", "Write the rows from most to least likely to be the event."),
    "export": ("_rank", "Write the model to a small file with no rows."),
    "backtest": ("_backtest", "Test a model's probabilities on matured outcomes."),
    "labels": ("_results", "Write every label that a campaign holds."),
    "report": ("_results", "Write an HTML report."),
}
"""Each command's module, in which a function has its name, and its line in the list."""


def _show_version(asked: bool) -> None:
    if asked:
        say(f"skactiverank {__version__}")
        raise Exit


def _top(
    _: Annotated[
        bool,
        Option(
            "--version", callback=_show_version, is_eager=True, help="Show the version."
        ),
    ] = False,
) -> None:
    """Rank a table's rows while labelling few of them.

    Start a campaign with init, then repeat ask and tell. Finish with rank and report.

    Example: skactiverank demo
    """


def app_with(runnable: Collection[str]) -> Typer:
    """Return the program. Its other commands are only listed, which loads nothing."""
    app = Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback()(_top)
    for name, (module, summary) in COMMANDS.items():
        add = app.command(name, short_help=summary)
        if name in runnable:
            add(getattr(import_module(f"skactiverank._cli.{module}"), name))
        else:
            add(lambda: None)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command. A mistake gives a message and exit code 1, or 2 for bad usage."""

    def show_warning(message: Any, *_: Any) -> None:
        spelled = str(message).replace('goal="certify"', "--goal certify")
        say(f"Warning: {spelled}", error=True)

    words = sys.argv[1:] if arguments is None else arguments
    app = app_with([word for word in words if not word.startswith("-")][:1])
    with warnings.catch_warnings():
        warnings.showwarning = show_warning  # type: ignore[assignment]
        try:
            app(arguments, prog_name="skactiverank")
        except (ValueError, OSError, MemoryError) as error:
            say(f"Error: {_in_words(error)}", error=True)
            sys.exit(1)


def _in_words(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or raise the limit on it."
    if isinstance(error, OSError) and error.errno is not None:
        place = "" if error.filename is None else f"{error.filename}: "
        return f"{place}{cause_of(error).removesuffix('.')}."
    return str(error)
