"""The command that writes a campaign's model to a file of its own: `export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from skactiverank._atomic import made_from
from skactiverank._campaign import (
    Campaign,
    CampaignView,
)
from skactiverank._cli import _options as shared
from skactiverank._cli._terminal import say
from skactiverank._cli._to_rank import ranker_so_far, unfinished_note
from skactiverank._estimators._predictor import saved_form
from skactiverank._files import FileError
from skactiverank._model_file import write_model


def export(
    campaign: shared.CampaignPath,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    overwrite: shared.Overwrite = False,
) -> None:
    """Write the model to a small file with no rows or ids, which rank can use.

    Example: skactiverank export loans.campaign --out loans.model
    """
    view = CampaignView(Campaign.open(campaign))
    if out.exists() and not overwrite:
        raise FileError(
            f"{out} already exists. Choose another name, or add --overwrite."
        )
    ranker, sheet = ranker_so_far(view), view.sheet
    model = replace(
        saved_form(ranker),
        id_column=sheet.id_column,
        group_column=sheet.group_column,
        conventions=sheet.conventions,
    )
    with made_from(campaign):
        write_model(model, out, overwrite)
    say(
        f"Wrote the model from {ranker.n_labels_:,} labels to {out} "
        f"({out.stat().st_size / 1000:,.0f} kB).{unfinished_note(ranker)}"
    )
    say(f"Next: skactiverank rank {out} TABLE --out ranking.csv")
