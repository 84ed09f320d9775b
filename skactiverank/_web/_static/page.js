// Every form works without this script. It adds single keys, sends a form without
// leaving the page, so that a failure can be shown, and keeps waiting pages fresh.
"use strict";

const PATIENCE_MS = 20000;
const BUSY_MS = 500; // a reply that takes longer gets a sign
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

function say(text, kind, className = "refusal") {
  const line = Object.assign(document.createElement("p"), { className, textContent: text });
  line.dataset.kind = kind;
  document.querySelector("#message").replaceChildren(line);
}

const controls = () => [...main().querySelectorAll("a, button, input:not([type=hidden]), textarea, summary")];

// Replaces the content, and returns the control that is now where this one was.
function show(page, control = document.activeElement) {
  const place = controls().indexOf(control);
  main().replaceWith(page.querySelector("main"));
  restoreDrafts();
  return controls()[place];
}

// Text that is not saved yet outlasts a reload, another form and a visit to another page.
function restoreDrafts() {
  for (const field of document.querySelectorAll("[data-draft]")) {
    field.value = sessionStorage.getItem(field.dataset.draft) ?? field.value;
    markDraft(field);
  }
}

const markDraft = (field) => field.classList.toggle("edited", field.value !== field.defaultValue);

function findColumns(wanted) {
  for (const cell of document.querySelectorAll(".cells > div")) {
    const texts = [...cell.querySelectorAll("dt, .value")].map((part) => part.textContent);
    cell.hidden = !texts.join(" ").toLowerCase().includes(wanted.toLowerCase());
  }
  document.querySelector("#no-match").hidden = !!document.querySelector(".cells > :not([hidden])");
}

// Shows the reply to a form. One that works in place keeps its button under the pointer.
function showReply(page, form, button) {
  const top = button?.getBoundingClientRect().top;
  const successor = show(page, button);
  document.querySelector("#message").replaceChildren(...page.querySelector("#message").children);
  if ("inPlace" in form.dataset) {
    if (successor) scrollBy(0, successor.getBoundingClientRect().top - top);
    return (successor ?? main()).focus({ preventScroll: true });
  }
  main().querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function send(form, button) {
  // With no reply of ours, the server may have saved the form before it failed.
  const doubt = (why) => say(`This may not be saved. ${why} Send it again: nothing counts twice.`, "answer");
  const sign = setTimeout(say, BUSY_MS, "Saving…", "busy", "notice");
  isSending = true;
  generation += 1;
  main().setAttribute("aria-busy", "true");
  try {
    const body = new URLSearchParams(new FormData(form, button));
    const { response, page, why } = await load(form.action, { method: "POST", body });
    if (why) return response.status < 500 ? say(`Not saved. ${why}`, "answer") : doubt(why);
    if (response.redirected) return location.assign(response.url);
    for (const field of response.ok && body.get("do") !== "undo" ? form.querySelectorAll("[data-draft]") : []) {
      sessionStorage.removeItem(field.dataset.draft);
    }
    showReply(page, form, button);
  } catch {
    doubt("The server did not answer.");
  } finally {
    clearTimeout(sign);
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
      if (why) say(why, "poll");
      else if (!isTyping() && !page.querySelector("main").isEqualNode(main())) {
        const hadFocus = main().contains(document.activeElement);
        const successor = show(page);
        if (hadFocus) ((main().dataset.poll && successor) || main().querySelector("h1")).focus({ preventScroll: true });
      }
    } catch {
      if (!document.querySelector("#message [data-kind=answer]")) {
        say("The server does not answer. This page keeps trying.", "poll");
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
      if (event.key === "Enter") field.parentElement.querySelector("[data-on-enter]")?.click();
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
  if (!target.dataset.draft) return;
  sessionStorage.setItem(target.dataset.draft, target.value);
  markDraft(target);
});

restoreDrafts();
schedule();
