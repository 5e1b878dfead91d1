"use strict";
// Where the map puts each switch: in tiers, and within a tier in blocks that are cabled together.

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {Box & {parts: Part[]}} Block
 * @typedef {Box & {part: Part, block: Block}} Tile
 * @typedef {{name: string, y: number, height: number, count: number, rows: number}} Band
 * @typedef {{tiles: Map<Part, Tile>, bands: Band[], height: number}} Layout
 */

const MAP_MARGIN = 92;
const BAND_GAP = 84;

// From the roomiest down. The first that fits the width within its rows is taken.
const TILE_SHAPES = [
  {width: 150, height: 42, gap: 24, rows: 1},
  {width: 110, height: 42, gap: 10, rows: 1},
  {width: 80, height: 42, gap: 6, rows: 1},
  {width: 56, height: 42, gap: 4, rows: 1},
  {width: 24, height: 24, gap: 5, rows: 1},
  {width: 16, height: 16, gap: 3, rows: 5},
  {width: 12, height: 12, gap: 2, rows: 7},
  {width: 9, height: 9, gap: 2, rows: 12},
];

/** @param {Part[]} switches @returns {Map<Part, Part[]>} */
function trunkGraph(switches) {
  return new Map(switches.map((one) =>
    [one, neighboursOf(one).filter(({kind}) => kind === "switch")]));
}

/**
 * By distance from the leaves. A spine may have a management host or two of its own, so a switch
 * whose neighbours have far more hosts is no leaf. A dead end is one, though it has no hosts.
 * @param {Map<Part, Part[]>} graph
 */
function tiersOf(graph) {
  const hosts = new Map([...graph.keys()].map((one) => [one, hostsOn(one).length]));
  const count = (/** @type {Part} */ one) => hosts.get(one) ?? 0;
  const isLeaf = (/** @type {Part} */ one) => {
    const others = graph.get(one) ?? [];
    return count(one) === 0 ? others.length === 1 && count(others[0]) === 0 :
      others.filter((other) => count(other) >= 2 * count(one)).length < 2;
  };
  const left = new Set(graph.keys());
  const leaves = [...left].filter(isLeaf);
  const spines = new Set(leaves.flatMap((one) => graph.get(one) ?? []));
  const uplinks = (/** @type {Part} */ one) =>
    (graph.get(one) ?? []).map(({id}) => id).sort().join();
  const usual = new Set(leaves.map(uplinks));
  // One whose hosts are off hangs from the same spines as another leaf, and a core does not.
  const idle = [...left]
    .filter((one) => !isLeaf(one) && !spines.has(one) && usual.has(uplinks(one)));
  const tiers = [];
  for (let tier = [...leaves, ...idle]; tier.length > 0;) {
    tiers.push(tier);
    tier.forEach((one) => left.delete(one));
    tier = [...new Set(tier.flatMap((one) => graph.get(one) ?? []))].filter((one) => left.has(one));
  }
  return left.size > 0 ? [...tiers, [...left]] : tiers;
}

/**
 * Splits a tier into the sets that are joined through the tier next to it: pods, or planes.
 * @param {Part[]} tier @param {Part[]} next @param {Map<Part, Part[]>} graph
 */
function blocksOf(tier, next, graph) {
  const own = new Set(tier);
  const left = new Set([...tier, ...next]);
  const inOrder = (/** @type {Part[]} */ parts) => parts.sort((a, b) => byName(a.name, b.name));
  const blocks = [];
  for (const start of inOrder([...next, ...tier])) {
    const found = left.delete(start) ? [start] : [];
    for (const one of found) {
      found.push(...(graph.get(one) ?? []).filter((other) => left.delete(other)));
    }
    blocks.push(inOrder(found.filter((one) => own.has(one))));
  }
  return blocks.filter((block) => block.length > 0);
}

/** @param {Part[][]} blocks @param {number} room */
function fitTiles(blocks, room) {
  for (const shape of TILE_SHAPES) {
    for (let rows = 1; rows <= shape.rows; rows++) {
      const columns = blocks.reduce((sum, block) => sum + Math.ceil(block.length / rows), 0);
      const width = columns * (shape.width + shape.gap) + blocks.length * 2 * shape.gap;
      if (width <= room) return {...shape, rows, blocks, spare: room - width};
    }
  }
  const shape = TILE_SHAPES[TILE_SHAPES.length - 1];
  const columns = Math.floor(room / (shape.width + shape.gap)) - 1;
  const all = blocks.flat();
  return {...shape, rows: Math.ceil(all.length / columns), blocks: [all], spare: 0};
}

/** @param {Layout} layout @param {string} name @param {Part[][]} groups @param {number} room */
function addBand(layout, name, groups, room) {
  const {width, height, gap, rows, blocks, spare} = fitTiles(groups, room);
  const count = groups.flat().length;
  const y = layout.height + (layout.bands.length > 0 ? BAND_GAP : 0);
  const tall = rows * (height + gap) - gap;
  // A single row spreads over the width, so that cables fan out. Blocks stay tight.
  const stretch = rows === 1 ? spare / count : 0;
  const step = width + gap + stretch;
  // Equal slots put a pod's leaves under its spines.
  const slot = room / blocks.length;
  const inSlots = rows > 1 &&
    blocks.every(({length}) => Math.ceil(length / rows) * step < slot - 2);
  let x = MAP_MARGIN;
  for (const parts of blocks) {
    const columns = Math.ceil(parts.length / rows);
    const padding = inSlots ? (slot - columns * step) / 2 :
      gap + (rows === 1 ? 0 : spare / blocks.length / 2);
    const block = {
      parts, x: x + padding + (gap + stretch) / 2, y, width: (columns - 1) * step + width,
      height: Math.ceil(parts.length / columns) * (height + gap) - gap,
    };
    parts.forEach((part, index) => layout.tiles.set(part, {
      part, block, width, height, x: block.x + index % columns * step,
      y: y + Math.floor(index / columns) * (height + gap),
    }));
    x += columns * step + 2 * padding;
  }
  layout.bands.push({name, y, height: tall, count, rows});
  layout.height = y + tall;
}

/**
 * Moves a row of tiles as near to their goals as they can get without touching.
 * @param {Tile[]} row @param {(part: Part) => number} goal @param {number} width
 */
function gather(row, goal, width) {
  let edge = MAP_MARGIN;
  for (const tile of row) {
    tile.x = Math.max(edge, goal(tile.part) - tile.width / 2);
    edge = tile.x + tile.width + 4;
  }
  edge = width - 12;
  for (const tile of [...row].reverse()) {
    tile.x = Math.min(tile.x, edge - tile.width);
    edge = tile.x - 4;
  }
}

/**
 * @param {Part[]} switches
 * @param {Map<Part, Part | undefined>} hosts those that are not folded away, each with a leaf
 * @param {Part[]} missing switches that findings name and the topology has lost
 * @param {number} width
 */
function layOut(switches, hosts, missing, width) {
  /** @type {Layout} */
  const layout = {tiles: new Map(), bands: [], height: 30};
  const room = width - MAP_MARGIN - 12;
  const graph = trunkGraph(switches);
  const tiers = tiersOf(graph);
  if (missing.length > 0) addBand(layout, "Missing", [missing], room);
  for (let level = tiers.length - 1; level >= 0; level--) {
    const name = tiers.length === 1 ? "Switches" : ["Leaves", "Spines", "Cores"][level];
    const blocks = blocksOf(tiers[level], tiers[level === 0 ? 1 : level - 1] ?? [], graph);
    addBand(layout, name ?? `Tier ${level + 1}`, blocks, room);
  }
  const place = (/** @type {Part} */ host) => {
    const leaf = layout.tiles.get(hosts.get(host) ?? host);
    return leaf ? leaf.x + leaf.width / 2 : width;
  };
  const places = new Map([...hosts.keys()].map((host) => [host, place(host)]));
  const goal = (/** @type {Part} */ host) => places.get(host) ?? 0;
  const inOrder = [...hosts.keys()].sort((a, b) => goal(a) - goal(b) || byName(a.name, b.name));
  if (hosts.size > 0) addBand(layout, "Hosts", [inOrder], room);
  const folded = switches.some((one) => hostsOn(one).some((host) => !hosts.has(host)));
  if (folded && layout.bands[layout.bands.length - 1].rows === 1) {
    gather(inOrder.flatMap((host) => layout.tiles.get(host) ?? []), goal, width);
  }
  layout.height += 30;
  return layout;
}
