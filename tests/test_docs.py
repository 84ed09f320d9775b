"""The README, the docs and the examples run, and print what they are shown to print.

A page's `python` blocks and `$ skactiverank` commands run in order, in one empty folder.
A `text` or `sql` block right after a `python` block is its output, as are the lines under
a command. Its sentences and headings must be those of a real run. Numbers and the rows of
tables may differ. One line of `...` stands for lines that are left out.

To rewrite the outputs from a real run, with any picture in docs/figures that a page's code
saves under the same name, run this file as a script: on every page, or on those named.
"""

import contextlib
import io
import re
import runpy
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import skactiverank
from skactiverank._cli import main
from skactiverank.benchmarks.__main__ import _BENCHMARKS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
SCRIPTS = sorted((ROOT / "examples").glob("*.py"))
SITE = runpy.run_path(str(ROOT / "docs/build_site.py"))
BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```(?:text|sql)\n(?P<shown>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(
    r"^\$ skactiverank (?P<code>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ |```).*\n)+)?",
    re.MULTILINE,
)
TABLE_ROW = re.compile(r"  .*\d|\d.*  ")


def text(page):
    return page.read_text(encoding="utf-8")


def run_python(code, namespace):
    exec(compile(code, "page", "exec"), namespace)


def run_command(line, _):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(shlex.split(line.replace("\\\n", " ")))


def steps(source):
    """Return a page's blocks and commands in order, each with the way to run it."""
    kinds = [(BLOCK, run_python), (COMMAND, run_command)]
    found = [(match, run) for kind, run in kinds for match in kind.finditer(source)]
    return sorted(found, key=lambda step: step[0].start())


def abridged(printed, shown):
    """Leave out as much of the output as the page does."""
    lines = [line.rstrip() for line in printed.strip("\n").splitlines()]
    old = shown.splitlines()
    if "..." in (stripped := [line.strip() for line in old]):
        gap = stripped.index("...")
        lines[gap : len(lines) - (len(old) - gap - 1)] = [old[gap]]
    return "".join(f"{line}\n" for line in lines)


def words(output):
    """The words of sentences and headings, which a change in the numbers leaves alone."""
    lines = [line for line in output.splitlines() if not TABLE_ROW.search(line)]
    return set(re.findall(r"\b[^\W\d]\w*", "\n".join(lines)))


def outputs(source):
    """Run a page's code in order. Yield each output's place, and what belongs there."""
    namespace = {"__name__": "page"}
    for match, run in steps(source):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            run(match["code"], namespace)
        if match["shown"] is not None:
            yield (
                slice(*match.span("shown")),
                abridged(printed.getvalue(), match["shown"]),
            )


def with_fresh_outputs(source):
    for place, output in reversed(list(outputs(source))):
        source = source[: place.start] + output + source[place.stop :]
    return source


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if steps(text(page))], ids=lambda p: p.name
)
def test_code_prints_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = text(page)
    for place, output in outputs(source):
        advice = f"Run `python tests/test_docs.py {page.relative_to(ROOT)}`."
        assert source[place], advice
        assert words(source[place]) == words(output), advice


def test_only_outputs_are_rewritten():
    page = (
        "```python\nn = 5\n```\n\nProse\n\n```text\nkept\n```\n\n"
        "```python\nprint(*range(n), sep='\\n')\n```\n\n```text\n{}\n...\n{}\n```\n"
    )
    assert with_fresh_outputs(page.format(7, 8)) == page.format(0, 4)


def test_outputs_may_differ_in_numbers_but_not_in_words():
    assert words("AUC 0.7 (1e-3 to 1,000)") == words("AUC -0.81\n(2.5e0 to 9)")
    assert words("AUC 0.7") != words("Gini 0.7")
    assert words("column  psi\nage     0.1") == words("column  psi\nincome  0.2")
    assert words("column  psi\nage     0.1") != words("column  PSI\nage     0.1")


def anchors(page):
    """The anchors of a page's headings, as both MkDocs and a git host make them."""
    prose = re.sub(r"(?ms)^```.*?^```", "", text(page))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_index_lists_every_page_once():
    listed = [ROOT / p for part in SITE["index"]().values() for p in part.values()]
    assert sorted([ROOT / "README.md", *listed]) == sorted(PAGES + SCRIPTS)


def test_every_picture_is_shown():
    shown = {
        (page.parent / target).resolve()
        for page in PAGES
        for target in re.findall(r"!\[.*\]\((.*)\)", text(page))
    }
    assert shown == set((ROOT / "docs/figures").glob("*.png"))


def test_every_benchmark_has_its_figures_in_one_place():
    commands = r"python -m skactiverank\.benchmarks ([a-z_]+)"
    places = [(n, p) for p in PAGES for n in re.findall(commands, text(p))]
    assert sorted(name for name, _ in places) == sorted(_BENCHMARKS)
    assert all("measurements" in page.name for _, page in places)


def test_the_reference_has_every_public_name():
    modules = Path(skactiverank.__file__).parent.glob("[a-z]*")
    public = {path.stem for path in modules if path.suffix in ("", ".py")}
    listed = re.findall(
        r"(?m)^::: skactiverank\.(\w+)", text(ROOT / "docs/reference.md")
    )
    assert set(listed) == public | set(skactiverank.__all__)


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda p: p.name)
def test_examples_make_tutorials(script):
    files = SITE["tutorial"](script)
    page = files["index.md"]
    assert page.count("```python") == text(script).count("# %%")
    assert "```text" in page
    pictures = re.findall(r"!\[.*\]\((.*)\)", page)
    assert {files[name][:4] for name in pictures} == {b"\x89PNG"}


def photograph(report, picture):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1000, "height": 920})
        tab.goto(report.resolve().as_uri())
        tab.screenshot(path=picture)


def refresh(page):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        source = with_fresh_outputs(text(page))
        page.write_text(source, encoding="utf-8", newline="\n")
        for target in re.findall(r"!\[.*\]\((.*)\)", source):
            saved = Path(Path(target).name)
            if saved.with_suffix(".html").exists():
                photograph(saved.with_suffix(".html"), saved)
            if saved.exists():
                shutil.copyfile(saved, page.parent / target)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        print(page.name)
        refresh(page)
