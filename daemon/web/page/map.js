"use strict";
// The map of the fabric, with the faults marked on it.

const MOST_HOSTS_DRAWN = 12;
const MOST_FAULTS_LABELLED = 8;
const MOST_FAULTS_DRAWN = 200;
/** @type {Record<string, number[] | undefined>} */
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};
const LETTER_WIDTH = 6.8;
const BOLD_LETTER_WIDTH = 8;

/**
 * @typedef {object} Mark A subject or an alternative of a finding, placed in the fabric.
 * @property {Api.Finding} finding
 * @property {Api.End[]} ends
 * @property {Part[]} parts
 * @property {boolean} onCable
 */

/** @param {Fabric} fabric @param {Api.Finding[]} findings */
function markFaults(fabric, findings) {
  /**
   * Parts that a sweep no longer finds.
   * @type {Map<string, Part>}
   */
  const lost = new Map();
  const partAt = (/** @type {Api.End} */ end) => {
    const id = end.host ?? end.guid ?? end.name;
    const known = fabric.partAt(end) ?? lost.get(id);
    if (known) return known;
    /** @type {Part} */
    const part = {kind: end.host ? "host" : "switch", name: end.name, id, cables: []};
    lost.set(id, part);
    return part;
  };
  /** @type {Mark[]} */
  const marks = findings.slice(0, MOST_FAULTS_DRAWN)
    .flatMap((finding) => suspectsOf(finding).filter(({kind}) => kind !== "pair").map((subject) => {
      const onCable = isOnCable(subject);
      const ends = endsOf(subject);
      const cable = onCable && ends.length === 1 ? fabric.cableWith(ends) : undefined;
      return {finding, onCable, ends: [...ends, ...cable?.ends.slice(1) ?? []],
        parts: cable?.parts ?? ends.map(partAt)};
    }));
  return {marks: marks.filter(({parts}) => parts.length > 0), lost: [...lost.values()]};
}

/**
 * The points at which a line between them leaves each.
 * @param {Box} a @param {Box} b
 */
function anchors(a, b) {
  return [[a, b], [b, a]].map(([own, other]) =>
    ({x: own.x + own.width / 2, y: own.y + own.height <= other.y ? own.y + own.height : own.y}));
}

/** @param {Box} a @param {Box} b */
function wire(a, b) {
  const [from, to] = anchors(a, b);
  const arched = Math.abs(from.y - to.y) < BAND_GAP / 2;
  const top = Math.min(from.y, to.y) - 28;
  return `M${from.x} ${from.y}${arched ? `C${from.x} ${top} ${to.x} ${top} ` : "L"}${to.x} ${to.y}`;
}

/**
 * One line for all the cables between two switches or, in a large fabric, two blocks.
 * @param {Layout} layout
 */
function drawCables({tiles, bands}) {
  const folded = bands.some(({rows}) => rows > 1);
  /** @type {Map<Box, Set<Box>>} */
  const joins = new Map();
  for (const [part, tile] of tiles) {
    const from = folded ? tile.block : tile;
    const reached = joins.get(from) ?? new Set();
    joins.set(from, reached);
    for (const other of neighboursOf(part).map((one) => tiles.get(one))) {
      if (!other || (other.y - tile.y || other.x - tile.x) <= 0) continue;
      if (!folded || other.part.kind !== "host") reached.add(folded ? other.block : other);
    }
    reached.delete(from);
  }
  const lines = [...joins].flatMap(([from, reached]) => [...reached].map((to) => wire(from, to)));
  return svg("path", {class: lines.length > 60 ? "cables many" : "cables", d: lines.join("")});
}

/** @param {Part} part */
function describePart(part) {
  const hosts = part.kind === "switch" ? hostsOn(part).length : 0;
  return hosts > 0 ? countOf(hosts, "host") : countOf(part.cables.length, "link");
}

/** @param {Tile} tile @param {string} name @param {Mark[]} marks @param {Set<string>} cutOff */
function drawTile({part, x, y, width, height}, name, marks, cutOff) {
  const touching = marks.filter(({parts}) => parts.includes(part));
  // A host is out with its cable. A switch is not at fault for one of its cables.
  const own = touching.find(({onCable}) => part.kind === "host" || !onCable)?.finding;
  const state = own?.code ?? (cutOff.has(part.name) ? "cut off" : describePart(part));
  const style = own ? `faulty ${own.severity}` :
    touching.length > 0 ? `touched ${touching[0].finding.severity}` : "";
  const sign = own ? SIGNS[own.severity] : "";
  const letters = Math.floor((width - 4) / LETTER_WIDTH);
  /** @param {string} text @param {number} down @param {string} kind */
  const label = (text, down, kind) =>
    svg("text", {x: x + width / 2, y: y + down, class: kind}, text);
  return svg("a", {
    class: `tile ${part.kind} ${style}`, href: addressOf(part.kind, part.id), tabindex: -1,
    "aria-label": `${part.name}: ${state}`,
  }, svg("rect", {x, y, width, height, rx: height > 30 ? 6 : 2}), ...(height > 30 ? [
    label(shorten(name, Math.floor((width - 4) / BOLD_LETTER_WIDTH)), 18, "name"),
    label(shorten(`${sign} ${state}`.trim(), letters + 1), 33, "detail"),
  ] : [sign && label(sign, height / 2 + 3.5, "detail")]));
}

/** Puts each label at the nearest place that is free. */
class Labeller {
  /** @param {Box[]} taken @param {number} width @param {number} height */
  constructor(taken, width, height) {
    this.taken = taken;
    this.width = width;
    this.height = height;
  }

  /** @param {string} text @param {{x: number, y: number}} at @param {number} side -1 is above */
  draw(text, at, side) {
    const [width, height] = [text.length * (LETTER_WIDTH + 0.3) + 16, 20];
    const places = [0, 1, 2].flatMap((step) => [side, -side].flatMap((way) =>
      [0, 0.6, -0.6].map((shift) => ({
        width, height, y: at.y - height / 2 + way * (18 + 23 * step),
        x: Math.max(MAP_MARGIN, Math.min(this.width - width - 4, at.x + (shift - 0.5) * width)),
      })))).filter(({y}) => y >= 0 && y + height <= this.height);
    const isFree = (/** @type {Box} */ a) => this.taken.every((b) =>
      a.x > b.x + b.width || b.x > a.x + a.width || a.y > b.y + b.height || b.y > a.y + a.height);
    const box = places.find(isFree) ?? places[0];
    this.taken.push(box);
    const middle = {x: box.x + width / 2, y: box.y + height / 2};
    return [
      svg("path", {class: "leader", d: `M${at.x} ${at.y}L${middle.x} ${middle.y}`}),
      svg("rect", {...box, rx: 10}), svg("text", {x: middle.x, y: middle.y + 4}, text)];
  }
}

/** @param {Mark} mark @param {Layout} layout @param {Labeller | false} labeller */
function drawMark({finding, ends, parts, onCable}, {tiles}, labeller) {
  const placed = parts.flatMap((part) => tiles.get(part) ?? []);
  if (placed.length === 0) return [];
  const [a, b = a] = placed;
  const sign = `${SIGNS[finding.severity]}${finding.alternatives.length > 0 ? "?" : ""}`;
  const points = anchors(a, b);
  const labels = placed.flatMap((tile, side) => {
    const end = ends[parts.indexOf(tile.part)];
    const text = end && (tile.height > 30 ? describePort(end) : describeEnd(end));
    if (!text || !labeller) return [];
    // Outside of its block, where it hides no other switch.
    const way = points[side].y > tile.y ? 1 : -1;
    const at = {x: points[side].x, y: tile.block.y + (way > 0 ? tile.block.height : 0)};
    return labeller.draw(`${sign} ${shorten(text, 44)}`, at, way);
  });
  const href = onCable ? linkAddress(ends) : addressOf(parts[0].kind, parts[0].id);
  const title = `${onCable ? describeLink(ends) : ends[0].name}: ${finding.code}`;
  const link = (/** @type {Child[]} */ ...children) => svg("a",
    {class: `mark ${finding.severity}`, href, tabindex: -1}, svg("title", {}, title), ...children);
  return [link(a !== b && svg("path", {class: "fault", d: wire(a, b)})), link(...labels)];
}

/**
 * The map is one stop for Tab, and the arrow keys move within it.
 * @param {Map<Element, Tile>} nodes @param {KeyboardEvent} event
 */
function moveFocus(nodes, event) {
  const from = nodes.get(/** @type {Element} */ (event.target));
  const way = ARROWS[event.key];
  if (!from || !way) return;
  event.preventDefault();
  const ahead = [...nodes].map(([node, {x, y}]) => ({
    node, along: (x - from.x) * way[0] + (y - from.y) * way[1],
    across: Math.abs((x - from.x) * way[1] + (y - from.y) * way[0]),
  })).filter(({along, across}) => along > 0 && (way[1] !== 0 || across === 0));
  ahead.sort((a, b) => a.along - b.along || a.across - b.across);
  /** @type {SVGElement | undefined} */ (ahead[0]?.node)?.focus();
}

/**
 * @param {Fabric} fabric @param {Api.Finding[]} marked @param {string[]} affected
 * @param {number} width @returns {Child[]}
 */
function mapPanel(fabric, marked, affected, width) {
  const {marks, lost} = markFaults(fabric, marked);
  const all = [...fabric.hosts.values(), ...lost.filter(({kind}) => kind === "host")];
  const hosts = new Map(all.length > MOST_HOSTS_DRAWN ? [] :
    all.map((host) => [host, neighboursOf(host)[0]]));
  for (const {parts: [part, leaf]} of marks) {
    if (part.kind === "host") hosts.set(part, leaf ?? neighboursOf(part)[0]);
  }
  const layout = layOut(fabric.switches, hosts, lost.filter(({kind}) => kind === "switch"), width);
  if (layout.tiles.size === 0) return [];

  const brief = briefNames(fabric.switches);
  const cutOff = new Set(affected);
  const tiles = [...layout.tiles.values()];
  /** @type {Map<Element, Tile>} */
  const nodes = new Map(tiles.map((tile) => {
    const {part} = tile;
    const name = part.kind === "switch" && part.cables.length > 0 ? brief(part.name) : part.name;
    return [drawTile(tile, name, marks, cutOff), tile];
  }));
  const labeller = new Labeller(tiles.slice(), width, layout.height);
  const faults = marks.map((mark, index) =>
    drawMark(mark, layout,
      index < MOST_FAULTS_LABELLED && mark.finding.severity !== "info" && labeller));
  const traced = svg("path", {class: "traced"});
  const hint = "Point at a switch, or use the arrow keys, to see its cables.";
  const readout = html("span", {}, hint);
  const drawing = svg("svg",
    {viewBox: `0 0 ${width} ${layout.height}`, role: "group", "aria-label": "Map of the fabric"},
    ...layout.bands.map(({name, y, height, count}) => svg("g", {class: "band"},
      svg("rect", {x: 0, y: y - 12, width, height: height + 24, rx: 8}),
      svg("text", {x: 14, y: y + height / 2 - 2, class: "name"}, name),
      svg("text", {x: 14, y: y + height / 2 + 13}, formatCount(count) +
        (name === "Hosts" && count < all.length ? ` of ${formatCount(all.length)}` : "")))),
    drawCables(layout), traced, ...nodes.keys(),
    ...faults.map(([line]) => line), ...faults.map(([, labels]) => labels));

  const trace = (/** @type {Event} */ event) => {
    const node = /** @type {Element} */ (event.target).closest(".tile");
    const tile = node && nodes.get(node);
    const others = (tile ? neighboursOf(tile.part) : [])
      .flatMap((one) => layout.tiles.get(one) ?? []);
    traced.setAttribute("d", tile ? others.map((other) => wire(tile, other)).join("") : "");
    readout.textContent = node?.getAttribute("aria-label") ?? hint;
  };
  drawing.addEventListener("pointerover", trace);
  drawing.addEventListener("focusin", trace);
  drawing.addEventListener("keydown", (event) => moveFocus(nodes, event));
  drawing.querySelector(".tile")?.setAttribute("tabindex", "0");

  const switches = fabric.switches.filter((one) => one !== fabric.unknown).length;
  const size = switches === 0 ? "with no topology to name their switches" :
    `${countOf(switches, "switch", "switches")}, ${countOf(fabric.cables.length, "link")}`;
  const key = html("span", {class: "key"},
    html("span", {class: "critical"}, html("i"), `${SIGNS.critical} critical`),
    html("span", {class: "warning"}, html("i"), `${SIGNS.warning} warning`),
    marks.some(({finding}) => finding.alternatives.length > 0) && "? one of several suspects");
  return [
    html("h2", {}, "Map ", html("small", {}, `${countOf(all.length, "host")}, ${size}`)),
    html("div", {class: "panel map drawing"}, html("div", {class: "scroll"}, drawing),
      html("div", {class: "caption"}, readout, marks.length > 0 && key))];
}
