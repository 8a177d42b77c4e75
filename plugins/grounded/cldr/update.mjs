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

/** @param {string} locale @param {Intl.NumberFormatOptions} options @param {string} type */
function numberPart(locale, options, type, amount = 2) {
  const format = new Intl.NumberFormat(locale, { minimumFractionDigits: 0, maximumFractionDigits: 1, ...options });
  return format.formatToParts(amount).find((part) => part.type === type)?.value ?? "";
}

/** @param {string} currency @param {string} word */
function currencyRow(currency, word) {
  const { maximumFractionDigits } = new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions();
  // One letter of an alphabet is as often a unit.
  return /^([\p{L}\p{M}]{2,}|\p{sc=Han}|\p{sc=Hangul})$/u.test(word) ? [`${word}\t${maximumFractionDigits}`] : [];
}

/** English has every currency. Another language has its own country's and the widespread ones. @param {string} locale */
function currencies(locale) {
  const { region = "none" } = new Intl.Locale(locale).maximize();
  const isKnown = (/** @type {string} */ code) => code.startsWith(region) || ["CHF", "EUR", "USD"].includes(code);
  return Intl.supportedValuesOf("currency").filter((code) => locale === "en" || isKnown(code));
}

/** @param {string} locale */
function currencyCodes(locale) {
  return currencies(locale).flatMap((currency) => {
    const symbols = /** @type {const} */ (["code", "symbol", "narrowSymbol"]).map((currencyDisplay) =>
      numberPart(locale, { style: "currency", currency, currencyDisplay }, "currency"),
    );
    return symbols.flatMap((symbol) => currencyRow(currency, symbol.replace(/\.$/, "")));
  });
}

/** The noun of each currency's name, in each plural form: the "dollars" of "US dollars". @param {string} locale */
function currencyNames(locale) {
  const segmenter = new Intl.Segmenter(locale, { granularity: "word" });
  /** @param {string} currency @param {number} amount */
  const words = (currency, amount) => {
    const name = numberPart(locale, { style: "currency", currency, currencyDisplay: "name" }, "currency", amount);
    // A word in capitals is a code or a country.
    const segments = [...segmenter.segment(name)].filter((it) => it.isWordLike && !/^\p{Lu}+$/u.test(it.segment));
    return segments.map((it) => it.segment);
  };
  // Two kinds of dollar show at which end a language puts the noun.
  const end = [-1, 0].find((at) => words("CAD", 2).at(at) === words("AUD", 2).at(at));
  return currencies(locale).flatMap((currency) =>
    [1, 2, 5, 1.5].flatMap((amount) => {
      const name = words(currency, amount);
      return currencyRow(currency, (name.length === 1 ? name[0] : name.at(end ?? name.length)) ?? "");
    }),
  );
}

/** Words that are looked up by what they mean. @param {string} locale */
function meanings(locale) {
  const parts = new Intl.DateTimeFormat(locale, { dateStyle: "long", timeStyle: "short", hour12: false }).formatToParts(0);
  const beforeHour = parts[parts.findIndex((part) => part.type === "hour") - 1];
  const ratio = numberPart(locale, { style: "unit", unit: "gram-per-liter", unitDisplay: "long" }, "unit").split(" ");
  const found = {
    at: beforeHour?.type === "literal" ? beforeHour.value : "",
    per: ratio.length === 3 ? ratio[1] : "",
    percent: numberPart(locale, { style: "unit", unit: "percent", unitDisplay: "long" }, "unit"),
    tomorrow: new Intl.RelativeTimeFormat(locale, { numeric: "auto" }).format(1, "day"),
  };
  return Object.entries(found).flatMap(([meaning, text]) => (/\p{L}/u.test(text) ? [`${meaning}\t${text.trim()}`] : []));
}

write("currency-codes", locales.flatMap(currencyCodes));
write("currency-names", locales.flatMap(currencyNames));
write("day-periods", locales.flatMap(dayPeriods).map((row) => row.join("\t")));
write("meanings", locales.flatMap(meanings));
