"""Who gets in, and what is refused, in Chromium."""

import shutil
import stat
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from skactiverank import Campaign

OWNERS_PAGES = ["", "queue", "rows/0", "agreement", "agreement/0", "notes", "manage"]
OWNERS_PAGES = [f"owner/{page}" for page in [*OWNERS_PAGES, "download/labels.csv"]]
FETCH = """async ([url, form]) => {
    const options = form ? {method: "POST", body: new URLSearchParams(form)} : {};
    const response = await fetch(url, options);
    return [response.status, await response.text()];
}"""


def status_of(tab, url, **form):
    status, text = tab.page.evaluate(FETCH, [url, form or None])
    assert status in (200, 409) or "debt" not in text
    return status


def form_of(tab):
    fields = "Object.fromEntries(new FormData(document.querySelector('.answer')))"
    return tab.page.evaluate(fields) | {"do": "event"}


@pytest.fixture
def other_site():
    """A second server on loopback, whose page is empty."""

    class Empty(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def test_each_link_opens_its_own_pages_and_no_others(create, serve, visit):
    campaign = create()
    server = serve(campaign)
    assert server.url.startswith("http://127.0.0.1:")
    owner, first, stranger = map(visit, server.links.values())
    seconds_home, theirs = stranger.home, form_of(stranger)["row"]
    stranger.open(server.url)
    assert stranger.status == 403
    assert "personal link" in stranger.text()
    assert status_of(stranger, server.links["first"][:-1]) == 403
    assert status_of(stranger, f"{first.home}/", **form_of(first)) == 403
    for page in ["", "answers", *OWNERS_PAGES]:
        assert status_of(stranger, f"{owner.home}/{page}") == 403
    for page in OWNERS_PAGES:
        assert status_of(first, f"{owner.home}/{page}") == 403
        assert status_of(first, f"{first.home}/{page}") == 403
    assert status_of(owner, f"{owner.home}/owner/rows/0") == 200

    mine = form_of(first)
    assert status_of(first, f"{first.home}/owner/rows/0", **mine) == 403
    assert status_of(first, f"{seconds_home}/") == 403
    assert status_of(first, f"{first.home}/answers/{theirs}") == 404
    assert status_of(first, f"{first.home}/", **mine | {"row": theirs}) == 409
    assert campaign.labels().empty


def test_forms_from_other_sites_and_foreign_hosts_are_refused(
    create, serve, visit, other_site
):
    campaign = create()
    server = serve(campaign)
    tab = visit(server.links["first"])
    page, home, form = tab.page, f"{tab.home}/", form_of(tab)
    assert status_of(tab, home, **form | {"token": ""}) == 403
    fields = "".join(f'<input name="{k}" value="{v}">' for k, v in form.items())
    # Another port of the same host gets the cookie sent, and even has the token here.
    for host, why in [("127.0.0.1", "own pages"), ("foreign.test", "personal link")]:
        page.goto(f"http://{host}:{other_site}/")
        page.set_content(f'<form method="post" action="{home}">{fields}</form>')
        with page.expect_navigation() as sent:
            page.evaluate("document.forms[0].submit()")
        assert sent.value.status == 403
        assert why in tab.text()
    assert campaign.labels().empty

    link = server.links["first"].replace("127.0.0.1", "foreign.test")
    assert page.goto(link).status == 400
    assert "does not answer to that name" in tab.text()
    page.goto(home)
    assert status_of(tab, home, **form) == 200


def test_the_policy_stops_scripts_and_images_that_are_not_ours(
    create, serve, visit, other_site
):
    tab = visit(serve(create()).links["first"])
    blocked = tab.page.evaluate(
        """url => new Promise(done => {
            const seen = [];
            document.addEventListener("securitypolicyviolation", event => {
                if (seen.push(event.effectiveDirective) === 2) done(seen.sort());
            });
            const script = document.createElement("script");
            script.textContent = "window.ran = true";
            document.body.append(script, Object.assign(new Image(), {src: url}));
            setTimeout(done, 20000, seen);
        })""",
        f"http://foreign.test:{other_site}/",
    )
    assert blocked == ["img-src", "script-src-elem"]
    assert tab.page.evaluate("window.ran") is None
    assert tab.page.evaluate("document.cookie") == ""
    tab.errors.clear()


def test_large_and_malformed_forms_are_refused(create, serve, visit):
    campaign = create()
    tab = visit(serve(campaign).links["first"])
    home, form = f"{tab.home}/", form_of(tab)
    for change, status in [
        ({"note": "x" * 2001}, 400),
        ({"do": "maybe"}, 400),
        ({"row": "-1"}, 400),
        ({"row": "one"}, 400),
        ({"row": "300"}, 404),
    ]:
        assert status_of(tab, home, **form | change) == status
    tab.page.evaluate("document.querySelector('textarea').value = 'x'.repeat(2 ** 17)")
    tab.press("1")
    # The server hangs up, which the browser may notice before the status.
    assert tab.message.startswith(
        ("Not saved. The server gave error 413", "This may not be saved")
    )
    assert campaign.labels().empty


def test_a_renewed_link_ends_the_old_one_at_once_and_for_good(create, serve, visit):
    campaign = create()
    server = serve(campaign)
    owner, first = visit(server.links["owner"]), visit(server.links["first"])
    owner.follow("Manage")
    owner.renew("first")
    first.press("1")
    assert first.message.startswith("Not saved. These pages open only")
    assert status_of(first, server.links["first"]) == 403
    assert campaign.labels().empty
    new = owner.text("#renewed .secret")
    owner.renew("owner")
    assert owner.text("h1") == "Manage"

    server.stop()
    again = serve(campaign, team=["first"], port=server.port)
    assert again.links["first"] == new
    assert "Not let in until named again: second" in again.printed
    for name in ("owner", "first", "second"):
        assert status_of(first, server.links[name]) == 403
    assert status_of(first, new) == 200


def test_links_stay_out_of_the_campaign_file(create, serve):
    campaign = create()
    links = serve(campaign).links
    kept = campaign.path.with_name("loans.campaign.links")
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    copy = Campaign.open(shutil.copy(campaign.path, campaign.path.with_name("copy")))
    for link in links.values():
        assert link.rpartition("/")[2].encode() not in copy.path.read_bytes()
