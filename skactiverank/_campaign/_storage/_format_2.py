"""Campaign format 2. It wrote a frozen scorer in its own way, and had no goal of proof."""

from dataclasses import fields, replace
from typing import Any

from skactiverank._campaign._storage import _codec, _format
from skactiverank._campaign._storage._contents import StoredPool, StoredStudy
from skactiverank._campaign._storage._database import Transaction
from skactiverank._campaign._storage._format import read_pool, refreshed
from skactiverank._models._blend._codes import Bins
from skactiverank._models._blend._features import Kernel
from skactiverank._models._blend._model import Additive, Blend, Fallback
from skactiverank._models._blend._trees import Trees
from skactiverank._models._card_scorer import CardScorer
from skactiverank._models._default_scorer import DefaultScorer
from skactiverank._models._scorecard._card import Card, Characteristic
from skactiverank._models._scorers import scorer_as_bytes
from skactiverank._study._sampler import State
from skactiverank._study._samplers._cell_draws import under
from skactiverank._study._samplers._start import asking_for_a_proof
from skactiverank._study._settings import Settings
from skactiverank._tables._columns import Column
from skactiverank._tables._schema import Schema

__all__ = ["in_todays_terms", "read_pool", "read_study", "refreshed"]

_BLEND_PARTS: dict[str, Any] = {
    "bins": Bins,
    "kernel": Kernel,
    "additive": Additive,
    "boosted": Trees,
    "forest": Trees,
    "fallback": Fallback,
}


def read_study(file: Transaction, stored: StoredPool) -> StoredStudy:
    """Read everything but the pool."""
    study = _format.read_study(file, stored)
    encoding = _codec.unpack_values(file.read(_format.ENCODING))
    schema = replace(
        stored.pool.schema, unseen_is_rare=encoding.get("shareable", False)
    )
    left_out = study.ledger.left_out_from or _by_order_of_answers(file)
    ledger = replace(study.ledger, left_out_from=left_out)
    return in_todays_terms(replace(study, ledger=ledger), schema)


def in_todays_terms(study: StoredStudy, schema: Schema) -> StoredStudy:
    """Name the goal, and rewrite any frozen scorer, which reads rows by `schema`."""
    settings = study.settings
    freezes = study.sampler in ("training", "certifying")
    if freezes and not asking_for_a_proof(Settings(**settings)):
        settings = settings | {"goal": "certify"}  # the budget alone had asked for it
    return replace(
        study, settings=settings, state=_with_written_scorer(study.state, schema)
    )


def _with_written_scorer(state: State, schema: Schema) -> State:
    rest = {n: v for n, v in state.items() if not n.startswith(("scorer/", "card/"))}
    if arrays := under("scorer/", state):
        return rest | {
            "frozen_scorer": scorer_as_bytes(DefaultScorer(schema, _blend(arrays)))
        }
    if values := under("card/", state):
        return rest | {"frozen_scorer": scorer_as_bytes(_card(values))}
    return rest


def _blend(arrays: dict[str, Any]) -> Blend:
    arrays = {"kernel_averaged": False, **arrays}
    parts = {
        name: part(*(arrays[f"{name}_{field.name}"] for field in fields(part)))
        for name, part in _BLEND_PARTS.items()
    }
    return Blend(forest_weight=arrays["forest_weight"], **parts)


def _card(values: dict[str, Any]) -> CardScorer:
    parts = (
        Characteristic(
            Column(c["position"], c["name"], c["kind"], tuple(c["levels"])),
            c["form"],
            *(values[f"{number}/{name}"] for name in ("edges", "log_odds", "shares")),
        )
        for number, c in enumerate(values["columns"])
    )
    facts = (values[name] for name in ("signs", "names", "named", "is_calibrated"))
    return CardScorer(Card(values["intercept"], tuple(parts)), *facts)


def _by_order_of_answers(file: Transaction) -> dict[int, int]:
    """Date the unasked labels by the answers that came before each."""
    rounds, latest = [question[2] for question in file.appended_rows("questions")], 0
    left_out: dict[int, int] = {}
    for _, question, row, _, _ in file.appended_rows("answers"):
        if question is None:
            left_out.setdefault(row, latest)
        else:
            latest = max(latest, rounds[question])
    return left_out
