"""The server as a process: kills, refits, proxies and bad options."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import pandas as pd
import pytest

import skactiverank
from skactiverank._cli import main

from .servers import Server

QUESTION = re.compile(r'class="answer">.*?value="(\w+)".*?value="(\d+)"', re.DOTALL)


class Client:
    """Sends what a labeller's page would."""

    def __init__(self, link, port, **headers):
        self.port, self.headers = port, headers
        welcome = self.send(urlsplit(link).path)[0]
        self.home, self.cookie = (
            welcome.headers["Location"],
            welcome.headers["Set-Cookie"],
        )
        self.headers["Cookie"] = self.cookie.partition(";")[0]
        self.headers["Content-Type"] = "application/x-www-form-urlencoded"
        self.page = ""

    def send(self, path, **form):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as line:
            line.request("POST" if form else "GET", path, urlencode(form), self.headers)
            response = line.getresponse()
            return response, response.read().decode()

    def answer(self):
        """Label the next row by its parity, and return it once that is confirmed."""
        while (found := QUESTION.search(self.page)) is None:
            self.page = self.send(self.home)[1]
        token, row = found[1], int(found[2])
        do = "event" if row % 2 else "other"
        response, self.page = self.send(self.home, token=token, row=row, do=do)
        if not self.page.endswith("</html>"):
            raise HTTPException("The page was cut off.")
        assert response.status == 200, self.page
        return row


def test_fifty_kills_lose_no_confirmed_answer(create, serve):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"grade": rng.choice(list("ABCD"), 5000)})
    campaign = create(
        X, partition="segments", budget=5000, stop="budget", batch_size=10
    )
    confirmed = []

    def label_until_killed(client):
        with suppress(OSError, HTTPException):
            while True:
                confirmed.append(client.answer())

    for _ in range(50):
        server, n_before = serve(campaign), len(confirmed)
        clients = [Client(server.links[n], server.port) for n in ("first", "second")]
        with ThreadPoolExecutor(2) as threads:
            runs = [threads.submit(label_until_killed, client) for client in clients]
            while len(confirmed) == n_before and not any(run.done() for run in runs):
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.03))
            server.stop(signal.SIGKILL)
        for run in runs:
            run.result()
        assert len(confirmed) > n_before
    labels = campaign.labels()
    assert len(set(confirmed)) == len(confirmed)
    assert set(confirmed) <= set(labels.index)
    assert ((labels == "bad") == (labels.index % 2 == 1)).all()
    told = campaign.log().query("action == 'tell'")["id"]
    assert sorted(told) == labels.index.tolist()
    assert campaign.status().n_rounds > 5


def test_the_real_command_starts_its_workers_and_stops_on_ctrl_c(create):
    campaign = create()
    command = [sys.executable, "-m", "skactiverank", "serve", campaign.path, "--port=0"]
    with subprocess.Popen(
        [*command, "--labeller=first"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        server = Server(process.pid, process.stdout)
        try:
            server.wait_for_links()
            row = Client(server.links["first"], server.port).answer()
        finally:
            server.stop(signal.SIGINT)
    assert process.returncode == 0
    assert server.printed.endswith("Every answer that a page confirmed is saved.\n")
    assert campaign.labels().index.tolist() == [f"L{row:03}"]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_answers_go_on_while_the_workers_stand_still_or_die(create, serve):
    campaign = create(budget=100, batch_size=10)
    server = serve(campaign)
    children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text()
    workers = [int(pid) for pid in children.split()]
    assert len(workers) == 2
    # The owner waits for one of them, so neither may yield to other programs.
    priorities = {os.getpriority(os.PRIO_PROCESS, p) for p in [server.pid, *workers]}
    assert len(priorities) == 1
    try:
        for pid in workers:
            os.kill(pid, signal.SIGSTOP)
        owner = Client(server.links["owner"], server.port)
        assert "Working out the estimates" in owner.send(owner.home)[1]
        client = Client(server.links["first"], server.port)
        assert len({client.answer() for _ in range(10)}) == len(campaign.labels()) == 10
        assert "Choosing the next rows" in client.page
    finally:
        for pid in workers:
            os.kill(pid, signal.SIGKILL)
    assert "could not be chosen" in client.send(client.home)[1]
    assert "The background process ended" in owner.send(owner.home)[1]


def test_behind_a_proxy_with_tls_and_a_path(create, serve):
    campaign = create()
    first = serve(campaign)
    first.stop()
    url = "https://labels.example.org/team"
    server = serve(campaign, "--url", url, "--renew", "first", port=first.port)
    assert server.url == url
    assert "unencrypted" not in server.printed
    for name, link in server.links.items():
        assert (link[-32:] == first.links[name][-32:]) == (name != "first")
    headers = {"Host": "labels.example.org", "Origin": "https://labels.example.org"}
    client = Client(server.links["first"], first.port, **headers)
    assert client.home.startswith("/team/")
    assert f"Secure; HttpOnly; Path={client.home};" in client.cookie
    client.answer()
    assert 'src="/team/static/page.js"' in client.page
    client.headers["Origin"] = "https://other.example.org"
    with pytest.raises(AssertionError, match="did not come from"):
        client.answer()
    assert len(campaign.labels()) == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--double 20", "from 0 to 1"),
        ("--hold 0", "above 0 minutes"),
        ("--url labels.example.org", "the address that browsers use"),
        ("--labeller Owner", "is taken"),
        ("--labeller a --labeller A", "is taken"),
        ("--renew nobody", "no link to renew"),
    ],
)
def test_bad_options_name_the_fix(create, capsys, options, words):
    with pytest.raises(SystemExit, match="1"):
        main(["serve", str(create().path), "--port=0", *options.split()])
    assert words in capsys.readouterr().err


def test_a_taken_port_changes_no_link(create, serve, capsys):
    campaign = create()
    server = serve(campaign)
    kept = Path(f"{campaign.path}.links")
    before = kept.read_text()
    with pytest.raises(SystemExit, match="1"):
        main(["serve", str(campaign.path), f"--port={server.port}", "--renew=owner"])
    assert "Choose another --port" in capsys.readouterr().err
    assert kept.read_text() == before


def test_the_pages_hold_no_sql():
    sql = re.compile(r"sqlite|\.execute\(|\b(SELECT|INSERT|UPDATE|DELETE)\b")
    folder = Path(skactiverank.__file__).parent
    assert sql.search((folder / "_campaign/_storage/_database.py").read_text("utf-8"))
    sources = {p.name: p.read_text("utf-8") for p in (folder / "_web").glob("*.py")}
    assert "_labelling.py" in sources
    assert [name for name, text in sources.items() if sql.search(text)] == []
