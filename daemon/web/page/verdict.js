"use strict";
// The verdict, with the hosts that must get no jobs and all that is not being checked.

/** @param {Api.Report} report */
function silencedFaults({findings}) {
  return findings.filter(({silenced}) => silenced && silenced !== "info");
}

/**
 * A silence hides no fault from one who looks.
 * @param {Api.Report} report @returns {Api.Verdict}
 */
function levelOf(report) {
  const quiet = report.status === "ok" || report.status === "unknown";
  if (quiet && silencedFaults(report).length > 0) return "warning";
  return quiet && report.paused_until ? "unknown" : report.status;
}

/** @param {Api.Report} report @param {boolean} swept */
function headline(report, swept) {
  const count = (/** @type {Api.Severity} */ level) =>
    report.findings.filter(({severity}) => severity === level).length;
  const silenced = silencedFaults(report).length;
  const faults = [
    count("critical") > 0 && countOf(count("critical"), "critical finding"),
    count("warning") > 0 && countOf(count("warning"), "warning"),
    silenced > 0 && countOf(silenced, "silenced fault"),
  ].filter(Boolean).join(", ");
  const unprobed = report.paused_until ? "probing is paused" : "no host is being probed";
  const verdict = faults || (levelOf(report) === "ok" ? "No fault found" :
    swept ? `No fault in the switches' counters; ${unprobed}` : `Not known: ${unprobed}`);
  return report.result ? `${report.result.toUpperCase()}: ${verdict}` : verdict;
}

/** @param {Api.Silence} silence @param {Partial<Api.End>} end */
function silences({name, port, device}, end) {
  return name === "*" || ([end.name, end.host, end.guid].includes(name) &&
    !(port && end.port && port !== end.port) && !(device && end.device && device !== end.device));
}

/** @param {Api.Silence} silence */
function describeSilence(silence) {
  const {name, from, until, by, reason} = silence;
  return `${name === "*" ? "The whole fabric" : describeEnd(silence)} is silenced` +
    `${from ? ` from ${formatTime(from)}` : ""} until ${formatTime(until)}` +
    `${by ? `, by ${by}` : ""}: ${reason}`;
}

/**
 * The pause, and the silences of those ends or else of all.
 * @param {Api.Report} report @param {Partial<Api.End>[]} [ends] @returns {Section}
 */
function holdsSection(report, ends) {
  const {paused_until, pause_reason} = report;
  const lines = [...report.silences ?? [], ...report.planned_silences ?? []]
    .filter((silence) => ends?.some((end) => silences(silence, end)) ?? true).map(describeSilence);
  if (paused_until) {
    lines.unshift(`Probing is paused until ${formatTime(paused_until)}` +
      (pause_reason ? `: ${pause_reason}` : ""));
  }
  return {id: "holds", key: [lines.join()], build: () => lines.length === 0 ? [] :
    [html("ul", {class: "panel notes"}, ...lines.map((line) => html("li", {}, line)))]};
}

/** @param {Api.Report} report @param {boolean} swept @returns {Child[]} */
function verdictPanel(report, swept) {
  /** @param {unknown[]} list @param {string} one @param {string} many */
  const figure = ({length}, one, many) => html("div", {class: length ? "figure" : "figure muted"},
    html("b", {}, formatCount(length)), length === 1 ? one : many);
  const level = levelOf(report);
  const silenced = silencedFaults(report);
  const unfit = report.hosts_to_avoid;
  return [html("div", {class: `verdict ${level}`},
    html("span", {class: "sign", "aria-hidden": "true"}, SIGNS[level]),
    html("div", {class: "words"}, html("h1", {}, headline(report, swept)), muted(report.scope)),
    figure(report.bad_hosts, "bad host", "bad hosts"),
    figure(report.bad_links, "bad link", "bad links"),
    figure(report.affected_hosts, "host cut off", "hosts cut off"),
    silenced.length > 0 && figure(silenced, "silenced", "silenced"),
    unfit.length > 0 &&
      html("p", {id: "unfit"}, html("b", {}, "Give no jobs to "), copyable(foldHosts(unfit))))];
}

/**
 * What `accept` or `verify` has tried, for whoever gets the file.
 * @param {Api.Report} report @returns {Child[]}
 */
function acceptancePanel({load, cabling}) {
  const of = (/** @type {number} */ some, /** @type {number} */ all) =>
    `${formatCount(some)} of ${formatCount(all)}`;
  /** @type {["miswired", "missing", "unplanned"]} */
  const kinds = ["miswired", "missing", "unplanned"];
  const where = (/** @type {Api.End[] | undefined} */ ends) =>
    ends?.length ? describeLink(ends) : "–";
  const rows = kinds.flatMap((kind) => (cabling?.[kind] ?? [])
    .map(({planned, found}) => [kind, where(planned), where(found)]));
  return [
    ...load ? titled("Load", facts([
      ["Time", `${formatSpan(load.seconds)}, in ${countOf(load.rounds, "round")}`],
      ["Ports loaded", of(load.ports_loaded, load.ports)],
      ["Trunks loaded", of(load.trunks_loaded, load.trunks)],
      ["Median rate", load.median_gbps > 0 && `${load.median_gbps.toPrecision(3)} Gb/s each way`],
    ])) : [],
    ...cabling ? titled("Cabling", html("div", {},
      facts([["As planned", formatCount(cabling.matched)]]),
      rows.length > 0 && fold("cabling", Boolean(load), [countOf(rows.length, "difference")],
        table(["Cable", "Planned", "Found"], rows)))) : []];
}

/** @param {Api.Report} report @returns {Child[]} */
function notesPanel({notes}) {
  const lines = notes.filter((line) => !line.startsWith("Probing is paused"));
  return lines.length === 0 ? [] : [
    html("h2", {}, "Notes"),
    html("ul", {class: "panel notes"}, ...lines.map((line) => html("li", {}, prose(line))))];
}
