"""Every screen, with markup in every text that a user can supply, and 200 columns."""

import csv

import numpy as np
import pandas as pd

from .tabs import DESKTOP, SMALL_PHONE

FAULTS = """() => {
    const all = s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility());
    const light = colour => {
        const [r, g, b] = colour.match(/[\\d.]+/g).map(c => c / 255)
            .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = e => {
        const colour = getComputedStyle(e).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
    };
    const contrast = e => light(getComputedStyle(e).color) / light(behind(e));
    const isFaint = e => Math.max(contrast(e), 1 / contrast(e)) < 4.5;
    const hasText = e => [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim());
    const name = e => e.ariaLabel || (e.labels?.[0] ?? e).innerText.trim();
    const isInSentence = e => e.matches("p > a") && hasText(e.parentElement);
    const faults = {
        faint: all("body *").filter(hasText).filter(isFaint),
        unnamed: all("a, button, input, textarea, progress, summary").filter(e => !name(e)),
        wide: all("html, .card, button").filter(e => e.scrollWidth > e.clientWidth + 1),
        markup: all("img, main script"),
        small: all("a:not(.skip), button, input, textarea, summary")
            .filter(e => !isInSentence(e) && e.getBoundingClientRect().height < 44),
    };
    return Object.entries(faults)
        .flatMap(([kind, found]) => found.map(e => [kind, e.outerHTML.slice(0, 90)]));
}"""


def markup(place):
    return f'</textarea>"><img src=x onerror=ran=1>{{{{7*7}}}}{place}'


def check(tab, *texts):
    for size in (SMALL_PHONE, DESKTOP):
        tab.page.set_viewport_size(size)
        assert tab.page.evaluate(FAULTS) == [], (tab.page.url, size)
    assert tab.page.evaluate("window.ran") is None
    shown = tab.text("body")
    assert [text for text in texts if text not in shown] == []


def test_the_check_would_notice(create, serve, visit):
    tab = visit(serve(create()).links["first"], with_policy=False)
    check(tab)
    extra = (
        f'<p style="color: #999; width: 200vw">a</p><input><a href="">b</a>{markup("")}'
    )
    tab.page.evaluate("html => main().insertAdjacentHTML('beforeend', html)", extra)
    kinds = {kind for kind, _ in tab.page.evaluate(FAULTS)}
    assert kinds == {"faint", "unnamed", "wide", "markup", "small"}


def test_text_stays_text_and_every_screen_is_legible(create, serve, visit):
    rng = np.random.default_rng(0)
    column, cell, event = markup("column"), markup("cell") + "w" * 200, markup("event")
    name, note, advice = markup("name"), "=1+1" + markup("note"), markup("advice")
    X = pd.DataFrame(rng.random((40, 199))).add_prefix("sensor ")
    X = X.assign(**{column: cell}).set_axis([f"={markup(i)}" for i in range(40)])
    campaign = create(X, budget=3, classes=["good", event], pos_label=event)
    server = serve(campaign, "--instructions", advice, "--double", 1, team=[name])
    # The pages' own policy would hide a failure to escape.
    owner, tab = (visit(link, with_policy=False) for link in server.links.values())
    for page in ["Queue", "Agreement", "Notes", "My answers"]:  # all empty
        owner.follow(page)
        check(owner)

    row = tab.row
    check(tab, column, cell, event, name, advice)
    tab.page.keyboard.press("/")
    tab.page.keyboard.type("r 110")
    assert tab.page.locator(".cells dt:visible").all_inner_texts() == ["sensor 110"]
    tab.page.keyboard.press("Escape")
    tab.write_note(note)
    tab.press("1")
    tab.next_row()
    tab.press("0")
    tab.follow("My answers")
    check(tab, row, note, event)
    tab.follow(row)
    check(tab, row, cell)
    assert tab.page.get_by_label("Note").input_value() == note

    owner.follow("Label")
    owner.press("0")
    for page, texts in {
        "Overview": ["Up to date", name, event],
        "Queue": ["likeliest", event],
        "Notes": [note, name, row],
        "Manage": [name],
        "Agreement": [note, name, row, event],
        row: [note, name, cell, advice],
    }.items():
        owner.follow(page)
        owner.wait_for(texts[0])
        check(owner, *texts)

    log = owner.page.request.get(f"{owner.home}/owner/download/log.csv").text()
    cells = [value for line in csv.reader(log.splitlines()) for value in line]
    assert [value for value in cells if note in value]
    assert not [value for value in cells if value.startswith("=")]
    server.stop()
    tab.press("0")
    check(tab, "may not be saved")


def test_on_a_small_phone_the_row_has_three_quarters_of_the_screen(
    create, serve, visit
):
    X = pd.DataFrame(np.random.default_rng(0).random((40, 60))).add_prefix("sensor ")
    server = serve(create(X), "--instructions", "Read the whole row. " * 20)
    tab = visit(server.links["first"])
    tab.page.set_viewport_size(SMALL_PHONE)
    tab.press("1")
    tab.page.evaluate("scrollTo(0, 600)")
    n_free = tab.page.evaluate(
        """[...Array(innerHeight).keys()]
            .filter(y => document.elementFromPoint(160, y)?.closest(".row")).length"""
    )
    assert n_free >= 0.75 * SMALL_PHONE["height"]
    for name in ("bad", "good", "Cannot label", "Later", "Undo"):
        box = tab.page.get_by_role("button", name=name).bounding_box()
        assert n_free <= box["y"] <= SMALL_PHONE["height"] - 44
