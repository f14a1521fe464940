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

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A suggestion fills in the fields that it names.
document.addEventListener("click", ({ target }) => {
  for (const [name, value] of new URLSearchParams(target.dataset?.fill)) {
    target.form.elements[name].value = value;
  }
});

// A release page whose check is out of date starts a new one, once.
document.querySelector("form[data-submit-at-once]")?.requestSubmit();
