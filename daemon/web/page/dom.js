"use strict";
// Builds elements. Strings become text nodes, so no name is ever parsed as markup.

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number | undefined>} Attributes
 * @typedef {{id: string, key: unknown[], build: () => Child[]}} Section
 *   A part of a view, which is built anew only when an element of its key has changed.
 */

/**
 * @template {Element} T
 * @param {T} node @param {Attributes} attributes @param {Child[]} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, String(value));
  }
  for (const child of children) {
    if (child) node.append(child);
  }
  return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} selector */
function element(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/** @param {Child[]} children */
function muted(...children) {
  return html("p", {class: "muted"}, ...children);
}

/** @param {Child[]} items @param {string} separator */
function joined(items, separator = ", ") {
  return html("span", {}, ...items.flatMap((item, index) => [index > 0 && separator, item]));
}

/** @param {string[]} headings @param {Child[][]} rows */
function table(headings, rows) {
  const head = html("tr", {}, ...headings.map((text) => html("th", {scope: "col"}, text)));
  const body = rows.map((row) => html("tr", {}, ...row.map((cell) => html("td", {}, cell))));
  return html("div", {class: "scroll"},
    html("table", {}, html("thead", {}, head), html("tbody", {}, ...body)));
}

/**
 * Leaves out those with no value.
 * @param {[string, Child][]} pairs
 */
function facts(pairs) {
  return html("dl", {class: "facts"}, ...pairs.map(([name, value]) =>
    value && html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

/**
 * What the reader has opened or closed, which outlasts a refresh.
 * @type {Map<string, boolean>}
 */
const folds = new Map();

/** @param {string} key @param {boolean} open @param {Child[]} summary @param {Child[]} body */
function fold(key, open, summary, ...body) {
  return html("details", {"data-key": key, open: folds.get(key) ?? open ? "" : undefined},
    html("summary", {}, ...summary), ...body);
}

/**
 * A text with a button that copies it.
 * @param {string} text @param {"code" | "pre"} tag
 */
function copyable(text, tag = "code") {
  return html("span", {class: "copyable"}, html(tag, {}, text),
    html("button", {type: "button", class: "copy"}, "Copy"));
}

/**
 * Elements outlast the code that built them, so one listener serves them all.
 * @param {Event} event
 */
function handleClick(event) {
  const target = /** @type {Element} */ (event.target);
  const details = target.closest("summary")?.parentElement;
  if (details) folds.set(details.dataset.key ?? "", !details.hasAttribute("open"));
  if (target.matches(".copy") && target.previousSibling) {
    // The clipboard's own interface needs HTTPS.
    getSelection()?.selectAllChildren(target.previousSibling);
    document.execCommand("copy");
  }
}

/**
 * The collector's words, with their commands set apart and their times in the reader's zone.
 * @param {string} text
 */
function prose(text) {
  const local = text.replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g,
    (time) => Number.isNaN(Date.parse(time)) ? time : formatTime(Date.parse(time) / 1000));
  return html("span", {}, ...local.split(/`([^`]+)`/)
    .map((part, index) => index % 2 === 1 ? html("code", {}, part) : part));
}
