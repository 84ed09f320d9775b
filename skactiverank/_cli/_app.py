"""The command's entry point: its subcommands, and how it fails."""

import sys
import warnings
from importlib.metadata import version
from typing import Annotated, Any

from typer import Exit, Option, Typer

from skactiverank._cli._answering import ask, extend, label, tell
from skactiverank._cli._compare import compare
from skactiverank._cli._demo import demo
from skactiverank._cli._later import append
from skactiverank._cli._rank import rank
from skactiverank._cli._results import labels, report, status
from skactiverank._cli._start import init
from skactiverank._cli._terminal import say

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _command in (
    demo,
    compare,
    init,
    append,
    ask,
    tell,
    label,
    extend,
    status,
    rank,
    labels,
    report,
):
    app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"skactiverank {version('skactiverank')}")
        raise Exit


@app.callback()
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


def main(arguments: list[str] | None = None) -> None:
    """Run the command. A mistake gives a message and exit code 1, or 2 for bad usage."""

    def show_warning(message: Any, *_: Any) -> None:
        say(f"Warning: {message}", error=True)

    with warnings.catch_warnings():
        warnings.showwarning = show_warning  # type: ignore[assignment]
        try:
            app(arguments, prog_name="skactiverank")
        except (ValueError, OSError) as error:
            say(f"Error: {error}", error=True)
            sys.exit(1)
