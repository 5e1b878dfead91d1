"use strict";
// What the map is coloured by: findings, bit errors, congestion or a path; and which fabric it has.

const NARROWEST_MAP = 760;
const COLOURS = {"": "Findings", ber: "Bit errors", congestion: "Congestion"};

function mapWidth() {
  return Math.max(NARROWEST_MAP, element("main").clientWidth - 80);
}

/**
 * Changes with what the map shows of the findings, and not with their figures.
 * @param {Api.Finding[]} findings
 */
function marksKey(findings) {
  return JSON.stringify(findings.map((one) =>
    [one.code, one.severity, one.silenced, suspectsOf(one), one.cut_off_hosts]));
}

/**
 * Something to mark on the map that is no finding.
 * @param {Api.Subject} subject @param {Api.Severity} severity @param {string} code
 * @returns {Api.Finding}
 */
function highlight(subject, severity, code) {
  return {subject, severity, code, alternatives: [], summary: "", action: "", evidence: []};
}

/**
 * As they are without their silences.
 * @param {Api.Report} report
 */
function faultsOf({findings}) {
  return findings.map((one) => ({...one, severity: one.silenced ?? one.severity}))
    .filter(({severity}) => severity !== "info");
}

/** @param {Scene} scene @param {string} colour @param {string} name @returns {Section[]} */
function mapSections({feed, fabric, report}, colour, name) {
  const path = `top?${new URLSearchParams({by: colour, since: "1h", limit: "50"})}`;
  /** @type {Api.Top | undefined} */
  const top = colour ? feed.get(path, 10) : undefined;
  const marked = colour ?
    (top?.rows ?? []).map(({subject, figures}) =>
      highlight(subject, (figures.times_limit ?? 1) >= 1 ? "warning" : "info", colour)) :
    faultsOf(report);
  const names = fabric.names();
  const cutOff = report.affected_hosts;
  const width = mapWidth();
  return [
    {id: "choices", key: [fabric, colour, name], build: () => fabric.cables.length === 0 ? [] : [
      html("div", {class: "title"},
        !feed.saved && choices("Colour", Object.entries(COLOURS), colour,
          (one) => addressOf("map", one, name)),
        names.length > 1 &&
          choices("Fabric", [["", "All fabrics"], ...names.map((one) => [one, one])], name,
            (one) => addressOf("map", colour, one)))]},
    {id: "map", key: [fabric, name, marksKey(marked), cutOff.join(), width], build() {
      // Until the topology has come, each switch that a finding names would seem to be missing.
      if (!feed.topology()) return [];
      const shown = name ? fabric.only(name) : fabric;
      const own = marked.filter(({subject, fabric: its}) => !name || its === name ||
        (!its && endsOf(subject).some((end) => shown.partAt(end))));
      return mapPanel(shown, own, cutOff, width);
    }},
    {id: "worst", key: [top, colour, feed.excuse(path)], build: () => !colour ? [] :
      titled("The worst", !top ? muted(feed.excuse(path)) : html("div", {},
        top.rows.length > 0 ? table(["Part", "What was seen"],
          top.rows.map(({subject, summary}) => [subjectLink(subject), prose(summary)])) :
          muted("None."),
        ...top.notes.map((note) => muted(prose(note)))), "of the last hour")}];
}

/** @param {Scene} scene @param {string} from @param {string} to @returns {Section[]} */
function pathView({feed, fabric, report}, from, to) {
  const path = `path?${new URLSearchParams({from, to})}`;
  /** @type {Api.Path | undefined} */
  const found = feed.get(path, 10);
  const hops = (found?.rails ?? []).flatMap(({there, back}) => [...there.hops, ...back.hops]);
  const faults = faultsOf(report);
  const marked = hops.map(({ends}) => {
    const fault = faults.find((one) => concernsLink(one, ends));
    return highlight({kind: "link", ends}, fault?.severity ?? "info", fault?.code ?? "on the path");
  });
  /** @param {string} title @param {Api.Way} way */
  const wayPanel = (title, {hops: cables, note}) => html("div", {class: "panel"},
    html("h3", {}, title), note && muted(prose(note)),
    cables.length > 0 && table(["Link", "Rate", "Finding"], cables.map(({ends, rate}) => [
      subjectLink({kind: "link", ends}), rate,
      worstBadge(report.findings.filter((one) => concernsLink(one, ends)))])));
  return [
    {id: "title", key: [found, feed.excuse(path)], build: () => [
      ...titlePanel("path", `${from} to ${to}`, []),
      ...(found?.notes ?? [feed.excuse(path)]).map((note) => muted(prose(note)))]},
    {id: "map", key: [fabric, marksKey(marked), mapWidth()],
      build: () => found ? mapPanel(fabric, marked, [], mapWidth()) : []},
    {id: "ways", key: [found, marksKey(marked)], build: () => (found?.rails ?? []).map((rail) =>
      html("div", {class: "pair"}, wayPanel(`From ${describeEnd(rail.from)}`, rail.there),
        wayPanel(`Back from ${describeEnd(rail.to)}`, rail.back)))}];
}
