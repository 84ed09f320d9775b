"""The progress bar behind `verbose=1`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[int, str], None]


@contextmanager
def progress_bar(show: bool, total: int, unit: str) -> Iterator[Report]:
    """Yield a function that takes the amount done and a short note."""
    if not show:
        yield lambda done, note: None
        return
    # Imported here to keep it out of `import skactiverank`.
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}", markup=False),
    )
    # Redrawing only between rounds leaves the terminal to an oracle that prompts.
    with Progress(
        *columns,
        console=Console(stderr=True),
        auto_refresh=False,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(unit, total=total)
        yield lambda done, note: bar.update(
            task, completed=done, description=f"{unit}  {note}", refresh=True
        )
