"use strict";
// The views of one host and one switch.

/** @typedef {{feed: Feed, fabric: Fabric, report: Api.Report}} Scene */

const COUNTER_SECONDS = 15;
const MOST_CABLES_LISTED = 1000;

/** @param {string} kind @param {string} name @param {[string, Child][]} details */
function titlePanel(kind, name, details) {
  return [html("p", {class: "kind"}, kind), html("h1", {}, name), facts(details)];
}

/** @param {string} title @param {Child} content @param {string} [remark] @returns {Child[]} */
function titled(title, content, remark) {
  return [html("h2", {}, `${title} `, html("small", {}, remark)),
    html("div", {class: "panel"}, content)];
}

/**
 * @param {Api.Host | undefined} agent @param {Api.Port[]} ports
 * @param {boolean} blamed whether a finding names the host @returns {Child[]}
 */
function portsPanel(agent, ports, blamed) {
  const stateOf = (/** @type {Api.Port} */ {state, in_use}) =>
    agent?.agent !== "reporting" ? `not known; last ${state}` :
      in_use ? state : `${state}, never used`;
  return ports.length === 0 ? [] : titled("Ports", html("div", {},
    table(["Port", "State", "Rate", "MTU", "Address", "Pings", "Lost", "Corrupt", "Quickest"],
      ports.map(({pings, ...port}) => [
        describePort(port), stateOf({pings, ...port}),
        `${port.gbps} Gb/s`, String(port.mtu),
        [port.guid, port.lid && `LID ${port.lid}`, port.ip].filter(Boolean).join(", "),
        formatCount(pings.sent),
        `${formatCount(pings.lost)} (${formatLoss(pings.lost, pings.sent)})`,
        formatCount(pings.corrupt), formatLatency(pings.min_rtt_us)])),
    !blamed && ports.some(({pings}) => pings.lost > 0) &&
      muted("No finding blames it now. A ping is also lost when the peer or the path is at fault."),
    ...ports.flatMap((port) => speedPlot(describePort(port), port.speed) || []),
    ...ports.map((port) => Object.keys(port.traits).length > 0 && fold(describePort(port), false,
      [`About ${describePort(port)}`], facts(Object.entries(port.traits))))),
  "with the pings that each has sent since the collector started");
}

/**
 * The topology has the links that are up, and `shown` also those that are not.
 * @param {Part} part @param {Api.Part | undefined} shown @param {Api.Finding[]} findings
 * @returns {Child[]}
 */
function cablesPanel(part, shown, findings) {
  const up = part.cables.map(({ends, parts, rate}) => {
    const near = parts.indexOf(part);
    return {ends, own: ends[near] ?? {}, far: ends[1 - near], peer: parts[1 - near], state: rate};
  });
  const down = (shown?.cables ?? []).filter(({state, ends: [own]}) =>
    (state === "down" || state === "unused") && !up.some((one) => sameEnd(one.own, own)))
    .map(({ends, state, since}) => ({
      ends: ends[1]?.host ? [ends[1], ends[0]] : ends, own: ends[0], far: ends[1],
      peer: ends[1] && {kind: ends[1].host ? "host" : "switch", name: ends[1].name,
        id: ends[1].host ?? ends[1].guid ?? ends[1].name},
      state: since ? `${state} since ${formatTime(since)}` : state}));
  const rows = [...up, ...down].sort((a, b) => byName(describePort(a.own), describePort(b.own)) ||
    byName(a.peer?.name ?? "", b.peer?.name ?? ""));
  if (rows.length === 0) return [];
  return titled("Links", table(["Link", "Leads to", "There", "Rate", "Finding"],
    rows.slice(0, MOST_CABLES_LISTED).map(({ends, own, far, peer, state}) => [
      html("a", {href: linkAddress(ends)}, describePort(own) || "link"), peer && partLink(peer),
      describePort(far ?? {}), state,
      worstBadge(findings.filter((finding) => concernsLink(finding, ends)))])),
  rows.length > MOST_CABLES_LISTED ? `the first ${formatCount(MOST_CABLES_LISTED)}` : "");
}

/** @param {Feed} feed @param {Api.End[]} ends @returns {Section} */
function countersSection(feed, ends) {
  /** @type {Api.Counters | undefined} */
  const counters = ends.some(({guid}) => guid) ? feed.get("counters", COUNTER_SECONDS) : undefined;
  return {id: "counters", key: [counters, ends.length], build() {
    const read = ends.flatMap((end) => (counters?.ports ?? [])
      .filter(({guid, port}) => guid === end.guid && port === end.port)
      .map((one) => ({end, ...one})));
    if (!counters || read.length === 0) return [];
    const growth = (/** @type {number} */ count = 0) => counters.seconds ? formatCount(count) : "–";
    const rows = read.filter(({totals}) => read.length <= 2 || Object.keys(totals).length > 0)
      .map(({end, totals, damaged, discarded, retrained}) => [
        describeEnd(end), growth(damaged), growth(discarded), growth(retrained),
        Object.entries(totals).map(([name, value]) => `${name} ${formatCount(value)}`).join(", ") ||
          "all 0"]);
    return titled("Error counters", rows.length === 0 ? muted("All are 0.") :
      table(["Port", "Damaged", "Discarded", "Retrained", "Totals since their last reset"], rows),
    counters.seconds ? `with their growth in only the last ${formatSpan(counters.seconds)}; ` +
      "a finding counts over its own, longer time" : "read once");
  }};
}

/** @param {Api.Events["growth"]} growth @returns {Child[]} */
function transportPanel(growth) {
  if (growth.length === 0) return [];
  return titled("Transport counters", table(["Port", "Counter", "Grew by"],
    growth.map(({port, counter, amount}) => [port, counter, formatCount(amount)])), "in 7 days");
}

/** @param {Feed} feed @param {Part | undefined} part @returns {Api.Host | undefined} */
function agentOn(feed, part) {
  return part?.ports && feed.get(`hosts/${encodeURIComponent(part.name)}`, REFRESH_SECONDS);
}

/**
 * What `ibmedic show` says of it.
 * @param {Feed} feed @param {string} name @returns {Api.Part | undefined}
 */
function shownPart(feed, name) {
  return feed.get(`parts?${new URLSearchParams({name})}`, 5)?.parts[0];
}

/** @param {Api.Report} report @param {string} name @param {Api.Host} [agent] */
function fitnessOf(report, name, agent) {
  if (report.hosts_to_avoid.includes(name)) {
    return badge("critical", report.affected_hosts.includes(name) ? "no: it is cut off" : "no");
  }
  const probed = agent?.agent === "reporting" && agent.status !== "unknown" && !report.paused_until;
  return probed ? badge("ok", "yes") : badge("unknown", "not known: it is not being probed");
}

/** @param {Api.Part | undefined} shown */
function jobsOn(shown) {
  return shown?.jobs && (shown.jobs.map(({id, user}) => `${id} (${user})`).join(", ") || "none");
}

/**
 * A part that the topology has lost still has its findings and its past.
 * @param {Scene} scene @param {Part["kind"]} kind @param {string} id @returns {Section[]}
 */
function partView({feed, fabric, report}, kind, id) {
  const guid = /^0x[0-9a-f]{16}$/.test(id) ? id : undefined;
  const known = id === fabric.unknown.id ? fabric.unknown :
    fabric.partAt(kind === "host" && !guid ? {host: id} : {name: id, guid});
  const named = report.findings.flatMap(suspectsOf).flatMap(endsOf).find((end) => end.guid === id);
  const part = known ?? {kind, id, guid, name: named?.name ?? id, cables: []};
  const concerns = (/** @type {Api.Finding} */ finding) => concernsPart(finding, part);
  const findings = report.findings.filter(concerns);
  const onCables = part === fabric.unknown ? report.findings : findings;
  const agent = agentOn(feed, part);
  const path = weekPath(part.id);
  /** @type {Api.Events["growth"]} */
  const growth = feed.get(path, 4)?.growth ?? [];
  const ends = ownEnds(part);
  const shown = part === fabric.unknown ? undefined : shownPart(feed, part.id);
  const blamed = findings.some(({severity, silenced}) => (silenced ?? severity) !== "info");
  return [
    {id: "title", key: [known, part.name, agent, report, shown], build: () =>
      titlePanel(kind, part.name, [
        ["Fit for jobs", kind === "host" && fitnessOf(report, part.name, agent)],
        ["Topology", !known && `has no such ${kind} now`], ["GUID", part.guid],
        ["LID", part.lid?.toString()], ["Description", part.description],
        ["Hosts", known?.kind === "switch" && formatCount(hostsOn(part).length)],
        ["Agent", agent ? `${agent.agent}, version ${agent.version}` :
          kind === "host" && !part.ports && "none has reported"],
        ["Drained", agent?.drained && "by ibmedic"], ["Jobs", jobsOn(shown)]])},
    holdsSection(report, [part]),
    findingsSection(feed, findings, false),
    {id: "ports", key: [agent, blamed], build: () => portsPanel(agent, agent?.ports ?? [], blamed)},
    {id: "links", key: [known, shown, marksKey(onCables)],
      build: () => cablesPanel(part, shown, onCables)},
    countersSection(feed, ends),
    {id: "transport", key: [JSON.stringify(growth)], build: () => transportPanel(growth)},
    probesSection(feed, [part]),
    timelineSection(feed, path, concerns)];
}
