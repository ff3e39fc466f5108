// Keeps the page current. The server renders everything; this asks for the same URL again, and patches what differs.
"use strict";

const interval = 1000;
const patience = 6000;

const main = document.getElementById("main");
const search = document.getElementById("search");
const live = document.getElementById("live");
const lost = document.getElementById("lost");

let tag = "";
let lastAnswer = Date.now();
// skew is how far the server's clock is ahead of this one.
let skew = 0;
let request, timer;

const keyOf = (node) => node.nodeName + " " + (node.id || node.dataset?.key || "");

// patch makes a node like another. It keeps the nodes that it can, and with them the focus and the selection.
function patch(node, wanted) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== wanted.nodeValue) node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const {name, value} of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const spare = new Map();
  for (const child of node.childNodes) {
    if (!spare.has(keyOf(child))) spare.set(keyOf(child), []);
    spare.get(keyOf(child)).push(child);
  }
  const children = [...wanted.childNodes].map((child) => {
    const kept = spare.get(keyOf(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  children.forEach((child, i) => {
    if (node.childNodes[i] !== child) node.insertBefore(child, node.childNodes[i] ?? null);
  });
}

function show(next) {
  const focused = document.activeElement;
  patch(main, next.getElementById("main"));
  document.title = next.title;
  // A row that changes places loses the focus, and one that goes leaves it nowhere.
  if (document.activeElement !== focused) (focused.isConnected ? focused : main).focus({preventScroll: true});
}

function age(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= size) return `${Math.floor(seconds / size)} ${unit} ago`;
  }
  return `${seconds} s ago`;
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text; // A screen reader would say it again.
}

// report says how current the page is. trouble is empty after a good answer.
function report(trouble) {
  const stale = main.querySelector("#stale .stale");
  setText(live, trouble ? "Not live" : stale ? "Stale" : "Live");
  live.className = "pill " + (trouble ? "failed" : stale ? "warning" : "ok");
  lost.hidden = !trouble;
  document.body.classList.toggle("lost", Boolean(trouble));
  if (trouble) {
    setText(lost.firstElementChild, trouble);
    setText(lost.lastElementChild, `This is how things stood at ${new Date(lastAnswer + skew).toISOString().slice(11, 19)} UTC. Trying again.`);
    document.title = "Not live · pacer";
  }
  for (const time of main.querySelectorAll("time")) {
    time.dataset.age = "· " + age(Date.now() + skew - Date.parse(time.dateTime));
    time.title = new Date(time.dateTime).toString();
  }
}

async function refresh() {
  clearTimeout(timer);
  request?.abort();
  const own = request = new AbortController();
  const deadline = setTimeout(() => own.abort(), patience);
  let trouble = "";
  try {
    const answer = await fetch(location.href, {headers: tag ? {"If-None-Match": tag} : {}, signal: own.signal});
    if (answer.status === 401) {
      main.replaceChildren();
      return location.reload();
    }
    if (answer.status >= 500) {
      trouble = "pacer cannot answer now, as it is starting or its store is away.";
    } else if (answer.status !== 304) {
      show(new DOMParser().parseFromString(await answer.text(), "text/html"));
      tag = answer.headers.get("ETag");
    }
    skew = Date.parse(answer.headers.get("Date")) - Date.now() || 0;
  } catch {
    trouble = "pacer does not answer.";
  } finally {
    clearTimeout(deadline);
  }
  if (own !== request) return;
  if (trouble) tag = ""; else lastAnswer = Date.now();
  report(trouble);
  timer = setTimeout(refresh, document.hidden ? 15 * interval : interval);
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => button.textContent = "Copy", 1500);
}

if (!("signIn" in document.body.dataset)) {
  document.addEventListener("visibilitychange", refresh);
  document.addEventListener("click", (event) => event.target.matches("[data-copy]") && copy(event.target));
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      search.focus();
      search.select();
    }
  });
  // On the estate the results follow the typing. Elsewhere Enter goes there.
  search.addEventListener("input", () => {
    if (location.pathname !== "/") return;
    clearTimeout(timer);
    request?.abort();
    request = null;
    history.replaceState(null, "", search.value ? "/?" + new URLSearchParams({q: search.value}) : "/");
    timer = setTimeout(refresh, 120);
  });
  refresh();
}
