"use strict";
// The topology as hosts, switches and the cables between them.

/**
 * @typedef {{ends: Api.End[], parts: Part[], rate?: string}} Cable A host's end comes first.
 * @typedef {object} Part A host with all its adapters, or a switch.
 * @property {"host" | "switch"} kind
 * @property {string} name
 * @property {string} id What its address calls it.
 * @property {Cable[]} cables
 * @property {string} [guid]
 * @property {number} [lid]
 * @property {string} [description]
 * @property {Api.AgentPort[]} [ports] Where an agent has reported.
 */

class Fabric {
  /** @param {Api.Topology} topology */
  constructor(topology) {
    this.topology = topology;
    /** @type {Map<string, Part>} */ this.hosts = new Map();
    /** @type {Part[]} */ this.switches = [];
    /** @type {Map<string | undefined, Part>} */ this.byGuid = new Map();
    /** @type {Cable[]} */ this.cables = [];
    /**
     * Stands for whatever the hosts with no place in the topology are cabled to.
     * @type {Part}
     */
    this.unknown = {kind: "switch", name: "Unknown switches", id: "?", cables: []};

    const parts = topology.nodes.map((node) => this.addNode(node));
    for (const link of topology.links) {
      const [one, other] = link.ends.map(({node}) => parts[node]);
      if (!one || !other) continue;
      const ends = link.ends.map(({node, port, guid, lid, address, label}) => {
        const own = topology.nodes[node];
        const {host, device, name} = own;
        return {name: host ?? name, host, device, port, guid: guid ?? own.guid,
          lid: lid ?? own.lid, address, label};
      });
      this.connect({ends, parts: [one, other], rate: link.rate});
    }
    topology.agents.forEach((agent) => this.addAgent(agent.host, agent.ports));
    this.byGuid.delete(undefined);
  }

  /** @param {Api.Topology["nodes"][0]} node */
  addNode({kind, name, host, guid, lid, description}) {
    if (kind === "aggregation") return undefined;
    /** @type {Part} */
    const part = kind === "switch" ?
      {kind, name, id: guid ?? name, guid, lid, description, cables: []} :
      this.host(host ?? guid ?? name, host ?? name);
    if (kind === "switch") this.switches.push(part);
    this.byGuid.set(guid, part);
    return part;
  }

  /** @param {string} id @param {string} name */
  host(id, name) {
    const part = this.hosts.get(id) ?? {kind: "host", name, id, cables: []};
    this.hosts.set(id, part);
    return part;
  }

  /** @param {Cable} cable */
  connect(cable) {
    if (cable.ends.length === 2) this.cables.push(cable);
    new Set(cable.parts).forEach((part) => part.cables.push(cable));
    cable.ends.forEach((end, side) => this.byGuid.set(end.guid, cable.parts[side]));
  }

  /** @param {string} name @param {Api.AgentPort[]} ports */
  addAgent(name, ports) {
    const host = this.host(name, name);
    host.ports = ports;
    if (host.cables.length > 0) return;
    for (const {in_use, device, port, guid, lid} of ports) {
      const end = {name, host: name, device, port, guid, lid};
      if (in_use) this.connect({ends: [end], parts: [host, this.unknown]});
    }
    if (this.unknown.cables.length > 0 && !this.switches.includes(this.unknown)) {
      this.switches.push(this.unknown);
    }
  }

  /** @param {Partial<Api.End>} end @returns {Part | undefined} */
  partAt({name, host, guid}) {
    if (host) return this.hosts.get(host);
    const named = (/** @type {Part} */ part) => part.name === name && !(guid && part.guid);
    return this.byGuid.get(guid) ?? this.switches.find(named) ?? this.hosts.get(name ?? "");
  }

  names() {
    return [...new Set(this.topology.nodes.flatMap(({fabric}) => fabric ?? []))];
  }

  /** @param {string} name of one of the site's fabrics */
  only(name) {
    const {nodes, links, version} = this.topology;
    const first = nodes.findIndex(({fabric}) => fabric === name);
    const own = links.filter(({ends}) => nodes[ends[0].node].fabric === name);
    return new Fabric({version, agents: [], nodes: nodes.filter(({fabric}) => fabric === name),
      links: own.map(({ends, rate}) =>
        ({rate, ends: ends.map((end) => ({...end, node: end.node - first}))}))});
  }

  /** @param {Api.End[]} ends */
  cableWith(ends) {
    return this.partAt(ends[0])?.cables.find((cable) => sameLink(cable.ends, ends));
  }
}

/**
 * The parts at the far ends of its cables.
 * @param {Part} part
 */
function neighboursOf(part) {
  return [...new Set(part.cables.map(({parts}) => parts[parts[0] === part ? 1 : 0]))];
}

/** @param {Part} part */
function ownEnds(part) {
  return part.cables.flatMap(({ends, parts}) => ends.filter((_, side) => parts[side] === part));
}

/** @param {Part} part */
function hostsOn(part) {
  return neighboursOf(part).filter(({kind}) => kind === "host");
}

/**
 * What one of them does not know is no difference.
 * @param {Api.End} a @param {Api.End} b
 */
function sameEnd(a, b) {
  const agree = (/** @type {"device" | "port"} */ key) => !a[key] || !b[key] || a[key] === b[key];
  if (a.address && b.address) return a.address === b.address;
  return agree("port") &&
    (a.guid && b.guid ? a.guid === b.guid : a.name === b.name && agree("device"));
}

/**
 * A host's own link may be given by the host's end alone.
 * @param {Api.End[]} a @param {Api.End[]} b
 */
function sameLink(a, b) {
  if (a.length < 2 || b.length < 2) return a.length > 0 && b.length > 0 && sameEnd(a[0], b[0]);
  return [0, 1].some((side) => sameEnd(a[0], b[side]) && sameEnd(a[1], b[1 - side]));
}

/**
 * The places that a subject names.
 * @param {Api.Subject} subject @returns {Api.End[]}
 */
function endsOf(subject) {
  if (subject.ends) return subject.ends;
  if (subject.hosts) return subject.hosts.map((host) => ({name: host, host}));
  const name = subject.host ?? subject.name;
  return name === undefined ? [] : [{...subject, name}];
}

/**
 * Whether it is a cable, or a host's port.
 * @param {Api.Subject} subject
 */
function isOnCable(subject) {
  return subject.kind === "link" || (subject.kind === "host" && subject.port !== undefined);
}

/** @param {Api.Finding} finding */
function suspectsOf(finding) {
  return [finding.subject, ...finding.alternatives];
}

/** @param {Api.Finding} finding @param {Api.End[]} ends */
function concernsLink(finding, ends) {
  return suspectsOf(finding).some((one) => isOnCable(one) && sameLink(endsOf(one), ends));
}

/** @param {Api.Finding} finding @param {Part} part */
function concernsPart(finding, part) {
  const isIt = (/** @type {Api.End} */ end) => sameEnd(end, part) || end.guid === part.id;
  return suspectsOf(finding).some((subject) => endsOf(subject).some(isIt)) ||
    (finding.cut_off_hosts ?? []).includes(part.name);
}
