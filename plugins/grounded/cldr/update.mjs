// Writes the CLDR facts that ICU4X's stable crates lack, from the ICU that is built into Node.
// Run it with `node plugins/grounded/cldr/update.mjs`, then run plugins/build.

import { writeFileSync } from "node:fs";

const letters = [..."abcdefghijklmnopqrstuvwxyz"];
const codes = letters.flatMap((first) => letters.map((second) => first + second));
const locales = [...Intl.DateTimeFormat.supportedLocalesOf(codes), "zh-Hant", "fil"];

/** @param {string} name @param {string[]} rows */
function write(name, rows) {
  const title = `# From CLDR ${process.versions.cldr} by update.mjs. © Unicode, Inc., under the Unicode License v3.`;
  writeFileSync(new URL(`${name}.tsv`, import.meta.url), [title, ...[...new Set(rows)].sort(), ""].join("\n"));
}

/** Each part of the day, with a bit for each of its hours. @param {string} locale */
function dayPeriods(locale) {
  /** @type {Map<string, number>} */
  const periods = new Map();
  for (const dayPeriod of /** @type {const} */ (["long", "short"])) {
    const format = new Intl.DateTimeFormat(locale, { hour: "numeric", hour12: true, dayPeriod, timeZone: "UTC" });
    for (let hour = 0; hour < 24; hour++) {
      const name = format.formatToParts((hour + 0.5) * 3600_000).find((part) => part.type === "dayPeriod")?.value;
      if (name) periods.set(name, (periods.get(name) ?? 0) | (1 << hour));
    }
  }
  // A locale with no parts of the day falls back on its AM and PM.
  return [...periods].filter(([, hours]) => hours !== 0xfff && hours !== 0xfff000 || periods.size > 4);
}

/** @param {string} currency @param {Intl.NumberFormatOptions["currencyDisplay"]} currencyDisplay */
function currencyRows(currency, currencyDisplay) {
  const format = new Intl.NumberFormat("en", { style: "currency", currency, currencyDisplay });
  const name = format.formatToParts(2).find((part) => part.type === "currency")?.value.split(" ").at(-1) ?? "";
  return /^\p{L}{2,}$/u.test(name) ? [`${name}\t${format.resolvedOptions().maximumFractionDigits}`] : [];
}

const displays = /** @type {const} */ (["code", "narrowSymbol", "name"]);
write("day-periods", locales.flatMap(dayPeriods).map((row) => row.join("\t")));
write("tomorrow", locales.map((locale) => new Intl.RelativeTimeFormat(locale, { numeric: "auto" }).format(1, "day")));
write("currencies", Intl.supportedValuesOf("currency").flatMap((code) => displays.flatMap((it) => currencyRows(code, it))));
