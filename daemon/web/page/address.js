"use strict";
// Each view's address, and links to them.

/** @param {string[]} words */
function addressOf(...words) {
  return `#/${words.map(encodeURIComponent).join("/")}`;
}

/** The words of the present address. */
function currentRoute() {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return ["malformed"];
  }
}

/**
 * It spells out the ends, so that it outlasts the cable's place in the topology.
 * @param {Api.End[]} ends
 */
function linkAddress(ends) {
  return addressOf("link", ...ends.flatMap(({name, device, port, guid, address}) =>
    [name, device ?? "-", String(port ?? "-"), guid ?? address ?? "-"]));
}

/** @param {string[]} words @returns {Api.End[]} */
function parseEnds(words) {
  return [words.slice(0, 4), words.slice(4, 8)].filter((end) => end.length === 4).map((end) => {
    const [device, port, id] = end.slice(1).map((word) => word === "-" ? undefined : word);
    return {name: end[0], host: device && end[0], device, port: Number(port) || undefined,
      [id?.startsWith("0x") ? "guid" : "address"]: id};
  });
}

/** @param {{kind: string, id: string, name: string}} part */
function partLink({kind, id, name}) {
  return html("a", {href: addressOf(kind, id)}, name);
}

/**
 * Links of which one is the present choice.
 * @param {string} label @param {string[][]} options each a value and its words
 * @param {string} chosen @param {(value: string) => string} address
 */
function choices(label, options, chosen, address) {
  return html("nav", {"aria-label": label}, ...options.map(([value, words]) => html("a",
    {href: address(value), "aria-current": value === chosen ? "page" : undefined}, words)));
}

/** @param {string} name */
function hostLink(name) {
  return partLink({kind: "host", id: name, name});
}

/**
 * "mlx5_0 port 1", or of a router "swp3 at 10.0.0.1".
 * @param {Partial<Api.End>} end
 */
function describePort({name, device, port, label, address}) {
  return [device, port ? `port ${port}` : label, address && address !== name && `at ${address}`]
    .filter(Boolean).join(" ");
}

/** @param {Api.End} end */
function describeEnd(end) {
  return `${end.name} ${describePort(end)}`.trim();
}

/** @param {Api.End[]} ends */
function describeLink(ends) {
  return ends.length === 2 ? ends.map(describeEnd).join(" ↔ ") : `Link of ${describeEnd(ends[0])}`;
}

/** @param {Api.Subject} subject @returns {Child} */
function subjectLink(subject) {
  const ends = endsOf(subject);
  switch (subject.kind) {
    case "link":
      return html("a", {href: linkAddress(ends)}, describeLink(ends));
    case "host":
      return partLink({kind: "host", id: ends[0].name, name: describeEnd(ends[0])});
    case "switch":
      return partLink({kind: "switch", id: ends[0].guid ?? ends[0].name, name: ends[0].name});
    case "pair":
      return joined(["Path between", joined(ends.map(({name}) => hostLink(name)), " and ")], " ");
    default:
      return `The ${subject.kind}`;
  }
}
