"""Imports go one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import skactiverank

LAYERS = [
    {"_base", "exceptions"},
    {"_tables", "datasets", "oracles"},
    {"partitions", "policies", "metrics", "exploration", "scenarios", "_certificate"},
    {"_quality"},
    {"_models"},
    {"_study"},
    {"_rankers"},
    {"_campaign"},
    {"plots", "report"},
    {"_cli", "_web", "benchmarks", "__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
ROOT = Path(skactiverank.__file__).parent


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, _, rest = (prefix + alias.name).partition(".")
                if package == "skactiverank":
                    yield rest.partition(".")[0]


@pytest.mark.slow
def test_no_part_imports_from_a_later_layer_or_in_a_circle():
    uses = {part: set() for part in LEVEL}
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        part = path.relative_to(ROOT).parts[0].removesuffix(".py")
        uses[part] |= set(imported_parts(path)) & LEVEL.keys() - {part}
    assert [(a, b) for a in uses for b in uses[a] if LEVEL[b] > LEVEL[a]] == []
    assert set(TopologicalSorter(uses).static_order()) == set(LEVEL)


@pytest.mark.slow
def test_importing_loads_no_plotting_web_or_terminal_library():
    # Some releases of scikit-learn load Rich themselves, hence the baseline.
    code = (
        "import sys, pandas, sklearn.ensemble; before = set(sys.modules); "
        "from skactiverank import *; print(*set(sys.modules) - before)"
    )
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {
        "matplotlib",
        "rich",
        "typer",
        "jinja2",
        "modAL",
        "flask",
        "waitress",
    } & set(output.stdout.split())


def test_the_list_of_commands_loads_no_numerical_library():
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
        "from skactiverank._cli import main; main(['--help'])"
    )
    output = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert {"init", "typer"} <= set(output.stdout.split())
    assert not {"numpy", "pandas", "sklearn"} & set(output.stdout.split())


@pytest.mark.parametrize("part", ["_cli", "_web", "benchmarks"])
def test_front_ends_reach_a_campaign_only_by_what_its_folder_exports(part):
    inside = ("_storage", "CampaignFile", "skactiverank._campaign._")
    folder = Path(skactiverank.__file__).parent / part
    sources = {p.name: p.read_text(encoding="utf-8") for p in folder.rglob("*.py")}
    assert sources
    assert [(n, word) for n in sources for word in inside if word in sources[n]] == []
