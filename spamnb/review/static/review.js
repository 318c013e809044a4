// Adds the keys, and keeps the reader's place from one page to the next. Everything else works without it.
"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const rows = all(".row");
const boxes = all(".row > input");
const bulk = document.querySelector("#bulk");
const everyBox = document.querySelector("#every");
const currentRow = () => document.activeElement.closest(".row");
const isAnySelected = () => boxes.some((box) => box.checked);

function focusRow(place) {
  const row = rows[Math.max(0, Math.min(place, rows.length - 1))];
  row?.querySelector("h2 a").focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

function showSelection() {
  const selected = boxes.filter((box) => box.checked).length;
  everyBox.checked = selected === boxes.length;
  everyBox.indeterminate = selected > 0 && selected < boxes.length;
  document.querySelector("#selected").textContent = selected ? `${selected} selected` : "Select all";
  for (const button of bulk.querySelectorAll("[name=label]")) button.disabled = !selected;
}

function label(value) {
  const scope = isAnySelected() ? bulk : (currentRow() ?? document.querySelector("#verdict"));
  scope?.querySelector(`button[value=${value}]`)?.click();
}

// The place is kept for one list, so that coming back from a message or a label finds the same row.
function keepPlace(event) {
  const row = event.target.closest(".row") ?? boxes.find((box) => box.checked)?.closest(".row") ?? currentRow();
  if (!row) return;
  const place = { list: bulk.dataset.list, row: rows.indexOf(row), scroll: scrollY };
  sessionStorage.setItem("place", JSON.stringify(place));
}

function restorePlace() {
  const place = JSON.parse(sessionStorage.getItem("place"));
  sessionStorage.removeItem("place");
  if (place?.list !== bulk.dataset.list) return;
  scrollTo(0, place.scroll);
  focusRow(place.row);
  // A screen reader does not announce a notice that comes with its page.
  if (document.querySelector("#notice")) document.activeElement.setAttribute("aria-describedby", "notice");
}

const moves = {
  j: () => focusRow(rows.indexOf(currentRow()) + 1),
  k: () => focusRow(rows.indexOf(currentRow()) - 1),
};
const acts = {
  o: () => currentRow()?.querySelector("h2 a").click(),
  x: () => currentRow()?.querySelector("input").click(),
  a: () => everyBox?.click(),
  w: () => label("ham"),
  s: () => label("spam"),
  u: () => document.querySelector("#undo")?.click(),
  "/": () => document.querySelector("#search").select(),
  escape: () => document.querySelector("#back")?.click(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !event.key) return;
  const key = event.key.toLowerCase();
  if (event.target.matches("input[type=search], input[type=text]")) {
    if (key === "escape") event.target.blur();
    return;
  }
  // A key that is held down must not label one message after another.
  const action = moves[key] ?? (event.repeat ? null : acts[key]);
  if (!action) return;
  event.preventDefault();
  action();
});

// A second click, while the mail server works on the first, would hide the first one's Undo.
document.addEventListener("submit", (event) => {
  if (event.submitter?.hidden || document.body.hasAttribute("aria-busy")) return event.preventDefault();
  if (event.target.method === "post") document.body.setAttribute("aria-busy", "true");
  keepPlace(event);
});
addEventListener("pageshow", () => document.body.removeAttribute("aria-busy"));

for (const element of all("[data-needs-script]")) element.hidden = false;
if (bulk) {
  // Here the rows' own boxes tell the server what is selected.
  everyBox.removeAttribute("name");
  everyBox.addEventListener("change", () => {
    for (const box of boxes) box.checked = everyBox.checked;
  });
  document.addEventListener("change", showSelection);
  for (const link of all(".row h2 a")) link.addEventListener("click", keepPlace);
  showSelection();
  restorePlace();
}
