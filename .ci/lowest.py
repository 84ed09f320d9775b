"""Print the lowest version that pyproject.toml allows of each library that users get."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["serve"] + extras["sql"]:
    name, floor = requirement.split(">=")
    print(f"{name}=={floor}")
