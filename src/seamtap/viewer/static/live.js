// What needs the server: following new calls, searching on, and the JSON tree.
"use strict";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const make = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });

async function fetchText(url) {
  const reply = await fetch(url);
  if (!reply.ok) throw new Error(`the viewer answered ${reply.status}`);
  return reply.text();
}
const fetchPage = async (url) => new DOMParser().parseFromString(await fetchText(url), "text/html");

function showStatus(className, textContent) {
  const status = document.querySelector("#status");
  if (status.textContent !== textContent) Object.assign(status, { className, textContent });
}

// Swap an element for its newer form, and leave the reader's folds and focus as they were.
function replace(old, fresh) {
  const places = "details, summary, a, [tabindex]";
  const focused = [old, ...all(places, old)].indexOf(document.activeElement);
  const folds = all("details", fresh);
  all("details", old).forEach((fold, n) => folds[n] && (folds[n].open = fold.open));
  old.replaceWith(fresh);
  [fresh, ...all(places, fresh)][focused]?.focus({ preventScroll: true });
}

// Turns are only ever added, or completed by their tools' results, so the others are not touched.
function merge(list, freshList) {
  for (const fresh of [...freshList.children]) {
    const old = document.getElementById(fresh.id);
    if (!old) list.append(fresh);
    else if (fresh.matches(".branch")) merge(old.lastElementChild, fresh.lastElementChild);
    else if (old.dataset.version !== fresh.dataset.version) replace(old, fresh);
  }
}

const scrollToEnd = () => scrollTo(0, root.scrollHeight);
const isAtEnd = () => innerHeight + scrollY > root.scrollHeight - 120;

async function refresh() {
  const page = await fetchPage(document.body.dataset.follow);
  if (page.body.dataset.page !== document.body.dataset.page) return location.reload();
  const wasAtEnd = isAtEnd();
  const turns = all(".turn").length;
  for (const old of all("[data-live]")) {
    const fresh = page.getElementById(old.id);
    if (fresh) (old.dataset.live === "merge" ? merge : replace)(old, fresh);
  }
  Object.assign(document.body.dataset, page.body.dataset);
  if (all(".turn").length === turns) return;
  if (wasAtEnd) scrollToEnd();
  else document.querySelector("#newer").hidden = false;
}

async function follow() {
  for (; ; await pause(700)) {
    if (document.hidden) continue;
    try {
      if ((await fetchText(document.body.dataset.pulse)) !== document.body.dataset.version) await refresh();
      showStatus("live", "Live");
    } catch (error) {
      showStatus("lost", error instanceof TypeError ? "Stopped. `seamtap view` starts it again." : `Stuck: ${error.message}`);
    }
  }
}

// The server searches for a moment at a time, newest calls first.
async function searchOn() {
  const hits = document.querySelector("#hits");
  for (let rest; (rest = document.querySelector("#rest[data-unfinished] a")) && hits.children.length < 50; ) {
    const page = await fetchPage(rest.href);
    hits.append(...page.querySelector("#hits").children);
    document.querySelector("#rest").replaceWith(page.querySelector("#rest"));
  }
}

class Literal {
  constructor(source) {
    this.source = source;
  }
}

function preview(value) {
  if (value instanceof Literal) return value.source;
  if (typeof value === "string") return value.slice(0, 160);
  return Object.values(value).slice(0, 4).map(preview).join(" · ").slice(0, 160);
}

// Children are built when their parent opens, so a body of any size shows at once.
function jsonNode(name, value, open) {
  const label = name === null ? [] : [make("span", "key", name), ": "];
  const isText = typeof value === "string";
  if (value instanceof Literal || (isText && value.length < 200)) {
    const leaf = make("div", "leaf", "");
    leaf.append(...label, isText ? make("span", "string", JSON.stringify(value)) : make("span", "literal", value.source));
    return leaf;
  }
  const entries = isText ? [] : Object.entries(value);
  const size = isText ? `${value.length.toLocaleString("en")} characters` : Array.isArray(value) ? `[${entries.length}]` : `{${entries.length}}`;
  const [fold, summary, inside] = ["details", "summary", "div"].map((tag) => make(tag, "", ""));
  summary.append(...label, size, " ", make("span", "soft", preview(value)));
  fold.append(summary, inside);
  const fill = () => {
    if (inside.firstChild) return;
    if (isText) inside.append(make("pre", "string", value));
    for (const [key, each] of entries) inside.append(jsonNode(key, each, open - 1));
  };
  fold.addEventListener("toggle", fill);
  if (open > 0 && !isText && (name === null || entries.length <= 40)) (fold.open = true), fill();
  return fold;
}

async function showJson(box) {
  const text = await fetchText(box.dataset.json);
  // A number keeps its own digits, which a double may not hold.
  const revive = (_, value, context) => (typeof value === "string" || (value && typeof value === "object") ? value : new Literal(context?.source ?? String(value)));
  try {
    box.replaceChildren(jsonNode(null, JSON.parse(text, revive), Number(box.dataset.depth)));
  } catch {
    box.replaceChildren(make("pre", "", text || "(empty)"));
  }
}

addEventListener("DOMContentLoaded", () => {
  const newer = document.querySelector("#newer");
  newer.addEventListener("click", scrollToEnd);
  addEventListener("scroll", () => (newer.hidden ||= isAtEnd()));
  all("[data-json]").forEach(showJson);
  if (document.querySelector("#hits")) searchOn();
  if (document.body.dataset.follow) follow();
});
