import gzip
import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

HERE = Path(__file__).parent
RELEASE = HERE.parent / "fixtures" / "986ae67"


@pytest.fixture(scope="session")
def writer():
    """The script that wrote the fixtures, which knows their pools and settings."""
    return SimpleNamespace(**runpy.run_path(str(HERE / "write_fixtures.py")))


@pytest.fixture(scope="session")
def loans():
    return pd.read_parquet(RELEASE / "loans.parquet")


@pytest.fixture(scope="session")
def recorded():
    return json.loads(gzip.decompress((RELEASE / "recorded.json.gz").read_bytes()))


@pytest.fixture
def unpack(tmp_path):
    def unpack(name, folder=RELEASE):
        path = tmp_path / name
        path.write_bytes(gzip.decompress((folder / f"{name}.gz").read_bytes()))
        return path

    return unpack
