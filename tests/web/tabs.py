"""One person's browser."""

from contextlib import contextmanager

DESKTOP, SMALL_PHONE = {"width": 1280, "height": 800}, {"width": 320, "height": 568}
KEYS = {"bad": "1", "good": "0"}
_READY = "performance.now() > lastKeyTime + SLIP_MS"


class Tab:
    """A page with cookies of its own, which remembers its requests and its errors."""

    def __init__(self, context):
        self.page, self.requests, self.errors = context.new_page(), [], []
        self.page.set_default_timeout(60_000)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("console", self._note_violation)
        self._tools = context.new_cdp_session(self.page)
        self._tools.send("Page.enable")

    def open(self, url, with_policy=True, with_script=True):
        """Start afresh on an address."""
        self.page.context.clear_cookies()
        self.page.unroute_all(behavior="ignoreErrors")
        self.requests.clear()
        self.errors.clear()
        self.page.set_viewport_size(DESKTOP)
        self._tools.send("Page.setBypassCSP", {"enabled": not with_policy})
        self._tools.send(
            "Emulation.setScriptExecutionDisabled", {"value": not with_script}
        )
        self.status = self.page.goto(url).status

    def rest(self):
        """Let go of the keys, and stop polling."""
        for key in ("1", "Enter"):
            self.page.keyboard.up(key)
        self.page.evaluate(
            "if (window.schedule) { schedule(0); schedule = () => {};"
            " sessionStorage.clear() }"
        )

    @property
    def row(self):
        return self.text("#row-id")

    @property
    def message(self):
        return self.text("#message")

    @property
    def home(self):
        """The start of this person's addresses."""
        return "/".join(self.page.url.split("/")[:4])

    @property
    def words(self):
        """The content, with single spaces."""
        return " ".join(self.text().split())

    def text(self, selector="main"):
        """Return what is shown there now, or None if there is no such element."""
        script = "selector => document.querySelector(selector)?.innerText"
        return self.page.evaluate(script, selector)

    def wait_for(self, words, selector="main"):
        self._until(
            "document.querySelector(a[0])?.innerText.includes(a[1])", selector, words
        )

    def next_row(self):
        """Return the row on the screen once one is there, or None at the end."""
        ends = "/Nothing is left|No row is free/.test(document.body.innerText)"
        self._until(f"(document.querySelector('#row-id') || {ends}) && {_READY}")
        return self.row

    def press(self, key):
        """Press a key that sends a form, and wait for the outcome."""
        self._until(_READY)
        with self._sending():
            self.page.keyboard.press(key)

    def click(self, name):
        """Click a button that sends a form, and wait for the outcome."""
        with self._sending():
            self.page.get_by_role("button", name=name).first.click()

    def follow(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("link", name=name, exact=True).first.click()

    def renew(self, name):
        self.page.locator("summary", has_text=f"Renew the link of {name}").click()
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=f"End the old link of {name}").click()

    def answer(self, key):
        """Press a key on the next row, and return that row."""
        row = self.next_row()
        self.press(key)
        return row

    def tab_to(self, words):
        """Press Tab until the focus is on a control with these words."""
        for _ in range(40):
            self.page.keyboard.press("Tab")
            if words in self.text(":focus"):
                return
        raise AssertionError(f"The keyboard does not reach {words!r}.")

    def write_note(self, note):
        self.page.keyboard.press("n")
        self.page.keyboard.insert_text(note)
        self.page.keyboard.press("Enter")

    @contextmanager
    def _sending(self):
        with self.page.expect_request(lambda request: request.method == "POST"):
            yield
        self._until("!document.querySelector('[aria-busy]')")

    def _until(self, condition, *arguments):
        # Playwright's own wait evaluates text, which the pages' policy forbids.
        script = f"""a => new Promise((done, fail) => {{
            setTimeout(() => fail(new Error(document.body.innerText)), 60000);
            const look = () => ({condition}) ? done() : setTimeout(look, 10);
            look();
        }})"""
        self.page.evaluate(script, list(arguments))

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)
