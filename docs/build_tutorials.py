"""A MkDocs hook that runs each script in examples/ and makes a page of it.

A script's docstring is the page's title and opening. Each `# %% Heading` starts a section,
whose first comment is its prose. What its code prints, and the pictures and reports that it
saves, follow the code.
"""

import ast
import contextlib
import io
import re
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
SECTION = re.compile(r"^# %% (.*)\n((?:#.*\n)*)", re.MULTILINE)
LINK_TO_SCRIPT = re.compile(r"\]\(\.\./examples/(\w+)\.py\)")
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


def on_files(files, config):
    """Add the tutorials to the site."""
    from mkdocs.structure.files import File  # the tests need no MkDocs

    for script in sorted(EXAMPLES.glob("*.py")):
        for name, content in tutorial(script).items():
            address = f"tutorials/{script.stem}/{name}"
            files.append(File.generated(config, address, content=content))
    return files


def on_page_markdown(markdown, **_):
    """Lead a link to a script, which works on a git host, to its page instead."""
    return LINK_TO_SCRIPT.sub(r"](tutorials/\1/index.md)", markdown)
