"use strict";
// Figures and times as words.

/** @param {number} count @param {string} one */
function countOf(count, one, many = `${one}s`) {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

const countFormat = new Intl.NumberFormat("en");

/** @param {number} count */
function formatCount(count) {
  return countFormat.format(count);
}

/** @param {number} lost @param {number} sent */
function formatLoss(lost, sent) {
  const digits = lost < sent / 10 ? 2 : 3;
  return lost === 0 ? "0%" : `${Number((100 * lost / sent).toPrecision(digits))}%`;
}

/** @param {number} micros 0 where nothing came back */
function formatLatency(micros) {
  if (micros === 0) return "–";
  const [value, unit] = micros < 1000 ? [micros, "µs"] : [micros / 1000, "ms"];
  return `${Number(value.toPrecision(value < 10 ? 2 : 3))}\u00a0${unit}`;
}

/** @param {number} seconds */
function formatSpan(seconds) {
  if (seconds < 120) return `${Math.max(0, Math.round(seconds))}\u00a0s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}\u00a0min`;
  if (seconds <= 172800) return `${Number((seconds / 3600).toFixed(1))}\u00a0h`;
  return `${Math.round(seconds / 86400)}\u00a0days`;
}

// Swedish dates are written as in ISO 8601.
const timeFormat = new Intl.DateTimeFormat("sv", {
  year: "numeric", month: "2-digit", day: "2-digit",
  hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short",
});

/**
 * In the reader's time zone.
 * @param {number} seconds
 */
function formatTime(seconds) {
  return timeFormat.format(seconds * 1000);
}

/** @param {string} text @param {number} longest */
function shorten(text, longest) {
  const tail = Math.ceil((longest - 1) / 2);
  const head = longest - 1 - tail;
  return text.length <= longest ? text : `${text.slice(0, head)}…${text.slice(-tail)}`;
}

/**
 * Gives a function that drops the words that all these names start with, as a director's chips do.
 * @param {{name: string}[]} named
 */
function briefNames(named) {
  const words = named.length > 1 ? named[0].name.split(" ").slice(0, -1) : [];
  while (words.length > 0 && !named.every(({name}) => name.startsWith(`${words.join(" ")} `))) {
    words.pop();
  }
  const shared = words.length === 0 ? 0 : words.join(" ").length + 1;
  return (/** @type {string} */ name) => name.slice(shared);
}

/** Puts node9 before node10. */
const byName = new Intl.Collator("en", {numeric: true}).compare;

/**
 * In Slurm's notation, such as "gpu[01-04,07],login".
 * @param {string[]} names
 */
function foldHosts(names) {
  /** @type {Map<string, string[][]>} */
  const families = new Map();
  for (const name of [...names].sort(byName)) {
    const [, stem, digits] = /^(.*?)(\d{0,9})$/.exec(name) ?? [];
    const key = digits ? `${stem}[` : stem;
    const runs = families.get(key) ?? [];
    families.set(key, runs);
    const run = runs[runs.length - 1];
    const follows = run && String(Number(run[1]) + 1).padStart(run[0].length, "0") === digits;
    if (follows) run[1] = digits;
    else runs.push([digits, digits]);
  }
  return [...families].map(([key, runs]) => {
    const numbers = runs.map(([first, last]) => first === last ? first : `${first}-${last}`).join();
    return /[,-]/.test(numbers) ? `${key}${numbers}]` : key.replace(/\[$/, "") + numbers;
  }).join();
}

/** Each level has a shape and a word as well as a colour. */
const SIGNS = {critical: "✖", warning: "▲", info: "●", ok: "✔", unknown: "?"};

/** @param {keyof SIGNS} level @param {string} word */
function badge(level, word = level) {
  const sign = html("span", {"aria-hidden": "true"}, SIGNS[level]);
  return html("span", {class: `badge ${level}`}, sign, ` ${word}`);
}
