"use strict";

// The server shows times in this zone from the next page on.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `time_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

document.querySelector(".menu-button")?.addEventListener("click", ({ target }) => {
  target.ariaExpanded = String(target.ariaExpanded !== "true");
});

// Live output follows its end, but only while the reader is there.
const output = document.querySelector(".output.follow");
if (output) {
  const MOST_LINES = 5000;
  const toEnd = () => { output.scrollTop = output.scrollHeight; };
  let following = true;
  document.addEventListener("htmx:beforeSwap", () => {
    following = output.scrollHeight - output.scrollTop - output.clientHeight < 24;
  });
  new MutationObserver(() => {
    if (!following) return;
    while (output.childElementCount > MOST_LINES) output.firstElementChild.remove();
    toEnd();
  }).observe(output, { childList: true });
  toEnd();
}

// A live page says when what it shows may no longer be true.
const lostTouch = document.querySelector("#lost-touch");
let lastHeard = new Date();
document.addEventListener("htmx:beforeOnLoad", ({ detail: { xhr, requestConfig } }) => {
  if (xhr.status >= 500) return showLostTouch();
  if ([403, 404].includes(xhr.status) && requestConfig.verb === "get") location.reload();
  lastHeard = new Date();
  lostTouch.hidden = true;
});
document.addEventListener("htmx:sendError", showLostTouch);
document.addEventListener("htmx:timeout", showLostTouch);
function showLostTouch() {
  lostTouch.querySelector("time").textContent = lastHeard.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });
  lostTouch.hidden = false;
}

// A second click would drop the reply to the first, which may be shown only once.
const SECOND_CLICK_MS = 3000;
let lastSent = {};
document.addEventListener("submit", (event) => {
  const { target: form, submitter, timeStamp } = event;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  const question = submitter?.dataset.confirm;
  const isRepeat = lastSent.form === form && timeStamp - lastSent.timeStamp < SECOND_CLICK_MS;
  if (isRepeat || (question && !confirm(question))) event.preventDefault();
  else lastSent = { form, timeStamp };
});
addEventListener("pagehide", () => { lastSent = {}; });

// A suggestion fills in the fields that it names.
document.addEventListener("click", ({ target }) => {
  for (const [name, value] of new URLSearchParams(target.dataset?.fill)) {
    target.form.elements[name].value = value;
  }
});

// A release page whose check is out of date starts a new one, once.
document.querySelector("form[data-submit-at-once]")?.requestSubmit();

// A pasted http:// address ticks Plain HTTP, in plain sight.
document.querySelector("#registry_form #id_host")?.addEventListener("input", ({ target }) => {
  if (/^\s*http:\/\//i.test(target.value)) target.form.elements.plain_http.checked = true;
});

// On a phone a table has no headings, so each cell that does not speak for itself is given its own.
htmx.onLoad(() => {
  for (const cell of document.querySelectorAll("table.data:not(.grid) td:not([data-label], [colspan], .wide)")) {
    const heading = cell.closest("table").tHead?.rows[0].cells[cell.cellIndex];
    const isPlain = cell.querySelector(":scope > :is(.badge, input, form)") || !cell.textContent.trim();
    if (heading && !isPlain) cell.dataset.label = heading.textContent.trim();
  }
});
