"use strict";

const THEME = "tensorparity-theme";
const filters = document.getElementById("filters");
const findings = [...document.querySelectorAll(".finding")];

// The address is "#PLACE&name=value&...": the open finding or a section, then the filters.
let place = "";

function chosen() {
  return filters ? Object.fromEntries(new FormData(filters)) : {};
}

function matches(finding, { words, ...choices }) {
  const text = finding.dataset.words.toLowerCase();
  return (
    Object.entries(choices).every(([name, choice]) => !choice || finding.dataset[name].split(" ").includes(choice)) &&
    words.toLowerCase().split(/\s+/).every((word) => text.includes(word))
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

function reveal() {
  const element = place && document.getElementById(place);
  if (!element) return;
  if (element.hidden) {
    filters.reset();
    applyFilters();
  }
  if (findings.includes(element)) element.open = true;
  element.scrollIntoView();
}

function readAddress() {
  const [first, ...rest] = location.hash.slice(1).split("&");
  const set = new URLSearchParams(rest.join("&"));
  place = first;
  for (const name of Object.keys(chosen())) filters.elements[name].value = set.get(name) ?? "";
  applyFilters();
  reveal();
}

function goTo(id) {
  place = id;
  reveal();
  history.pushState(null, "", address());
}

function noteClickOn(finding) {
  // The click has not yet opened or closed it.
  if (!finding.open) place = finding.id;
  else if (place === finding.id) place = findings.find((other) => other.open && other !== finding)?.id ?? "findings";
  history.replaceState(null, "", address());
}

function noteFilters() {
  applyFilters();
  if (!place || document.getElementById(place)?.hidden) place = "findings";
  history.replaceState(null, "", address());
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
  else if (row) noteClickOn(row.parentElement);
  else if (target.matches('a[href^="#"]')) {
    event.preventDefault();
    goTo(target.hash.slice(1));
  }
});

filters?.addEventListener("input", noteFilters);
filters?.addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", readAddress);
readAddress();
// Last, since a sandboxed page may refuse its storage.
document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
