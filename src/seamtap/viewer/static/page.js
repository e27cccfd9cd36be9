// What every page and the export can do: the theme, copying, and the keyboard.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const root = document.documentElement;

// A cookie, since storage is kept for each port and the port changes with each start.
root.dataset.theme = /\bseamtap-theme=(light|dark)/.exec(document.cookie)?.[1] ?? "";

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  document.cookie = `seamtap-theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=strict`;
}

async function copy(button, text) {
  const label = (button.dataset.label ??= button.textContent);
  try {
    await navigator.clipboard.writeText(await text);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Not copied";
  }
  setTimeout(() => (button.textContent = label), 1500);
}

function addCopyButton(pre) {
  if (!pre || pre.parentElement.matches(".copyable") || pre.closest(".hit")) return;
  const box = Object.assign(document.createElement("div"), { className: "copyable" });
  const button = Object.assign(document.createElement("button"), { className: "copy", textContent: "Copy" });
  button.addEventListener("click", () => copy(button, pre.textContent));
  pre.replaceWith(box);
  box.append(pre, button);
}

function reveal(element) {
  for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: "start" });
}

function step(by) {
  const items = all("[data-item]").filter((item) => item.checkVisibility());
  const at = items.findLastIndex((item) => item.contains(document.activeElement));
  const next = at < 0 ? items.find((item) => item.getBoundingClientRect().bottom > 68) : items[at + by];
  (next?.hasAttribute("tabindex") ? next : next?.querySelector("a"))?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: next.offsetHeight > innerHeight - 80 ? "start" : "nearest" });
}

function toggleFolds() {
  const folds = all("details.fold", document.activeElement.closest(".turn, .part") ?? document);
  const open = folds.some((fold) => !fold.open);
  for (const fold of folds) fold.open = open;
}

const keys = {
  j: () => step(1),
  k: () => step(-1),
  o: toggleFolds,
  t: switchTheme,
  "/": () => document.querySelector("#q")?.select(),
  "?": () => document.querySelector("#keys").showModal(),
};

addEventListener("keydown", (event) => {
  if (event.metaKey || event.ctrlKey !== event.altKey) return; // both at once are AltGr, which types [ and ]
  if (event.target.matches("input")) return event.key === "Escape" && event.target.blur();
  if (event.key === "Enter" && event.target.matches("[data-item]")) return event.target.querySelector("a")?.click();
  const link = all("[data-key]").find((each) => each.dataset.key === event.key);
  const action = keys[event.key] ?? (link && (() => link.click()));
  if (!action) return;
  event.preventDefault();
  action();
});

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.press) keys[button.dataset.press]();
  if (button?.dataset.copy) copy(button, fetch(button.dataset.copy).then((reply) => (reply.ok ? reply.text() : Promise.reject())));
});

// Only where the reader goes: a long page has thousands of these.
addEventListener("pointerover", (event) => addCopyButton(event.target.closest("pre")));
addEventListener("focusin", (event) => all("pre", event.target.closest(".turn, .part") ?? event.target).forEach(addCopyButton));

function goToTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target) reveal(target);
}
addEventListener("hashchange", goToTarget);
addEventListener("DOMContentLoaded", () => {
  all(".card > pre").forEach(addCopyButton);
  goToTarget();
  document.querySelector(".found mark")?.scrollIntoView({ block: "nearest" });
});
