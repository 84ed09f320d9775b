import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from skactiverank import ActiveBipartiteRanker, Campaign

from .servers import Launcher, installed
from .tabs import Tab

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    # No name resolves but those in .test, which lead to the servers of these tests.
    "--host-resolver-rules=MAP *.test 127.0.0.1,MAP * ~NOTFOUND,EXCLUDE 127.0.0.1",
    # The rest start fewer processes, which halves the processor time.
    "--renderer-process-limit=1",
    "--process-per-site",
    "--disable-site-isolation-trials",
    "--disable-software-rasterizer",
    "--disable-features=HttpsUpgrades,InitialWebUI,PaintHolding,PreloadTopChromeWebUI,"
    "RenderDocument,SpareRendererForSitePerProcess,WebUIOmniboxAimPopup,"
    "WebUIOmniboxPopup",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.xdist_group("web"))


@pytest.fixture(scope="package")
def launcher(tmp_path_factory):
    if not hasattr(os, "fork"):
        pytest.skip("needs fork and SIGKILL")
    launcher = Launcher(tmp_path_factory.mktemp("templates"))
    yield launcher
    launcher.close()


@pytest.fixture(scope="package")
def tabs():
    """Three tabs of one Chromium. They are kept, since a new one takes half a second."""
    program = shutil.which("chromium-browser") or installed("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        yield [Tab(browser.new_context(ignore_https_errors=True)) for _ in range(3)]
        browser.close()


@pytest.fixture
def serve(launcher):
    """Start a server on a campaign. It must print no traceback."""
    with ExitStack() as servers:

        def serve(campaign, *options, team=("first", "second"), port=0):
            names = [f"--labeller={name}" for name in team]
            server = launcher.start(campaign.path, "--port", port, *names, *options)
            servers.callback(server.stop)
            return server.wait_for_links()

        yield serve


@pytest.fixture
def visit(tabs):
    """Open an address in a tab with no cookies. No script may fail in it."""
    used = []

    def visit(url, **options):
        used.append(tab := tabs[len(used)])
        tab.open(url, **options)
        return tab

    yield visit
    for tab in used:
        tab.rest()
    assert [error for tab in used for error in tab.errors] == []


@pytest.fixture(scope="package")
def loans():
    """A simulated pool, and its labels by id."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "debt": rng.permutation(np.arange(300) * 10),
            "region": rng.choice(["north", "south"], 300),
        },
        index=[f"L{number:03}" for number in range(300)],
    )
    is_bad = X["debt"] + rng.normal(0, 500, 300) > 1700
    return X, is_bad.map({True: "bad", False: "good"})


@pytest.fixture
def create(loans, tmp_path):
    """Start a campaign on the loans."""

    def create(X=loans[0], costs=None, evaluate=None, rows=None, **settings):
        usual = {"budget": 20, "classes": ["good", "bad"], "pos_label": "bad"}
        ranker = ActiveBipartiteRanker(random_state=0, **usual | settings)
        return Campaign.create(
            tmp_path / "loans.campaign",
            X,
            sample_ids=X.index,
            ranker=ranker,
            costs=costs,
            evaluate=evaluate,
            **rows or {},
        )

    return create
