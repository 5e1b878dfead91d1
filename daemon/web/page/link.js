"use strict";
// The view of one link, with its physical layer.

/** @param {Api.Gauge | undefined} gauge @param {string} unit */
function describeGauge(gauge, unit) {
  return gauge && `${gauge.values.map((value) => Number(value.toFixed(1))).join(", ")} ${unit}`;
}

/**
 * What a technician needs to find one end, and what is plugged in there.
 * @param {Fabric} fabric @param {Api.CableEnd} [end]
 */
function endCard(fabric, end) {
  if (!end) {
    return html("div", {class: "panel end"}, html("h3", {}, "Far end"),
      muted("Not known without a topology."));
  }
  const part = fabric.partAt(end);
  const {module, bit_error_rates: rates = {}} = end;
  return html("div", {class: "panel end"}, html("h3", {}, part ? partLink(part) : end.name), facts([
    ["Adapter", end.device],
    ["Port", end.port?.toString() ?? (end.address ? undefined : "not known")],
    ["Label", end.label], ["Address", end.address], ["Place", end.place],
    ["GUID", end.guid], ["LID", end.lid?.toString()],
    ["Description", part?.description], ["Serial", end.serial],
    ["Module", [module?.vendor, module?.part].filter(Boolean).join(" ")], ["FEC", end.fec],
    ["Temperature", describeGauge(module?.temperature_c, "°C")],
    ["Light received", describeGauge(module?.receive_dbm, "dBm")],
    ["Light sent", describeGauge(module?.transmit_dbm, "dBm")],
    ["Bit error rates", Object.entries(rates)
      .map(([kind, rate]) => `${kind} ${rate === 0 ? 0 : rate.toExponential(1)}`).join(", ")]]));
}

/** @param {Scene} scene @param {Api.End[]} asked @returns {Section[]} */
function linkView({feed, fabric, report}, asked) {
  const cable = fabric.cableWith(asked);
  // Each may know more than the other: a topology.conf has no ports, and an address no LIDs.
  const ends = asked.map((end) => ({...cable?.ends.find((one) => sameEnd(one, end)),
    ...Object.fromEntries(Object.entries(end).filter(([, value]) => value)), name: end.name}));
  ends.push(...cable?.ends.slice(ends.length) ?? []);
  const concerns = (/** @type {Api.Finding} */ finding) => concernsLink(finding, ends);
  const findings = report.findings.filter(concerns);
  const parts = ends.flatMap((end) => fabric.partAt(end) ?? []);
  const hosts = parts.filter(({kind}) => kind === "host");
  const agent = agentOn(feed, hosts[0]);
  const ports = (agent?.ports ?? [])
    .filter((port) => sameEnd({...port, name: ends[0].name}, ends[0]));

  const {host, device, guid, name, port, address} = ends[0];
  const owner = host ? `${host} ${device ?? ""}` : guid ?? name;
  const shown = port ? shownPart(feed, `${owner} port ${port}`) :
    address ? shownPart(feed, address) : undefined;
  const read = shown?.cables.find((one) => sameLink(one.ends, ends));
  const known = [...read?.ends ?? [], ...findings.flatMap(suspectsOf).flatMap(endsOf)];
  /** @type {Api.CableEnd[]} */
  const full = ends.map((end) => ({...known.find((one) => sameEnd(one, end)), ...end}));
  return [
    {id: "title", key: [cable, shown, marksKey(findings)], build: () => [
      ...titlePanel("link", describeLink(ends), [
        ["State", read?.since ? `${read.state} since ${formatTime(read.since)}` : read?.state],
        ["Rate", cable?.rate], ["Cable", full.find((end) => end.cable_label)?.cable_label],
        ["Fabric", read?.fabric], ["Topology", !cable && "has no such link now"],
        ["Jobs", jobsOn(shown)]]),
      html("div", {class: "pair"}, endCard(fabric, full[0]), endCard(fabric, full[1]))]},
    holdsSection(report, ends),
    findingsSection(feed, findings, false),
    plotsSection(feed, full),
    {id: "ports", key: [agent, findings.length],
      build: () => portsPanel(agent, ports, findings.length > 0)},
    countersSection(feed, ends),
    probesSection(feed, hosts.length > 0 ? hosts : parts),
    timelineSection(feed, weekPath(host ?? guid ?? name, port), concerns)];
}
