"""With the same seed, the same rows are asked and the same scores given as at 986ae67.

The release is taken from git and run here, since last digits differ between machines.
"""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def seeded_runs(source):
    done = subprocess.run(
        [sys.executable, HERE / "seeded_runs.py"],
        env=os.environ | {"PYTHONPATH": str(source)},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


@pytest.mark.slow
def test_seeded_runs_match_the_release(tmp_path):
    archive = tmp_path / "release.zip"
    try:
        command = ["git", "archive", "--output", archive, "986ae67", "skactiverank"]
        subprocess.run(command, cwd=ROOT, check=True)
    except (OSError, subprocess.CalledProcessError):
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("the release's commit is not in this checkout")
    with zipfile.ZipFile(archive) as files:
        files.extractall(tmp_path)
    released, current = seeded_runs(tmp_path), seeded_runs(ROOT)
    differing = [
        (run, part)
        for run, outcome in released.items()
        for part, value in outcome.items()
        if current[run][part] != value
    ]
    assert len(released) > 20
    assert differing == []
