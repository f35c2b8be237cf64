"use strict";

const THEME = "tensorparity-theme";
const filters = document.getElementById("filters");
const findings = [...document.querySelectorAll(".finding")];
const controls = [...document.querySelectorAll("a, summary, button, select, input")];
const SEARCHED = ":scope > summary, .status, .listing, .message, .cause, :is(.workaround, .reproducer, .trace) code";
// A word, or a phrase in any kind of quotes. The last one may not be closed yet.
const TERM = /["“”]([^"“”]*)["“”]?|['‘`]([^'’`]*)['’`](?!\S)|(\S+)/g;

// The address is "#PLACE&name=value&...": the open finding or a section, then the filters.
// Each entry of the history also keeps which findings were open, and what had the focus.
let place = "";
let typing = false;

// So that "jax#123" finds a link to ".../jax/issues/123".
function plain(text) {
  return text.toLowerCase().replace(/\s+/g, " ").replace(/\/(issues|pull|discussions)\//g, "#");
}

const searchable = new Map(
  findings.map((finding) => {
    const parts = [...finding.querySelectorAll(SEARCHED)].map((part) => part.textContent);
    return [finding, plain(parts.join(" "))];
  }),
);

function chosen() {
  return filters ? Object.fromEntries(new FormData(filters)) : {};
}

function matches(finding, { words, ...choices }) {
  const terms = [...plain(words).matchAll(TERM)].map(([, quoted, ticked, word]) => quoted ?? ticked ?? word);
  return (
    Object.entries(choices).every(([name, choice]) => !choice || finding.dataset[name].split(" ").includes(choice)) &&
    terms.every((term) => searchable.get(finding).includes(term))
  );
}

function applyFilters() {
  if (!filters) return;
  const wanted = chosen();
  for (const finding of findings) finding.hidden = !matches(finding, wanted);
  const shown = findings.filter((finding) => !finding.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${findings.length}`;
  document.getElementById("no-match").hidden = shown > 0;
}

function address() {
  const set = new URLSearchParams(Object.entries(chosen()).filter(([, choice]) => choice)).toString();
  return `#${place}${set && `&${set}`}`;
}

function remember(change = "replaceState", at = address()) {
  const open = findings.filter((finding) => finding.open).map((finding) => finding.id);
  history[change]({ open, focus: controls.indexOf(document.activeElement) }, "", at);
}

function placeElement() {
  const element = place ? document.getElementById(place) : null;
  return element?.closest(".finding") ?? element;
}

function openPlace() {
  const element = placeElement();
  if (element?.hidden) {
    filters.reset();
    applyFilters();
  }
  if (findings.includes(element)) element.open = true;
}

function focusPlace() {
  const start = placeElement()?.querySelector("summary, h2");
  if (start?.matches("h2")) start.tabIndex = -1;
  start?.focus({ preventScroll: true });
}

function showPlace() {
  placeElement()?.scrollIntoView();
  focusPlace();
}

function readAddress() {
  const [first, ...rest] = location.hash.slice(1).split("&");
  const set = new URLSearchParams(rest.join("&"));
  place = first;
  typing = false;
  for (const name of Object.keys(chosen())) filters.elements[name].value = set.get(name) ?? "";
  applyFilters();
  const view = history.state;
  if (!view) {
    openPlace();
    showPlace();
    remember("replaceState", location.href);
    return;
  }
  // The browser scrolls back by itself, which is right once the page is as it was left.
  for (const finding of findings) finding.open = view.open.includes(finding.id);
  if (controls[view.focus]) controls[view.focus].focus({ preventScroll: true });
  else focusPlace();
}

function goTo(id) {
  remember("replaceState", location.href);
  // Before anything moves, so that the entry that is left keeps its own scroll position.
  if (id !== place) remember("pushState");
  place = id;
  openPlace();
  showPlace();
  remember();
}

function toggle(finding) {
  finding.open = !finding.open;
  if (finding.open) place = finding.id;
  else if (placeElement() === finding) place = findings.find((other) => other.open && !other.hidden)?.id ?? "findings";
  remember();
}

function noteFilters({ target }) {
  // Back undoes one choice, or one spell of typing.
  if (!(typing && target.name === "words")) remember("pushState");
  typing = target.name === "words";
  applyFilters();
  if (!place || placeElement()?.hidden) place = "findings";
  remember();
}

async function copy(button) {
  const code = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that is served over plain http has no clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function switchTheme() {
  const style = document.documentElement.style;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
  localStorage.setItem(THEME, style.colorScheme);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  const row = target.closest(".finding > summary");
  if (target.matches(".copy")) copy(target);
  else if (target.matches("#theme")) switchTheme();
  else if (row) {
    event.preventDefault();
    toggle(row.parentElement);
  } else if (target.matches('a[href^="#"]') && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    goTo(target.hash.slice(1));
  }
});

filters?.addEventListener("input", noteFilters);
filters?.addEventListener("focusout", () => (typing = false));
filters?.addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", readAddress);
readAddress();
// Last, since a sandboxed page may refuse its storage.
document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
