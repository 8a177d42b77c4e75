// Keeps the scroll position and the focus through live updates, and through Back and Forward.

const PAGES_KEPT = 10;

/** @type {Map<number, { nodes: Node[], focused: Element | null, top: number }>} */
const left = new Map();

history.scrollRestoration = "manual";

/** A number for the history's current entry. @returns {number} */
export function entryId() {
  if (!history.state) history.replaceState(Math.random(), "");
  return history.state;
}

/**
 * @param {number} entry
 * @param {HTMLElement} main
 */
export function remember(entry, main) {
  left.set(entry, { nodes: [...main.childNodes], focused: document.activeElement, top: scrollY });
  for (const old of [...left.keys()].slice(0, -PAGES_KEPT)) left.delete(old);
}

/**
 * Shows a page as it was left, with the rows that it had then, and says whether it could.
 * @param {number} entry
 * @param {HTMLElement} main
 */
export function restore(entry, main) {
  const page = left.get(entry);
  if (!page) return false;
  left.delete(entry);
  main.replaceChildren(...page.nodes);
  // A filter still shows the choice that led away.
  for (const form of main.querySelectorAll("form")) form.reset();
  if (page.focused instanceof HTMLElement) page.focused.focus({ preventScroll: true });
  scrollTo(0, page.top);
  return true;
}

/**
 * Whether the reader is in a list whose rows would move away.
 * @param {HTMLElement} main
 */
export function isReading(main) {
  const list = main.querySelector(".moving");
  return list !== null && (list.matches(":hover, :focus-within") || list.getBoundingClientRect().top < 0);
}

/**
 * Runs `change`, which may put other rows into the same nodes, and has a link's focus follow its row.
 * @param {HTMLElement} main
 * @param {() => void} change
 */
export function keepingFocus(main, change) {
  /** @type {(link: Element) => string} */
  const identity = (link) =>
    JSON.stringify([link.getAttribute("href"), link.closest("tr, article")?.querySelector(".lead, h3")?.textContent]);
  const focused = main.querySelector("a:focus");
  const before = focused && identity(focused);
  change();
  if (!focused || (focused.isConnected && identity(focused) === before)) return;
  ([...main.querySelectorAll("a")].find((link) => identity(link) === before) ?? main).focus({ preventScroll: true });
}
