"use strict";
// Figures over time.

const PLOT = {width: 560, height: 110, left: 64, top: 8};
const MOST_SAMPLES = 720;

/**
 * @param {string} title @param {number[][]} points each a time and a value, oldest first
 * @param {(value: number) => string} format
 */
function plot(title, points, format) {
  const values = points.map(([, value]) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(...values) || 1];
  const [first, last] = [points[0][0], points[points.length - 1][0]];
  const {width, height, left, top} = PLOT;
  const places = points.map(([time, value]) => [
    left + (last > first ? (time - first) / (last - first) : 1) * (width - left - 6),
    top + (high - value) / (high - low) * height]);
  const [x, y] = places[places.length - 1];
  /** @param {string} text @param {number} across @param {number} down @param {string} anchor */
  const label = (text, across, down, anchor = "end") =>
    svg("text", {x: across, y: down, "text-anchor": anchor}, text);
  const latest = format(values[values.length - 1]);
  return html("figure", {class: "plot"}, html("figcaption", {}, `${title}: ${latest}`),
    svg("svg", {viewBox: `0 0 ${width} ${height + 30}`, role: "img", "aria-label": title},
      svg("path", {class: "frame", d: `M${left} ${top}v${height}H${width}`}),
      svg("path", {class: "curve", d: `M${places.join("L")}`}), svg("circle", {cx: x, cy: y, r: 3}),
      label(format(high), left - 6, top + 8), label(format(low), left - 6, top + height),
      label(formatTime(first), left, height + 26, "start"),
      last > first && label(formatTime(last), width, height + 26)));
}

/** @param {string} name @param {Api.Speed} [speed] */
function speedPlot(name, speed) {
  const points = (speed?.days ?? []).flatMap(({time, gbps}) => gbps ? [[time, gbps]] : []);
  return points.length > 1 &&
    plot(`${name}, measured by day`, points, (gbps) => `${Number(gbps.toPrecision(3))} Gb/s`);
}

/**
 * The collector keeps only the latest of these, so the page keeps what it has seen.
 * @type {Map<string, number[][]>}
 */
const samples = new Map();

/** @param {Api.Cable} cable @param {number} now @returns {Child[]} */
function cablePlots({ends}, now) {
  /**
   * @param {string} title @param {number | undefined} value
   * @param {(value: number) => string} format
   */
  const sampled = (title, value, format) => {
    if (value === undefined) return [];
    const points = [...samples.get(title) ?? [], [now, value]].slice(-MOST_SAMPLES);
    samples.set(title, points);
    return plot(title, points, format);
  };
  const plots = ends.flatMap((end) => [
    sampled(`Raw bit error rate at ${describeEnd(end)}`, end.bit_error_rates?.raw,
      (rate) => rate === 0 ? "0" : rate.toExponential(1)),
    sampled(`Traffic from ${describeEnd(end)}`, end.recent?.sending,
      (share) => `${Math.round(100 * share)}%`)].flat());
  return plots.length === 0 ? [] :
    titled("Over time", html("div", {class: "pair"}, ...plots), "since this page was opened");
}
