// Numbers and times, as the console words them.

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const rough = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

/** @param {number} n */
export const count = (n) => (n < 100_000 ? whole : compact).format(n);

/**
 * @param {number} n
 * @param {string} one
 * @param {string} many
 */
export const counted = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

/** The most frequent first. @param {Record<string, number>} counts */
export const ranked = (counts) => Object.entries(counts).sort(([, a], [, b]) => b - a);

/**
 * Usage that was not reported is unknown, and never 0.
 * @param {number} known
 * @param {number} unreported how many calls may be missing from it
 */
export function tokenCount(known, unreported) {
  if (!unreported) return count(known);
  return known ? `at least ${count(known)}` : "not reported";
}

/**
 * Never rounds a few to none, or most to all.
 * @param {number} part
 * @param {number} all
 */
export function percent(part, all) {
  if (!all) return "–";
  const share = (100 * part) / all;
  if (share > 0 && share < 0.1) return "<0.1%";
  if (share < 100 && share > 99.9) return ">99.9%";
  return `${Number(share.toFixed(1))}%`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms > 0 && ms < 0.1) return `${rough.format(ms * 1000)} µs`;
  if (ms < 1000) return `${ms < 10 ? rough.format(ms) : Math.round(ms)} ms`;
  return `${(ms / 1000).toFixed(1)} s`;
}

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86_400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86_400)} days`;
}

/** @param {number} n */
export const bytes = (n) => (n < 2 ** 20 ? `${Math.ceil(n / 1024)} KiB` : `${count(Math.round(n / 2 ** 20))} MiB`);

/**
 * The local time, with the date unless that is today.
 * @param {Date} date
 */
export function moment(date) {
  const clock = date.toLocaleTimeString("en-GB");
  if (date.toDateString() === new Date().toDateString()) return clock;
  return `${day(date)}, ${clock.slice(0, 5)}`;
}

/** @param {Date} date */
export const day = (date) => date.toLocaleDateString("en", { month: "short", day: "numeric" });

/** @param {Date} date */
export const ago = (date) => `${span(Math.max(0, Date.now() - date.getTime()) / 1000)} ago`;
