// A schema and a model's answers, put through an exchange of the proxy's own.

import { api, causeOf, Refusal } from "../api.js";
import { h } from "../dom.js";
import { empty, heading, link, notice, outcomeTag } from "../parts.js";
import { fresh, presetOf, storage, toInput } from "../playground/draft.js";
import { button, editor } from "../playground/editor.js";
import { PRESETS } from "../playground/presets.js";
import { results } from "../playground/results.js";

/** @import { Played, Status } from "../api.js" */
/** @import { Draft } from "../playground/draft.js" */

const TYPING_PAUSE_MS = 300;

/**
 * @param {URLSearchParams} query
 * @param {Status} status
 */
export async function playground(query, status) {
  const presets = Object.entries(PRESETS).map(([name, { title }]) =>
    h(
      "a",
      {
        id: `preset-${name}`,
        href: link("playground", { preset: name }),
        "aria-current": name === presetOf(query) && "true",
      },
      title,
    ),
  );
  const stored = storage(query);
  const startOver = button("start-over", "Start over", () => {
    stored.forget();
    location.reload();
  });
  const saved = stored.load();
  startOver.hidden = !saved;
  const head = heading(
    "Playground",
    "Judged as the proxy would, while you type. No model is called, and what you type is kept only in this tab.",
    startOver,
    h("nav", { class: "segments", "aria-label": "Examples" }, presets),
  );
  try {
    const draft = saved ?? (await fresh(query));
    const keep = () => {
      // Once it is edited, it no longer stands for its exchange.
      draft.outcome = null;
      stored.save(draft);
      startOver.hidden = false;
    };
    return [head, await workspace(draft, status, keep)];
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
    return [head, notice("bad", "This exchange cannot be tried.", error.message)];
  }
}

/**
 * The boxes, and beside them what comes of them.
 * @param {Draft} draft
 * @param {Status} status
 * @param {() => void} keep called after each edit
 */
async function workspace(draft, status, keep) {
  const form = h("form", { class: "card body" });
  const output = h("div", { class: "stack", id: "results" });
  // On a narrow screen the results are far below the boxes.
  const jump = button("jump", "", () => output.scrollIntoView());
  /** @type {(nodes: Node[], gist: Node | string) => void} */
  const show = (nodes, gist) => {
    output.replaceChildren(...nodes);
    jump.replaceChildren(gist, " ↓");
  };
  let [named, detail] = [draft.contract, await api.contract(draft.contract)];
  let [latest, timer] = [0, 0];
  let isStale = false;

  const drawBoxes = () => {
    const contracts = status.contracts.map(({ name }) => name);
    keepingFocus(() => form.replaceChildren(...editor(draft, detail, contracts, changed), jump));
  };
  /** @param {boolean} redraw */
  const changed = (redraw = false) => {
    keep();
    clearTimeout(timer);
    if (named !== draft.contract) return void judge();
    if (redraw) drawBoxes();
    timer = setTimeout(judge, TYPING_PAUSE_MS);
  };
  const judge = async () => {
    const mine = ++latest;
    try {
      if (isStale || named !== draft.contract) {
        const found = await api.contract(draft.contract);
        if (mine !== latest) return;
        [named, detail, isStale] = [draft.contract, found, false];
        drawBoxes();
      }
      const input = toInput(draft, detail);
      const played = await api.playground(input);
      const gist = played.reply ? outcomeTag(played.reply.outcome) : "What the model is told";
      if (mine === latest) show([...disagreement(draft, played), ...results(played, input)], gist);
    } catch (error) {
      if (mine === latest) show([failure(error)], "Why this cannot be judged");
    }
  };

  drawBoxes();
  await judge();
  const both = h("div", { class: "playground" }, form, output);
  form.addEventListener("submit", (event) => event.preventDefault());
  both.addEventListener("config", (event) => {
    [status, isStale] = [/** @type {CustomEvent<Status>} */ (event).detail, true];
    void judge();
  });
  return both;
}

/** @param {() => void} redraw makes the focused control anew, under the same id */
function keepingFocus(redraw) {
  const old = /** @type {HTMLTextAreaElement} */ (document.activeElement);
  const { id, selectionStart, selectionEnd, scrollTop } = old;
  redraw();
  const made = /** @type {HTMLTextAreaElement | null} */ (document.getElementById(id));
  if (!made || made === old) return;
  made.focus({ preventScroll: true });
  if (typeof selectionStart === "number") made.setSelectionRange(selectionStart, selectionEnd);
  made.scrollTop = scrollTop;
}

/** @type {(draft: Draft, played: Played) => Node[]} */
function disagreement({ outcome }, { reply }) {
  const why =
    "The config may have changed since, or the outcome came from something that is not played here: a stream, a failed call, a call of a tool that was not offered, a second opinion, a limit on re-asks or another answer in the reply.";
  return outcome && outcome !== reply?.outcome ? [notice("warn", `The exchange itself ended as ${outcome}.`, why)] : [];
}

/** @param {unknown} error */
function failure(error) {
  const cause = causeOf(error);
  const [, hint] = cause.split("There is no schema. ");
  return hint
    ? h("section", { class: "card" }, empty("No schema yet", hint))
    : notice("bad", "This cannot be judged.", cause);
}
