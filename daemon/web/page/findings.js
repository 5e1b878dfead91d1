"use strict";
// The verdict, and the findings with their evidence.

const MOST_UNFOLDED = 5;
const MOST_FINDINGS = 300;
const MOST_HOSTS_NAMED = 24;

/** @param {Api.Report} report */
function headline(report) {
  const count = (/** @type {Api.Severity} */ level) =>
    report.findings.filter(({severity}) => severity === level).length;
  const parts = [
    count("critical") > 0 && countOf(count("critical"), "critical finding"),
    count("warning") > 0 && countOf(count("warning"), "warning"),
  ];
  const verdict = parts.filter(Boolean).join(", ") ||
    (report.status === "ok" ? "No fault found" : "No evidence yet");
  return report.result ? `${report.result.toUpperCase()}: ${verdict}` : verdict;
}

/** @param {Api.Report} report @returns {Child[]} */
function verdictPanel(report) {
  /** @param {unknown[]} list @param {string} one @param {string} many */
  const figure = ({length}, one, many) => html("div", {class: length ? "figure" : "figure muted"},
    html("b", {}, formatCount(length)), length === 1 ? one : many);
  return [html("div", {class: `verdict ${report.status}`},
    html("span", {class: "sign", "aria-hidden": "true"}, SIGNS[report.status]),
    html("div", {class: "words"}, html("h1", {}, headline(report)), muted(report.scope)),
    figure(report.bad_hosts, "bad host", "bad hosts"),
    figure(report.bad_links, "bad link", "bad links"),
    figure(report.affected_hosts, "host cut off", "hosts cut off"))];
}

/** @param {string[]} names */
function hostList(names) {
  const more = names.length - MOST_HOSTS_NAMED;
  const shown = joined(names.slice(0, MOST_HOSTS_NAMED).map(hostLink));
  return html("span", {}, shown, more > 0 && ` and ${formatCount(more)} more`);
}

/** @param {Api.Finding} finding */
function evidenceList({evidence}) {
  return html("ul", {class: "evidence"}, ...evidence.map((line) => html("li", {}, line)));
}

/**
 * A time that main.js keeps current.
 * @param {number} since
 */
function ageSince(since) {
  return html("span", {"data-since": since});
}

/**
 * What the cabling plan says of a link; empty with none.
 * @param {Api.Subject} subject
 */
function plannedPlaces({ends = []}) {
  const label = ends.find((end) => end.cable_label)?.cable_label;
  const places = ends.filter((end) => end.label || end.place)
    .map((end) => [end.name, end.label, end.place].filter(Boolean).join(", "));
  return [label && `cable ${label}`, ...places].filter(Boolean).join("; ");
}

/** @param {Api.Finding} finding @param {boolean} unfolded */
function findingCard(finding, unfolded) {
  const {severity, subject, alternatives, since, evidence, cut_off_hosts} = finding;
  /** @param {string} name @param {Child} value */
  const line = (name, value) => html("p", {class: "line"}, html("b", {}, name), " ", value);
  return html("article", {class: `finding ${severity}`},
    html("div", {class: "head"},
      badge(severity, finding.silenced ? "silenced" : severity),
      html("h3", {}, subjectLink(subject)),
      html("code", {}, finding.code),
      finding.clearing && html("span", {class: "tag"}, "clearing"),
      finding.unchecked && html("span", {class: "tag"}, "not being checked"),
      since !== undefined && html("span", {class: "when muted"},
        "for ", ageSince(since), `, since ${formatTime(since)}`)),
    html("p", {}, finding.summary),
    plannedPlaces(subject) !== "" && line("Where", plannedPlaces(subject)),
    alternatives.length > 0 && line("Or else", joined(alternatives.map(subjectLink), "; ")),
    cut_off_hosts && line("Cut off", hostList(cut_off_hosts)),
    finding.jobs &&
      line("Jobs", finding.jobs.map(({id, user}) => `${id} (${user})`).join(", ") || "none"),
    finding.action && line("Action", finding.action),
    evidence.length > 0 && fold(JSON.stringify([finding.code, subject]), unfolded,
      [`Evidence (${evidence.length})`], evidenceList(finding)));
}

/**
 * A long list is folded, so that the map stays in reach.
 * @param {Api.Finding[]} findings
 */
function findingList(findings) {
  const cards = findings.slice(0, MOST_FINDINGS).map((one, index) => findingCard(one, index === 0));
  const rest = cards.splice(MOST_UNFOLDED);
  const unlisted = findings.length - MOST_FINDINGS;
  return [...cards, rest.length > 0 && fold("more findings", false,
    [countOf(findings.length - MOST_UNFOLDED, "more finding")], ...rest,
    unlisted > 0 && muted(`ibmedic report lists the other ${formatCount(unlisted)}.`))];
}

/** @param {Api.Silence} silence */
function describeSilence(silence) {
  const {name, from, until, by, reason} = silence;
  return `${name === "*" ? "The whole fabric" : describeEnd(silence)} is silenced` +
    `${from ? ` from ${formatTime(from)}` : ""} until ${formatTime(until)}` +
    `${by ? `, by ${by}` : ""}: ${reason}`;
}

/** @param {Api.Report} report @returns {Child[]} */
function notesPanel({notes, silences = [], planned_silences = []}) {
  const lines = [...notes, ...[...silences, ...planned_silences].map(describeSilence)];
  return lines.length === 0 ? [] : [
    html("h2", {}, "Notes"),
    html("ul", {class: "panel notes"}, ...lines.map((line) => html("li", {}, line)))];
}

/**
 * The worst of those that are more than info.
 * @param {Api.Finding[]} findings
 */
function worstBadge(findings) {
  const worst = findings.find(({severity}) => severity !== "info");
  return worst && badge(worst.severity, worst.code);
}
