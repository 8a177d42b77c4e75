// SVG charts. Places across are percentages, so a chart fits any width without being drawn again.

import { h, svg } from "./dom.js";
import { count, day, moment, percent, span, sum } from "./format.js";
import { OUTCOMES } from "./outcomes.js";

/** @import { Counts, Report } from "./api.js" */

const PLOT_HEIGHT = 132;
const TICK_SECONDS = [10, 60, 600, 4 * 3600, 86_400, 5 * 86_400];

/** @param {number} share */
const across = (share) => `${(100 * share).toFixed(3)}%`;

/**
 * The outcomes in `counts`, from best to worst.
 * @param {Counts} counts
 * @returns {[string, number][]}
 */
function ordered(counts) {
  return Object.keys(OUTCOMES).flatMap((outcome) => (counts[outcome] ? [[outcome, counts[outcome]]] : []));
}

/**
 * A round top for an axis, whose half is a whole number.
 * @param {number} most
 */
function ceiling(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  const tops = [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10].map((factor) => Math.round(factor * unit));
  return tops.find((top) => top >= most && top % 2 === 0) ?? most;
}

/**
 * Exchanges over time. The worst outcomes lie on the axis, where heights compare best.
 * @param {Report} report
 */
export function outcomeChart({ points, start, step, total }) {
  const top = ceiling(Math.max(...points.map((point) => sum(Object.values(point)))));
  const width = 1 / points.length;
  const grid = [0, 0.5, 1].map((share) => {
    const y = PLOT_HEIGHT * (1 - share);
    return [
      svg("line", { class: "grid", x1: 0, x2: "100%", y1: y, y2: y }),
      svg("text", { x: -8, y: y + 4, "text-anchor": "end" }, count(top * share)),
    ];
  });
  const columns = points.map((point, index) => {
    let y = PLOT_HEIGHT;
    const stack = ordered(point)
      .reverse()
      .map(([outcome, n]) => {
        // One rejection among thousands must still show.
        const height = Math.max((PLOT_HEIGHT * n) / top, 1.5);
        y -= height;
        return svg("rect", {
          class: `fill ${outcome}`,
          x: across((index + 0.13) * width),
          width: across(0.74 * width),
          y,
          height,
        });
      });
    const tip = JSON.stringify([moment(new Date((start + index * step) * 1000)), point]);
    const band = svg("rect", { class: "band", x: across(index * width), width: across(width), height: PLOT_HEIGHT });
    return svg("g", { "data-tip": tip }, band, stack);
  });
  const label = `Exchanges per ${span(step)}: ${ordered(total.outcomes).map(([outcome, n]) => `${n} ${outcome}`)}`;
  const axis = ticks(start, step * points.length);
  return h(
    "div",
    { class: "chart" },
    svg("svg", { height: PLOT_HEIGHT + 22, role: "img", "aria-label": label }, grid, columns, axis),
  );
}

/**
 * Labels at round local times.
 * @param {number} start
 * @param {number} length
 */
function ticks(start, length) {
  const every = TICK_SECONDS.find((seconds) => length / seconds <= 7) ?? length;
  const offset = new Date().getTimezoneOffset() * 60;
  const labels = [];
  for (let time = Math.ceil((start - offset) / every) * every + offset; time < start + 0.97 * length; time += every) {
    const date = new Date(time * 1000);
    const text = every >= 86_400 ? day(date) : date.toLocaleTimeString("en-GB").slice(0, every < 60 ? 8 : 5);
    labels.push(
      svg(
        "text",
        { class: "tick", x: across((time - start) / length), y: PLOT_HEIGHT + 18, "text-anchor": "middle" },
        text,
      ),
    );
  }
  return labels;
}

/** @param {Counts} counts */
export function legend(counts) {
  return h(
    "ul",
    { class: "legend" },
    ordered(counts).map(([outcome, n]) =>
      h("li", { title: OUTCOMES[outcome] }, h("i", { class: `swatch ${outcome}` }), outcome, h("b", {}, count(n))),
    ),
  );
}

/**
 * One bar, split by outcome.
 * @param {Counts} counts
 */
export function outcomeBar(counts) {
  const all = sum(Object.values(counts));
  let x = 0;
  const parts = ordered(counts).map(([outcome, n]) => {
    const part = svg("rect", { class: `fill ${outcome}`, x: across(x), width: across(n / all), height: "100%" });
    x += n / all;
    return part;
  });
  const label = ordered(counts).map(([outcome, n]) => `${percent(n, all)} ${outcome}`);
  return svg(
    "svg",
    {
      class: "bar",
      role: "img",
      "aria-label": label.join(", ") || "No exchanges",
      "data-tip": JSON.stringify(["Exchanges", counts]),
    },
    parts,
  );
}

/**
 * A share, beside a picture of it.
 * @param {number} part
 * @param {number} all
 * @param {Node} picture
 */
export function rate(part, all, picture = meter(all && part / all)) {
  return h("div", { class: "rate" }, h("b", {}, percent(part, all)), picture);
}

/** @param {number} share */
function meter(share) {
  return svg(
    "svg",
    { class: "bar", "aria-hidden": "true" },
    svg("rect", { class: "fill rejected", width: across(share), height: "100%" }),
  );
}

/**
 * A failure rate over time, as square roots so that low rates show. It is null where no answers came.
 * @param {(number | null)[]} rates
 */
export function sparkline(rates) {
  const bars = rates.map((rate, index) => {
    const height = Math.max(24 * Math.sqrt(rate ?? 0), rate ? 2.5 : 1);
    return svg("rect", {
      class: rate ? "fill rejected" : rate === 0 ? "none" : "idle",
      x: index * 5,
      width: 4,
      y: 24 - height,
      height,
    });
  });
  return svg(
    "svg",
    { class: "spark", viewBox: `0 0 ${rates.length * 5} 24`, preserveAspectRatio: "none", "aria-hidden": "true" },
    bars,
  );
}

/**
 * Shows the counts of whatever part of a chart is under the pointer.
 * @param {HTMLElement} tip
 */
export function showTips(tip) {
  addEventListener("hashchange", () => (tip.hidden = true));
  document.addEventListener("pointermove", ({ target, clientX, clientY }) => {
    const data = target instanceof Element && target.closest("[data-tip]")?.getAttribute("data-tip");
    tip.hidden = !data;
    if (!data) return;
    const [title, counts] = /** @type {[string, Counts]} */ (JSON.parse(data));
    tip.replaceChildren(
      h("strong", {}, title),
      ordered(counts).length ? legend(counts) : h("p", { class: "muted" }, "No exchanges"),
    );
    const left = clientX + 16 + tip.offsetWidth < innerWidth ? clientX + 16 : clientX - 16 - tip.offsetWidth;
    tip.style.translate = `${Math.max(0, left)}px ${Math.min(clientY + 12, innerHeight - tip.offsetHeight - 8)}px`;
  });
}
