"""Plots of given scores that were judged on the same labels."""

from matplotlib.axes import Axes

from skactiverank._evaluation import Evaluation
from skactiverank.plots._style import (
    BLUE,
    GREY,
    LITERAL,
    ORANGE,
    PALE_GREY,
    one_line,
)

# Each has a dash of its own too, for grey print.
_LOOKS = [
    (BLUE, "-"),
    (ORANGE, "--"),
    ("#2e7d5b", "-."),
    ("#8a4fa3", ":"),
    ("#38424e", (0, (6, 1, 1, 1, 1, 1))),
]
MOST_CURVES = len(_LOOKS)
_MOST_BANDS = 3
_LONGEST_NAME = 22


def draw_roc_curves(evaluation: Evaluation, ax: Axes) -> None:
    """Draw the first few scores' ROC curves, with bands while those can be told apart."""
    lines, names = [], []
    for (name, estimate), (colour, dash) in zip(
        evaluation.estimates.items(), _LOOKS, strict=False
    ):
        band = estimate.roc_band
        lines += ax.plot(
            [0, *band["fpr"]], [0, *band["tpr"]], color=colour, linestyle=dash
        )
        names.append(one_line(name, _LONGEST_NAME))
        if len(evaluation.estimates) <= _MOST_BANDS:
            ends = band["lower"], band["upper"]
            ax.fill_between(band["fpr"], *ends, color=colour, alpha=0.16, linewidth=0)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    ax.set(xlabel="False-positive rate", ylabel="True-positive rate")
    ax.grid(color=PALE_GREY)
    # The names go in afterwards: Matplotlib gives "_" and "$" meanings of its own.
    legend = ax.legend(lines, [" "] * len(lines), fontsize="small", edgecolor="none")
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)


def draw_aucs(evaluation: Evaluation, ax: Axes) -> None:
    """Draw the AUC and interval of the scores whose curves are drawn."""
    table = evaluation.summary().head(MOST_CURVES)
    for place, (row, (colour, _)) in enumerate(
        zip(table.itertuples(), _LOOKS, strict=False)
    ):
        ax.plot([row.auc_low, row.auc_high], [place, place], color=colour, linewidth=2)
        ax.plot(row.auc, place, "o", color=colour, markersize=7)
    names = [one_line(name, _LONGEST_NAME) for name in table.index]
    ax.set_yticks(range(len(names)), names, fontsize="small", **LITERAL)
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="AUC")
    ax.grid(axis="x", color=PALE_GREY)
