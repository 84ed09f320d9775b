"""The MkDocs hook that adds what lies outside docs/ to the site.

The README is the home page, and its table of pages is the menu, so pages are listed once.

Each script in examples/ is run and becomes a tutorial. Its docstring is the page's title
and opening. Each `# %% Heading` starts a section, whose first comment is its prose. What
its code prints, and the pictures and reports that it saves, follow the code.
"""

import ast
import contextlib
import io
import posixpath
import re
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
ROOT_PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "CONTRIBUTING.md": "contributing.md",
}
INDEX_ROW = re.compile(r"^\| (?:\*\*(.+?)\*\*|\[(.+?)\]\((.+?)\)) \|", re.MULTILINE)
LINK = re.compile(r"(?<=\]\()(?!https?:)[\w./-]+(?=[)#])")
SECTION = re.compile(r"^# %% (.*)\n((?:#.*\n)*)", re.MULTILINE)
SHOWN_AS = {".png": "![{heading}]({name})", ".html": "[Open {name}]({name})"}


def tutorial(script: Path) -> dict[str, str | bytes]:
    """Run a script, and return its page and the files that the page shows, by name."""
    source = script.read_text(encoding="utf-8")
    opening, *sections = SECTION.split(source)
    title, _, introduction = ast.get_docstring(ast.parse(opening)).partition("\n\n")
    page, files = [f"# {title.rstrip('.')}", introduction], {}
    namespace = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for heading, comment, code in zip(*[iter(sections)] * 3, strict=True):
            # Blank lines in front keep the script's line numbers in a traceback.
            above = "\n" * source[: source.index(code)].count("\n")
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(compile(above + code, script, "exec"), namespace)
            prose = re.sub(r"(?m)^# ?", "", comment)
            page += [f"## {heading}", prose, f"```python\n{code.strip()}\n```"]
            if printed := output.getvalue().strip("\n"):
                page.append(f"```text\n{printed}\n```")
            for path in sorted(Path().iterdir()):
                if path.suffix in SHOWN_AS and path.name not in files:
                    files[path.name] = path.read_bytes()
                    page.append(
                        SHOWN_AS[path.suffix].format(heading=heading, name=path)
                    )
    page.append(f"To run all of this: `python examples/{script.name}`.")
    return {**files, "index.md": "\n\n".join(page)}


def index() -> dict[str, dict[str, str]]:
    """Return the README's table of pages: for each part, its paths by title."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    parts = {}
    for part, title, path in INDEX_ROW.findall(readme.partition("\n## Docs\n")[2]):
        if part:
            pages = parts[part] = {}
        else:
            pages[title] = path
    return parts


def site_address(path: str) -> str:
    """Return the site's address for a path in the repository."""
    if script := re.fullmatch(r"examples/(\w+)\.py", path):
        return f"tutorials/{script[1]}/index.md"
    return ROOT_PAGES.get(path, path.removeprefix("docs/"))


def on_config(config):
    """Make the menu."""
    config.nav = [{"Home": "index.md"}] + [
        {part: [{title: site_address(path)} for title, path in pages.items()]}
        for part, pages in index().items()
    ]


def on_files(files, config):
    """Add the pages at the repository's root, and the tutorials."""
    from mkdocs.structure.files import File  # the tests need no MkDocs

    added = {page: (ROOT / name).read_bytes() for name, page in ROOT_PAGES.items()}
    for script in sorted((ROOT / "examples").glob("*.py")):
        for name, content in tutorial(script).items():
            added[f"tutorials/{script.stem}/{name}"] = content
    for address, content in added.items():
        files.append(File.generated(config, address, content=content))
    return files


def on_page_markdown(markdown, page, **_):
    """Turn links that are written for a git host into links within the site."""
    address = page.file.src_uri
    here = posixpath.dirname(address)
    folder = "" if address in ROOT_PAGES.values() else f"docs/{here}"

    def moved(link):
        path = posixpath.normpath(posixpath.join(folder, link[0]))
        return posixpath.relpath(site_address(path), here or ".")

    return LINK.sub(moved, markdown)
