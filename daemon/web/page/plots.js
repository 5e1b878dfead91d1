"use strict";
// Figures over time.

const PLOT = {width: 560, height: 110, left: 64, top: 8};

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

/** @param {Feed} feed @param {Api.End[]} ends @returns {Section} */
function plotsSection(feed, ends) {
  /** @type {(Api.Series | undefined)[]} */
  const series = ends.map(({guid, port}) =>
    guid && port ? feed.get(`series?guid=${guid}&port=${port}`, 10) : undefined);
  return {id: "plots", key: [series[0], series[1]], build() {
    const plots = ends.flatMap((end, side) => {
      const [raw, sending] = [series[side]?.raw ?? [], series[side]?.sending ?? []];
      return [
        raw.length > 0 && plot(`Raw bit error rate at ${describeEnd(end)}`, raw,
          (rate) => rate === 0 ? "0" : rate.toExponential(0)),
        sending.length > 0 && plot(`Traffic from ${describeEnd(end)}`, sending,
          (share) => `${Math.round(100 * share)}%`)].filter(Boolean);
    });
    return plots.length === 0 ? [] : titled("Over time", html("div", {class: "pair"}, ...plots),
      "the highest of each 10 min, for a day");
  }};
}
