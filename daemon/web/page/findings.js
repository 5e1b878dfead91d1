"use strict";
// The findings, with their evidence.

const MOST_UNFOLDED = 5;
const MOST_FINDINGS = 300;
const MOST_HOSTS_NAMED = 24;

/** @param {string[]} names */
function hostList(names) {
  return names.length > MOST_HOSTS_NAMED ? copyable(foldHosts(names)) : joined(names.map(hostLink));
}

/** @param {Api.Finding} finding */
function evidenceList({evidence}) {
  return html("ul", {class: "evidence"}, ...evidence.map((line) => html("li", {}, prose(line))));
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

/**
 * It is fetched only once its fold is open.
 * @param {Feed} feed @param {Api.Finding} finding
 */
function ticketOf(feed, {id, severity, silenced}) {
  if (!id || feed.saved || (silenced ?? severity) === "info") return undefined;
  const path = `tickets/${id}`;
  /** @type {string | undefined} */
  const text = folds.get(path) && feed.get(path, 60)?.ticket || undefined;
  return {path, text};
}

/** @param {Feed} feed @param {Api.Finding} finding @param {boolean} unfolded */
function findingCard(feed, finding, unfolded) {
  const ticket = ticketOf(feed, finding);
  const key = JSON.stringify([finding.code, finding.subject]);
  const {severity, subject, alternatives, since, evidence, cut_off_hosts} = finding;
  /** @param {string} name @param {Child} value */
  const line = (name, value) => html("p", {class: "line"}, html("b", {}, name), " ", value);
  return html("article", {class: `finding ${finding.silenced ?? severity}`, "data-key": key},
    html("div", {class: "head"},
      badge(severity, finding.silenced ? "silenced" : severity),
      html("h3", {}, subjectLink(subject)),
      html("code", {}, finding.code),
      finding.clearing && html("span", {class: "tag"}, "clearing"),
      finding.unchecked && html("span", {class: "tag"}, "not being checked"),
      since !== undefined && html("span", {class: "when muted"},
        "for ", ageSince(since), `, since ${formatTime(since)}`)),
    html("p", {}, prose(finding.summary)),
    plannedPlaces(subject) !== "" && line("Where", plannedPlaces(subject)),
    alternatives.length > 0 && line("Or else", joined(alternatives.map(subjectLink), "; ")),
    cut_off_hosts && line("Cut off", hostList(cut_off_hosts)),
    finding.jobs &&
      line("Jobs", finding.jobs.map(({id, user}) => `${id} (${user})`).join(", ") || "none"),
    finding.action && line("Action",
      finding.clearing ? "None, unless it returns." : prose(finding.action)),
    evidence.length > 0 &&
      fold(key, unfolded, [`Evidence (${evidence.length})`], evidenceList(finding)),
    ticket && fold(ticket.path, false, ["Ticket"],
      ticket.text ? copyable(ticket.text, "pre") : muted(feed.excuse(ticket.path))));
}

/**
 * What is only for information, and the rest of a long list, are folded so that the map stays in
 * reach.
 * @param {Feed} feed @param {Api.Finding[]} findings @returns {Section}
 */
function findingsSection(feed, findings, foldsInfo = true) {
  const tickets = findings.map((one) => ticketOf(feed, one)?.text).join();
  return {id: "findings", key: [JSON.stringify(findings), tickets], build() {
    if (findings.length === 0) {
      return foldsInfo ? [] : [html("div", {class: "panel"}, muted("No finding names it now."))];
    }
    const isRemark = (/** @type {Api.Finding} */ one) =>
      foldsInfo && (one.silenced ?? one.severity) === "info";
    const faults = findings.filter((one) => !isRemark(one));
    /** @param {Api.Finding[]} list @param {string} noun @returns {Child} */
    const folded = (list, noun) => list.length > 0 &&
      fold(noun, Boolean(feed.report()?.result), [countOf(list.length, noun)],
        ...list.slice(0, MOST_FINDINGS).map((one) => findingCard(feed, one, false)),
        list.length > MOST_FINDINGS &&
          muted(`ibmedic report lists the other ${formatCount(list.length - MOST_FINDINGS)}.`));
    return [
      ...faults.slice(0, MOST_UNFOLDED).map((one, index) => findingCard(feed, one, index === 0)),
      folded(faults.slice(MOST_UNFOLDED), "more finding"),
      folded(findings.filter(isRemark), "remark")];
  }};
}

/**
 * The worst of those that are more than info.
 * @param {Api.Finding[]} findings
 */
function worstBadge(findings) {
  const worst = findings.find(({severity, silenced}) => (silenced ?? severity) !== "info");
  return worst && badge(worst.silenced ?? worst.severity, worst.code);
}
