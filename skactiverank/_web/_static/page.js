// Every form works without this script. It adds single keys, sends a form without
// leaving the page, so that a failure can be shown, and keeps waiting pages fresh.
"use strict";

const PATIENCE_MS = 20000;
const SLIP_MS = 200; // a second key this soon is a slip of the finger, and no answer
const main = () => document.querySelector("main");
let isSending = false;
let generation = 0; // counts what was sent, so that an overtaken poll is dropped
let timer;
let lastKeyTime = -Infinity;

async function load(url, options) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(url, { ...options, signal });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const why = page.querySelector("#why")?.textContent;
  const isOurs = page.querySelector("main") && !why;
  return { response, page, why: isOurs ? null : why || `The server gave error ${response.status}.` };
}

function warn(text, kind) {
  const line = Object.assign(document.createElement("p"), { className: "refusal", textContent: text });
  line.dataset.kind = kind;
  document.querySelector("#message").replaceChildren(line);
}

// Replaces the content, and returns the control that is now where the focus was.
function show(page) {
  const controls = () => [...main().querySelectorAll("a, button, input:not([type=hidden]), textarea, summary")];
  const place = controls().indexOf(document.activeElement);
  const wanted = document.querySelector("#finder")?.value;
  main().replaceWith(page.querySelector("main"));
  if (wanted && document.querySelector("#finder")) findColumns(wanted);
  restoreDraft();
  return controls()[place];
}

// A note that is not sent yet outlasts a reload, and an undo of the row before.
const draftKey = () => `${location.pathname} ${document.querySelector("#row-id")?.textContent}`;

function restoreDraft() {
  const note = document.querySelector("[name=note]");
  if (note) note.value = sessionStorage.getItem(draftKey()) ?? note.value;
}

function findColumns(wanted) {
  document.querySelector("#finder").value = wanted;
  for (const cell of document.querySelectorAll(".cells > div")) {
    const texts = [...cell.querySelectorAll("dt, .value")].map((part) => part.textContent);
    cell.hidden = !texts.join(" ").toLowerCase().includes(wanted.toLowerCase());
  }
}

async function send(form, button) {
  isSending = true;
  generation += 1;
  main().setAttribute("aria-busy", "true");
  try {
    const body = new URLSearchParams(new FormData(form, button));
    const { response, page, why } = await load(form.action, { method: "POST", body });
    if (why) return warn(`Not saved. ${why}`, "answer");
    if (new URL(response.url).pathname !== location.pathname) return location.assign(response.url);
    if (body.has("note")) sessionStorage.removeItem(draftKey());
    const successor = show(page);
    document.querySelector("#message").replaceChildren(...page.querySelector("#message").children);
    if ("inPlace" in form.dataset && successor) return successor.focus({ preventScroll: true });
    main().querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  } catch {
    warn("Not saved: the server did not answer. Try again when it is back. Nothing counts twice.", "answer");
  } finally {
    isSending = false;
    main().removeAttribute("aria-busy");
    schedule();
  }
}

async function poll() {
  const isTyping = () => document.activeElement.matches("input, textarea");
  const started = generation;
  if (!document.hidden && !isSending && !isTyping()) {
    try {
      const { page, why } = await load(location.href);
      if (started !== generation) return;
      document.querySelector("#message [data-kind=poll]")?.remove();
      if (why) warn(why, "poll");
      else if (!isTyping() && !page.querySelector("main").isEqualNode(main())) {
        const hadFocus = main().contains(document.activeElement);
        const successor = show(page);
        if (hadFocus) ((main().dataset.poll && successor) || main().querySelector("h1")).focus({ preventScroll: true });
      }
    } catch {
      if (!document.querySelector("#message [data-kind=answer]")) {
        warn("The server does not answer. This page keeps trying.", "poll");
      }
      return schedule(3);
    }
  }
  schedule();
}

function schedule(seconds = main().dataset.poll) {
  clearTimeout(timer);
  if (seconds) timer = setTimeout(poll, 1000 * seconds);
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  if (!isSending) send(event.target, event.submitter);
});

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  // A key that is held down must not label rows that nobody has read.
  if (event.repeat && event.key === "Enter" && event.target.closest("button")) return event.preventDefault();
  const field = event.target.closest("input, textarea");
  if (field) {
    const isDone = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
    if (isDone && field.hasAttribute("aria-keyshortcuts")) {
      event.preventDefault();
      main().querySelector("h1").focus({ preventScroll: true });
    }
    return;
  }
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (one) => one.getAttribute("aria-keyshortcuts") === event.key.toLowerCase(),
  );
  if (!control) return;
  event.preventDefault();
  if (event.repeat) return;
  if (control.matches("input, textarea")) return control.focus();
  if (event.timeStamp < lastKeyTime + SLIP_MS) return;
  lastKeyTime = event.timeStamp;
  control.click();
});

// The second click of a double click would land on the next row's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

document.addEventListener("input", ({ target }) => {
  if (target.id === "finder") findColumns(target.value);
  if (target.name === "note") sessionStorage.setItem(draftKey(), target.value);
});

restoreDraft();
schedule();
