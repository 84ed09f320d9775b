"""The result of a back-test, and what it says in words."""

import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd

from skactiverank._base._pickling import PlainState, public
from skactiverank._base._printing import aligned, shortened
from skactiverank._rankers._evaluation import with_ends
from skactiverank._tables._files._errors import counted

FEWEST_TO_COMPARE = 30
_FEW_FOR_DELONG = 50
_LONGEST_NAME = 40

THE_TEST = (
    'The Jeffreys test is one-sided, at the 5% level: "too low" fails, and means that the '
    'predicted rate lies below the 90% interval of the observed one. "Cautious" lies above '
    "it, and does not fail."
)
THE_ROWS = (
    "The model must not have been trained on these rows. Outcomes of accepted loans alone "
    "speak only for such loans, and not for refused applicants."
)
FAIRNESS = "Comparing segments is a first look at fairness, and no legal test."
OVERSTATED = (
    'A "cautious" segment does not fail, but its applicants\' risk is overstated.'
)


@public("skactiverank")
@dataclass(frozen=True, eq=False, repr=False)
class Backtest(PlainState):
    """How some probabilities compare with matured outcomes.

    Get one from `backtest`. Printing it gives the tables and how to read them.

    Attributes
    ----------
    overall : dict
        For the whole book, the figures of a grade from `n_rows` on. Then `auc` within
        DeLong's 95% interval, `auc_low` to `auc_high`, and `brier`. The AUC is NaN with
        one class. A threshold adds `approval_rate`, the share of all rows below it,
        whether or not they have an outcome.
    grades : pandas.DataFrame
        From the safest grade: `probability_from` and `probability_to`; `n_rows` with an
        outcome, `n_missing` without, and `n_events`; the mean `predicted` rate; the
        `observed` rate within Jeffreys' 90% interval, `low` to `high`; and the one-sided
        `p_value`. `verdict` is "too low", which fails, "passes", "cautious", or empty with
        no outcome. `false_alarm` is the chance of failing if `predicted` is every row's
        true probability.
    segments : pandas.DataFrame or None
        The figures of `overall`, indexed by segment. A threshold adds `approval_ratio`:
        the approval rate over the highest of a named segment with 30 rows or more.
    segment_grades : pandas.DataFrame or None
        Each segment's `grades`, indexed by segment.
    threshold : float or None
        As given.
    pos_label
        The event's label.
    doubts : tuple of str
        What the command found wrong with the rows, such as that some were trained on.

    Examples
    --------
    >>> from skactiverank import backtest
    >>> result = backtest([0.1, 0.1, 0.4, 0.6, 0.9], [0, 1, 0, 1, None], edges=[0.5])
    >>> result.grades["n_rows"].tolist(), result.overall["n_missing"]
    ([3, 1], 1)
    >>> result.overall["auc"]
    0.625
    """

    overall: dict[str, Any]
    grades: pd.DataFrame
    segments: pd.DataFrame | None
    segment_grades: pd.DataFrame | None
    threshold: float | None
    pos_label: Any
    doubts: tuple[str, ...] = ()

    def __repr__(self) -> str:
        whole, grades = self.overall, self.grades.to_dict("records")
        named = [*((grade_name(row), row) for row in grades), ("All", whole)]
        parts = [
            _rates("Grade", named),
            _paragraph(failures(self.grades, "grade"), THE_TEST),
            _paragraph(
                f"AUC {_auc(whole)}, with DeLong's 95% interval."
                * pd.notna(whole["auc_low"]),
                f"Brier score {whole['brier']:.4f}, against {flat_brier(self):.4f} for "
                "giving every row the observed rate.",
            ),
        ]
        if self.segments is not None:
            names = [shortened(name, _LONGEST_NAME) for name in self.segments.index]
            named = list(zip(names, self.segments.to_dict("records"), strict=True))
            parts += [
                _rates("Segment", named),
                _measures(named),
                _paragraph(failures(self.segments, "segment"), OVERSTATED, FAIRNESS),
            ]
        if self.threshold is not None:
            parts.append(_paragraph(on_approvals(self)))
        return "\n\n".join([*parts, _paragraph(*notices(self), THE_ROWS)])


def grade_name(row: dict[str, Any]) -> str:
    """Name a grade by its ends."""
    return f"{100 * row['probability_from']:.6g}% to {100 * row['probability_to']:.6g}%"


def flat_brier(result: Backtest) -> float:
    """Return the Brier score of giving every row the book's observed rate."""
    return float(result.overall["observed"] * (1 - result.overall["observed"]))


def failures(table: pd.DataFrame, noun: str) -> str:
    """Say how many lines fail, beside how many would with right probabilities."""
    n_failed, n_tested = (table["verdict"] == "too low").sum(), table["p_value"].count()
    return (
        f"{n_failed} of {counted(n_tested, noun)} failed; chance alone would fail "
        f"{table['false_alarm'].sum():.2f} on average."
    )


def on_approvals(result: Backtest) -> str:
    """Say which rows the approval rates are of."""
    whole = result.overall
    said = (
        f"A probability below {result.threshold:g} approves {whole['approval_rate']:.1%} "
        f"of all {counted(whole['n_rows'] + whole['n_missing'], 'row')}"
    )
    if whole["n_missing"]:
        said += ", with or without an outcome."
    else:
        said += (
            ". Every row has an outcome: if refused applicants were left out, add them "
            "with none, or the approval rates are not those of applicants."
        )
    return said + (result.segments is not None) * (
        " Each ratio is to the highest approval rate of a named segment with "
        f"{FEWEST_TO_COMPARE} rows or more."
    )


def notices(result: Backtest) -> list[str]:
    """Return what a reader should know of these rows in particular."""
    whole, notes = result.overall, list(result.doubts)
    if whole["n_missing"]:
        notes.append(
            f"Left out of the tests: {counted(whole['n_missing'], 'row')} with no outcome."
        )
    rarer = min(whole["n_events"], whole["n_rows"] - whole["n_events"])
    if not rarer:
        notes.append(
            f"{'Every' if whole['n_events'] else 'No'} outcome is the event, "
            f"{result.pos_label!r}, so there is no AUC."
        )
    elif whole["auc_high"] < 0.5:
        notes.append(
            "Higher probabilities go with fewer events. Check that they are those of the "
            f"label {result.pos_label!r}, and that this label is the event."
        )
    lines = pd.concat([pd.DataFrame([whole]), result.segments]).dropna(subset="auc")
    events = lines["n_events"]
    if (events.clip(upper=lines["n_rows"] - events) < _FEW_FOR_DELONG).any():
        notes.append(
            f"Where an AUC rests on under {_FEW_FOR_DELONG} rows of one class, its "
            "interval tends to be too narrow."
        )
    return notes


def _rates(heading: str, named: list[tuple[str, dict[str, Any]]]) -> str:
    rows = [[heading, "Rows", "Events", "Predicted", "Observed", "p", "Verdict"]]
    for name, row in named:
        tested = ["-", "-", "-", "no outcome"]
        if row["n_rows"]:
            spec = ".2%" if row["predicted"] < 0.02 else ".1%"
            tested = [
                f"{row['predicted']:{spec}}",
                with_ends(row["observed"], (row["low"], row["high"]), spec),
                "<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}",
                row["verdict"],
            ]
        rows.append([name, f"{row['n_rows']:,}", f"{row['n_events']:,}", *tested])
    return aligned(rows)


def _measures(named: list[tuple[str, dict[str, Any]]]) -> str:
    specs = {"brier": ".4f", "approval_rate": ".1%", "approval_ratio": ".2f"}
    rows = [["Segment", "No outcome", "AUC", "Brier", "Approved", "Ratio"]] + [
        [name, f"{row['n_missing']:,}", _auc(row)]
        + [_figure(row[key], spec) for key, spec in specs.items() if key in row]
        for name, row in named
    ]
    return aligned([row[: len(rows[-1])] for row in rows])


def _auc(row: dict[str, Any]) -> str:
    if pd.isna(row["auc_low"]):
        return _figure(row["auc"], ".3f")
    return with_ends(row["auc"], (row["auc_low"], row["auc_high"]))


def _figure(value: float, spec: str) -> str:
    return "-" if pd.isna(value) else f"{value:{spec}}"


def _paragraph(*sentences: str) -> str:
    return textwrap.fill(" ".join(filter(None, sentences)), 79)
