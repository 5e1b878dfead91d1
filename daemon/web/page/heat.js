"use strict";
// Loss and latency from host to host, or from leaf to leaf.

const MOST_TABLE_ROWS = 8;
const WORST_LISTED = 5;

/**
 * @typedef {object} Measure
 * @property {string} title
 * @property {(cell: Api.Cell) => number} value
 * @property {(cell: Api.Cell) => string} text
 * @property {number[]} steps A value above step N has shade N + 1.
 * @property {string[]} legend
 * @property {string} palette
 */

/** @param {Api.Heat} heat @returns {Measure[]} */
function measuresOf({cells}) {
  const times = cells.map((cell) => cell[4]).filter(Boolean).sort((a, b) => a - b);
  const median = times[times.length >> 1] ?? 0;
  const steps = [1.5, 3, 10].map((factor) => factor * median);
  return [{
    title: "Loss", palette: "loss", steps: [0, 0.01, 0.1],
    value: ([, , sent, lost]) => lost / sent, text: ([, , sent, lost]) => formatLoss(lost, sent),
    legend: ["none", "up to 1%", "up to 10%", "more"],
  }, {
    title: "Quickest round trip", palette: "delay", steps,
    value: (cell) => cell[4], text: (cell) => formatLatency(cell[4]),
    legend: [...steps.map((step) => `up to ${formatLatency(step)}`), "more"],
  }];
}

/** @param {Measure} measure @param {Api.Cell} cell */
function shadeOf({steps, value}, cell) {
  return steps.filter((step) => value(cell) > step).length;
}

/** @param {Api.Heat} heat @param {number} index */
function rowLink({by, rows}, index) {
  const {name, guid} = rows[index];
  if (by === "hosts") return name;
  const kind = by === "host" ? "host" : "switch";
  return partLink({kind, id: guid ?? name, name: briefNames(rows)(name)});
}

/** @param {Api.Heat} heat @param {Measure} measure */
function heatTable(heat, measure) {
  const brief = briefNames(heat.rows);
  /** @param {number} from @param {number} to */
  const cellAt = (from, to) => {
    const cell = heat.cells.find((one) => one[0] === from && one[1] === to);
    return !cell ? html("td", {class: "unprobed", "aria-label": "not probed"}) : html("td", {
      class: measure.palette + shadeOf(measure, cell), title: `${cell[3]} of ${cell[2]} lost`,
    }, measure.text(cell));
  };
  return html("div", {class: "scroll"}, html("table", {class: "grid"},
    html("tr", {}, html("td", {class: "muted"}, "from ↓ to →"),
      ...heat.rows.map(({name}) =>
        html("th", {scope: "col", title: name}, shorten(brief(name), 10)))),
    ...heat.rows.map((_, from) => html("tr", {}, html("th", {scope: "row"}, rowLink(heat, from)),
      ...heat.rows.map((_, to) => cellAt(from, to))))));
}

/** @param {Api.Heat} heat @param {Measure} measure @param {number} width */
function heatCanvas(heat, measure, width) {
  const {rows, cells} = heat;
  const brief = briefNames(rows);
  const labels = rows.map(({name}) => shorten(brief(name), 20));
  const margin = 12 + LETTER_WIDTH * Math.max(...labels.map(({length}) => length));
  const side = (width - margin) / rows.length;
  const height = width - margin;
  const scale = Math.max(2, devicePixelRatio);
  const canvas = html("canvas", {
    width: Math.round(width * scale), height: Math.round(height * scale), role: "img",
    "aria-label": `${measure.title} as a heat map. The worst are listed below it.`,
  });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(document.body);
  const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
  pen.scale(scale, scale);
  pen.fillStyle = colour("band");
  pen.fillRect(margin, 0, height, height);
  const shades = cells.map((cell) => shadeOf(measure, cell));
  // The bad cells come last, and large enough to be seen among thousands.
  for (const shade of [0, 1, 2, 3]) {
    const size = Math.max(side > 6 ? side - 1 : side, shade > 0 ? 4 : 0);
    pen.fillStyle = colour(measure.palette + shade);
    cells.filter((_, index) => shades[index] === shade)
      .forEach((cell) => pen.fillRect(margin + cell[1] * side, cell[0] * side, size, size));
  }
  pen.fillStyle = colour("muted");
  pen.font = `11px ${style.fontFamily}`;
  pen.textAlign = "right";
  for (let row = 0; row < rows.length; row += Math.ceil(15 / side)) {
    pen.fillText(labels[row], margin - 8, Math.max(9, (row + 0.5) * side + 4));
  }

  const hint = "Rows send, and columns answer in the same order.";
  const readout = muted(hint);
  canvas.addEventListener("pointermove", ({offsetX, offsetY}) => {
    const zoom = width / canvas.clientWidth;
    const [from, to] = [offsetY * zoom, offsetX * zoom - margin].map((at) => Math.floor(at / side));
    const cell = cells.find((one) => one[0] === from && one[1] === to);
    readout.textContent = !rows[from] || !rows[to] ? hint :
      `${rows[from].name} → ${rows[to].name}: ${cell ? measure.text(cell) : "not probed"}`;
  });
  return html("div", {class: "drawing", "data-key": "canvas"}, canvas, readout);
}

/** @param {Api.Heat} heat @param {Api.Cell[]} cells */
function pairTable(heat, cells) {
  return table(["From", "To", "Sent", "Lost", "Loss", "Quickest"],
    cells.map(([from, to, sent, lost, micros]) => [rowLink(heat, from), rowLink(heat, to),
      formatCount(sent), formatCount(lost), formatLoss(lost, sent), formatLatency(micros)]));
}

/** @param {Api.Heat} heat @param {Measure} measure */
function worstPairs(heat, {value, text, steps}) {
  const worst = heat.cells.filter((cell) => value(cell) > steps[0])
    .sort((a, b) => value(b) - value(a)).slice(0, WORST_LISTED);
  return worst.length > 0 && table(["Worst, from", "To", ""],
    worst.map((cell) => [rowLink(heat, cell[0]), rowLink(heat, cell[1]), text(cell)]));
}

/**
 * With an empty row for each host or leaf that has an agent and no probes.
 * @param {Api.Heat} heat @param {Fabric} fabric @returns {Api.Heat}
 */
function withUnprobed(heat, fabric) {
  const hosts = [...fabric.hosts.values()].filter(({ports}) => ports);
  const parts = heat.by === "host" ? hosts : heat.by === "leaf" ? hosts.flatMap(neighboursOf) : [];
  const shown = new Set(heat.rows.map(({name}) => name));
  const absent = [...new Set(parts)]
    .filter((one) => one !== fabric.unknown && !shown.has(one.name));
  return {...heat, rows: [...heat.rows, ...absent.map(({name, guid}) => ({name, guid}))]};
}

/** @param {Api.Heat} heat */
function heatWindow({seconds}) {
  return seconds > 0 ? `in the last ${formatSpan(seconds)}` : "in the results";
}

/** @param {Api.Heat | undefined} heat @param {number} width @returns {Child[]} */
function heatPanel(heat, width) {
  if (!heat?.cells.length) return [];
  const small = heat.rows.length <= MOST_TABLE_ROWS;
  const between = {host: "host to host", hosts: "between runs of hosts", leaf: "leaf to leaf"};
  return [
    html("h2", {}, "Probes ", html("small", {}, `${between[heat.by]}, ${heatWindow(heat)}`)),
    html("div", {class: "pair"}, ...measuresOf(heat).map((measure) => html("div", {class: "panel"},
      html("h3", {}, measure.title),
      small ? heatTable(heat, measure) : heatCanvas(heat, measure, width / 2 - 24),
      html("div", {class: "caption legend"}, ...measure.legend.map((text, shade) =>
        html("span", {}, html("i", {class: measure.palette + shade}), text)),
      html("span", {}, html("i", {class: "unprobed"}), "not probed")),
      !small && worstPairs(heat, measure))))];
}

/**
 * The rows' own figures, the worst first.
 * @param {Feed} feed @param {Part[]} parts @returns {Section}
 */
function probesSection(feed, parts) {
  /** @type {Api.Heat | undefined} */
  const heat = feed.get("heat", 5);
  return {id: "probes", key: [heat], build() {
    if (!heat) return [];
    const own = heat.rows.map((row) => parts.some((part) => sameEnd(row, part)));
    const cells = heat.cells.filter(([from, to]) => own[from] || own[to])
      .sort((a, b) => b[3] / b[2] - a[3] / a[2] || b[4] - a[4]);
    const shown = cells.slice(0, 12);
    const which = cells[shown.length] ? `the worst ${shown.length} of ${cells.length}, ` : "";
    return cells.length === 0 ? [] : [
      html("h2", {}, "Probes ", html("small", {}, which + heatWindow(heat))),
      html("div", {class: "panel"}, pairTable(heat, shown))];
  }};
}
