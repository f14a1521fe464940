"use strict";

// Export takes the filter as it stands, whether or not it has been applied.
document.querySelector("#export")?.addEventListener("formdata", ({ formData }) => {
  const filter = document.querySelector("form.filters") ?? undefined;
  for (const [name, value] of new FormData(filter)) formData.set(name, value);
});

// Ticks go from page to page in the address, after the #.
const boxes = [...document.querySelectorAll("input[form=export], input.action-select")];
const pager = document.querySelector("nav.pager");
if (pager && boxes.length) {
  const ticked = new Set(new URLSearchParams(location.hash.slice(1)).get("ticked")?.split(","));
  const note = pager.querySelector(".ticked-elsewhere");
  for (const box of boxes) box.checked = ticked.delete(box.value);

  const remember = () => {
    const all = [...ticked, ...boxes.filter((box) => box.checked).map((box) => box.value)];
    const hash = all.length ? `#ticked=${all}` : "";
    history.replaceState(null, "", location.pathname + location.search + hash);
    for (const link of pager.querySelectorAll("a")) link.hash = hash;
    note.hidden = !ticked.size;
    note.firstElementChild.textContent = ticked.size;
  };
  document.addEventListener("change", remember);
  note.querySelector("button").addEventListener("click", () => { ticked.clear(); remember(); });
  boxes[0].form.addEventListener("formdata", ({ formData }) => {
    for (const id of ticked) formData.append(boxes[0].name, id);
  });
  remember();
}
