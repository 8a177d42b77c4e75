// Shows the page that the address names, and keeps it up to date.

import { api, causeOf } from "./api.js";
import { showTips } from "./charts.js";
import { byId, h, patch } from "./dom.js";
import { counted } from "./format.js";
import { config } from "./pages/config.js";
import { contract } from "./pages/contract.js";
import { exchange } from "./pages/exchange.js";
import { exchanges } from "./pages/exchanges.js";
import { overview } from "./pages/overview.js";
import { playground } from "./pages/playground.js";
import { empty, link, notice } from "./parts.js";
import { entryId, isReading, keepingFocus, remember, restore } from "./scroll.js";

/** @import { Status } from "./api.js" */
/** @typedef {(query: URLSearchParams, status: Status) => Promise<Node[]>} Draw */

const REFRESH_MS = 2000;

/**
 * A page that is not live is drawn once, or until nothing in it is `.waiting`.
 * Its last node gets a `config` event after each reload of the config.
 * @type {Map<string, { draw: Draw, section: string, live: boolean }>}
 */
const PAGES = new Map([
  ["", { draw: overview, section: "overview", live: true }],
  ["contract", { draw: contract, section: "overview", live: true }],
  ["exchanges", { draw: exchanges, section: "exchanges", live: true }],
  ["exchange", { draw: exchange, section: "exchanges", live: false }],
  ["config", { draw: config, section: "config", live: true }],
  ["playground", { draw: playground, section: "playground", live: false }],
]);

const main = byId("page");
let paused = false;
let turn = 0;
let timer = 0;
let configLoaded = "";
/** @type {{ entry: number, name: string, live: boolean } | undefined} */
let shown;

async function update() {
  clearTimeout(timer);
  const mine = ++turn;
  const { hash } = location;
  const entry = entryId();
  const [name = "", search] = hash.slice(2).split("?");
  const page = PAGES.get(name) ?? { draw: missing, section: "", live: false };
  const arrive = () => {
    shown = { entry, name, live: page.live };
    markTabs(page.section);
  };
  if (shown && shown.entry !== entry) {
    if (shown.live) remember(shown.entry, main);
    if (restore(entry, main)) arrive();
  }
  const isDue = () =>
    shown?.entry !== entry || (!paused && !isReading(main) && (page.live || main.querySelector(".waiting") !== null));
  try {
    const status = await api.status();
    const nodes = isDue() && (await page.draw(new URLSearchParams(search), status));
    if (mine !== turn) return;
    patch(byId("notices"), notices(status));
    byId("sign-out").hidden = !status.signed_in;
    if (nodes && shown?.entry !== entry) {
      replacePage(nodes, name);
      arrive();
    } else if (nodes && isDue()) keepingFocus(main, () => patch(main, nodes));
    else if (status.config.loaded !== configLoaded)
      main.lastChild?.dispatchEvent(new CustomEvent("config", { detail: status }));
    configLoaded = status.config.loaded;
    document.title = `${main.querySelector("h1")?.textContent} · Shapegate`;
  } catch (error) {
    if (mine !== turn) return;
    patch(byId("notices"), [notice("bad", "This page is not up to date.", causeOf(error))]);
  }
  if (!paused && !document.hidden) timer = setTimeout(update, REFRESH_MS);
}

/**
 * @param {Node[]} nodes
 * @param {string} name
 */
function replacePage(nodes, name) {
  const focused = document.activeElement?.id;
  main.replaceChildren(...nodes);
  const control = shown?.name === name && focused && focused !== main.id && document.getElementById(focused);
  if (control) {
    control.focus({ preventScroll: true });
  } else if (shown) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

/** @param {string} section */
function markTabs(section) {
  // The playground's tab leads back to what was typed there last.
  if (section === "playground") sessionStorage.setItem("playground", location.hash);
  byId("playground-tab").setAttribute("href", sessionStorage.getItem("playground") ?? link("playground"));
  for (const tab of document.querySelectorAll(".top nav a")) {
    tab.ariaCurrent = tab.getAttribute("data-section") === section ? "page" : null;
  }
}

/** @param {Status} status */
function notices({ config, journal }) {
  const more = h("a", { href: link("config") }, "Details");
  const lost = Object.entries(journal.lost).flatMap(([what, n]) => (n ? [counted(n, what)] : []));
  return [
    config.error && notice("bad", "The last reload failed.", "The config before it is still serving. ", more),
    config.needs_restart.length > 0 &&
      notice(
        "warn",
        "Part of the config is not in effect.",
        `Restart shapegate to apply ${config.needs_restart.join(", ")}.`,
      ),
    journal.problem && notice("warn", "The journal is not being saved:", `${journal.problem}.`),
    lost.length > 0 &&
      notice(
        "warn",
        `The journal lost ${lost.join(" and ")}.`,
        "The exchanges themselves were served, and the metrics count them.",
      ),
  ].filter((node) => node instanceof Node);
}

async function missing() {
  return [
    h("h1", {}, "No such page"),
    empty("Nothing is at this address", h("a", { href: link("") }, "Go to the overview")),
  ];
}

byId("skip").addEventListener("click", () => main.focus());
// The playground's drafts may hold users' text.
byId("sign-out").addEventListener("submit", () => sessionStorage.clear());
byId("live").addEventListener("click", () => {
  paused = !paused;
  byId("live").textContent = paused ? "Paused" : "Live";
  byId("live").classList.toggle("paused", paused);
  void update();
});

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";
byId("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem("theme", root.dataset.theme);
});

addEventListener("popstate", update);
document.addEventListener("visibilitychange", () => paused || update());
showTips(byId("tip"));
void update();
