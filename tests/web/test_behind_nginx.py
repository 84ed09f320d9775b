"""The docs' TLS recipe, through a real nginx on loopback."""

import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

from .servers import installed

DOCS = Path(__file__).parents[2] / "docs/labelling.md"
FRAME = """daemon off; master_process off; pid {0}/pid; events {{}}
http {{
    access_log {0}/access.log;
    client_body_temp_path {0}; proxy_temp_path {0}; fastcgi_temp_path {0};
    uwsgi_temp_path {0}; scgi_temp_path {0};
    {1}
}}"""


@pytest.fixture
def nginx(tmp_path):
    """Yield a free port, and a call that starts the recipe on it before a server."""
    program, started = installed("nginx"), []
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x"
    files = "-out labels.pem -keyout labels.key"
    command = [installed("openssl"), *request.split(), *files.split()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def start(server):
        recipe = re.search(r"```nginx\n(.*?)```", DOCS.read_text("utf-8"), re.S)[1]
        for ours, here in {
            "listen 443": f"listen 127.0.0.1:{port}",
            "labels.example.org": "labels.test",
            "/etc/ssl": str(tmp_path),
            "/var/log/nginx": str(tmp_path),
            "127.0.0.1:8642": f"127.0.0.1:{server}",
        }.items():
            assert ours in recipe
            recipe = recipe.replace(ours, here)
        (conf := tmp_path / "nginx.conf").write_text(FRAME.format(tmp_path, recipe))
        started.append(subprocess.Popen([program, "-e", "stderr", "-c", conf]))
        while not (tmp_path / "pid").exists():
            assert started[0].poll() is None
            time.sleep(0.01)

    yield port, start
    for process in started:
        process.terminate()
        process.wait()


@pytest.mark.parametrize("path", ["", "/team"])
def test_the_recipe_never_leaves_tls(create, serve, visit, nginx, tmp_path, path):
    campaign, (port, start) = create(), nginx
    (plain := serve(campaign)).stop()
    url = f"https://labels.test:{port}{path}"
    server = serve(campaign, "--url", url, port=plain.port)
    start(plain.port)
    tab = visit(server.links["first"] + "/")
    home, row = tab.page.url, tab.answer("1")
    assert campaign.labels().to_dict() == {row: "bad"}
    assert [cookie["secure"] for cookie in tab.page.context.cookies()] == [True]
    assert tab.page.goto(home.removesuffix("/")).status == 200
    assert tab.page.url == home

    owner = visit(server.links["owner"])
    assert owner.page.goto(owner.page.url.removesuffix("/")).status == 200
    owner.follow("Manage")
    owner.renew("owner")
    assert (link := owner.text("#renewed .secret")).startswith(f"{url}/join/")
    assert all(sent.startswith(url) for sent in [*tab.requests, *owner.requests])

    server.stop()
    tab.press("0")
    assert tab.message.startswith("This may not be saved")
    assert owner.page.goto(link).status == 502
    logs = [log.read_text() for log in tmp_path.glob("*.log")]
    assert len(logs) == 2
    assert not [log for log in logs if "/join/" in log]
