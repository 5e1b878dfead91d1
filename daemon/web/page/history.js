"use strict";
// Past findings on a timeline, and the parts that fail again and again.

const PERIODS = ["1h", "24h", "7d", "30d", "90d"];
const SEVERITIES = [["", "All"], ["warning", "Faults"], ["critical", "Critical"]];
const MOST_EVENTS = 200;

/** @param {Api.Event} event @param {number} from @param {number} to */
function eventRow({began, ended, worst, finding, changes}, from, to) {
  const share = (/** @type {number} */ time) => Math.max(0, (time - from) / (to - from));
  const bar = html("i", {class: worst});
  bar.style.right = `${100 * (1 - share(ended ?? to))}%`;
  bar.style.width = `${100 * (share(ended ?? to) - share(began))}%`;
  return fold(JSON.stringify([began, finding.code, finding.subject]), false, [
    html("span", {class: "began"}, formatTime(began)),
    html("span", {}, badge(worst, finding.code)),
    html("span", {class: "subject"}, endsOf(finding.subject).map(describeEnd).join(" ↔ ") ||
      `The ${finding.subject.kind}`),
    ended ? html("span", {}, changes.length > 0 && `lasted ${formatSpan(ended - began)}`) :
      html("b", {}, ageSince(began), " so far"),
    html("span", {class: "track", "aria-hidden": "true"}, bar),
  ], html("div", {class: "story"},
    html("p", {}, subjectLink(finding.subject)), html("p", {}, prose(finding.summary)),
    finding.cut_off_hosts &&
      html("p", {}, html("b", {}, "Cut off "), hostList(finding.cut_off_hosts)),
    evidenceList(finding),
    table(["Time", "State", "What was seen"], [
      ...changes.map(({time, severity, state, summary}) => [
        formatTime(time), badge(severity, state === "active" ? severity : state), summary]),
      ...ended ? [[formatTime(ended), badge("ok", "ended"), ""]] : []])));
}

/** @param {Api.Events} history @param {Api.Event[]} events @returns {Child[]} */
function timeline(history, events) {
  if (events.length === 0) {
    return [html("div", {class: "panel"}, muted(`No finding since ${formatTime(history.since)}.`))];
  }
  const first = Math.min(history.time - 60, ...events.map(({began}) => began));
  const from = Math.max(history.since, first);
  return [html("div", {class: "panel timeline"},
    html("div", {class: "axis muted", "aria-hidden": "true"},
      html("span", {}, `${formatSpan(history.time - from)} ago`), html("span", {}, "now")),
    ...events.map((event) => eventRow(event, from, history.time)),
    history.more && muted("There are older ones: choose a part or a severity."))];
}

/** @param {Record<string, string>} filter */
function eventsPath(filter) {
  return `events?${new URLSearchParams({...filter, limit: String(MOST_EVENTS)})}`;
}

/**
 * The week's history of a host, a switch or one of their ports.
 * @param {string} name @param {number} [port]
 */
function weekPath(name, port) {
  return eventsPath({name, since: "7d", ...port ? {port: String(port)} : {}});
}

/**
 * @param {Feed} feed @param {string} path @param {(finding: Api.Finding) => boolean} concerns
 * @returns {Section}
 */
function timelineSection(feed, path, concerns) {
  /** @type {Api.Events | undefined} */
  const history = feed.get(path, 4);
  // Milder findings must not push the critical ones off the list.
  /** @type {Api.Events | undefined} */
  const critical = history?.more && !feed.saved && !path.includes("severity=critical") ?
    feed.get(`${path.replace("&severity=warning", "")}&severity=critical`, 10) : undefined;
  const listed = new Set(history?.events.map(({finding}) => finding.id));
  const events = () => [...history?.events ?? [],
    ...(critical?.events ?? []).filter(({finding}) => !listed.has(finding.id))];
  return {id: "timeline", key: [history, critical, feed.excuse(path)], build: () => [
    html("h2", {}, "Timeline ",
      history && html("small", {}, `the last ${formatSpan(history.time - history.since)}`)),
    ...history ? timeline(history, events().filter(({finding}) => concerns(finding))) :
      [muted(feed.excuse(path))]]};
}

/** @param {Api.Events | undefined} history @returns {Child[]} */
function offendersPanel(history) {
  return !history?.offenders.length ? [] : [
    html("h2", {}, "Offenders ", html("small", {}, "the most frequent first")),
    html("div", {class: "panel"}, table(["Part", "Times", "In all", "Last", "Findings"],
      history.offenders.slice(0, 10).map(({subject, times, seconds, last, codes}) => [
        subjectLink(subject), formatCount(times), formatSpan(seconds),
        last >= history.time ? "now" : formatTime(last), codes.join(", ")])))];
}

/** @param {Feed} feed @returns {Section[]} */
function historyView(feed, period = "24h", severity = "") {
  const path = eventsPath({since: period, ...severity ? {severity} : {}});
  const history = feed.get(path, 4);
  return [
    {id: "title", key: [], build: () => [html("div", {class: "title"}, html("h1", {}, "History"),
      !feed.saved && choices("Period", PERIODS.map((one) => [one, one]), period,
        (one) => addressOf("history", one, severity)),
      !feed.saved && choices("Severity", SEVERITIES, severity,
        (one) => addressOf("history", period, one)))]},
    {id: "offenders", key: [history], build: () => offendersPanel(history)},
    timelineSection(feed, path, () => true)];
}
