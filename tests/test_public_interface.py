"""What the user docs show keeps working, with the same arguments.

To record additions, run this file as a script. A line goes or changes only with an
upgrade step in CHANGELOG.md.
"""

import dataclasses
import inspect
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest
import typer

import skactiverank
from skactiverank._cli._app import COMMANDS, app_with

RECORD = Path(__file__).parent / "fixtures" / "public-interface.txt"


def public_objects():
    names = [
        m.name for m in pkgutil.iter_modules(skactiverank.__path__) if m.name[0] != "_"
    ]
    for module in (
        skactiverank,
        *(import_module(f"skactiverank.{name}") for name in names),
    ):
        for name in module.__all__:
            if not inspect.ismodule(member := getattr(module, name)):
                yield f"{module.__name__}.{name}", member


def own_methods(cls):
    for name, method in inspect.getmembers(cls, callable):
        ours = str(getattr(method, "__module__", "")).startswith("skactiverank")
        if ours and name[0] != "_" and inspect.getdoc(method):
            yield name, method


def arguments(name, function):
    """One line per argument, so that adding one leaves the others' lines as they are."""
    for position, p in enumerate(inspect.signature(function).parameters.values()):
        if p.name[0] != "_" and p.name != "self":
            place = "by keyword" if p.kind == p.KEYWORD_ONLY else f"at {position}"
            default = "" if p.default is p.empty else f" = {p.default!r}"
            yield f"{name}({p.name}{default}) {place}"


def fitted_interface():
    """What a fit leaves on each ranker, and the columns of the tables among it."""
    X, y = skactiverank.datasets.make_credit(300, random_state=0)
    for name in ["ActiveBipartiteRanker", "PassiveRanker", "UncertaintySamplingRanker"]:
        ranker = getattr(skactiverank, name)(budget=100, random_state=0).fit(X, y)
        for attribute, value in vars(ranker).items():
            if attribute.endswith("_") and attribute[0] != "_":
                yield f"skactiverank.{name}.{attribute}"
                for column in getattr(value, "columns", ()):
                    yield f"skactiverank.{name}.{attribute}[{column!r}]"


def interface():
    for name, member in public_objects():
        yield name
        if not inspect.isclass(member):
            yield from arguments(name, member)
            continue
        if name not in BUILT_BY_THE_LIBRARY and "__init__" in vars(member):
            yield from arguments(name, member)
        if dataclasses.is_dataclass(member):
            yield from (
                f"{name}.{f.name}"
                for f in dataclasses.fields(member)
                if f.name[0] != "_"
            )
        for method_name, method in own_methods(member):
            yield f"{name}.{method_name}"
            yield from arguments(f"{name}.{method_name}", method)
    yield from fitted_interface()
    for name, command in typer.main.get_command(app_with(COMMANDS)).commands.items():
        yield from (
            f"$ skactiverank {name} {flag}"
            for p in command.params
            if not getattr(p, "hidden", False)
            for flag in p.opts
            if flag[0] == "-"
        )


BUILT_BY_THE_LIBRARY = {
    f"skactiverank.{name}"
    for name in [
        "Backtest",
        "Campaign",
        "CampaignStatus",
        "Certificate",
        "ContinuousRanking",
        "Estimate",
        "Evaluation",
        "LoadedRanker",
        "Simulation",
        "exploration.Exploration",
        "metrics.Complexity",
        "partitions.Partition",
        "policies.CellView",
        "policies.Policy",
    ]
}


@pytest.mark.slow
def test_the_interface_is_the_recorded_one():
    recorded, current = (
        set(RECORD.read_text(encoding="utf-8").splitlines()),
        set(interface()),
    )
    assert sorted(recorded - current) == [], "public names must keep working"
    assert sorted(current - recorded) == [], "record new names, or make them private"


def test_public_objects_have_examples():
    assert [
        name for name, member in public_objects() if ">>>" not in member.__doc__
    ] == []


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted(set(interface()))) + "\n", encoding="utf-8")
