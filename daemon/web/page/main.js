"use strict";
// Chooses the view, and keeps it current.

/**
 * Whether switches' counters are being read.
 * @param {Feed} feed @param {Api.Report} report
 */
function isSwept(feed, report) {
  return levelOf(report) === "unknown" && feed.get("counters", 60)?.ports.length > 0;
}

/** @param {Scene} scene @returns {Section[]} */
function overview(scene, colour = "", name = "") {
  const {feed, fabric, report} = scene;
  const width = mapWidth();
  const heat = feed.get("heat", fabric.switches.length > 100 ? 15 : 4);
  const swept = isSwept(feed, report);
  return [
    {id: "verdict", key: [report, swept], build: () => verdictPanel(report, swept)},
    holdsSection(report),
    {id: "acceptance", key: [report], build: () => acceptancePanel(report)},
    findingsSection(feed, report.findings),
    ...mapSections(scene, colour, name),
    {id: "heat", key: [heat, fabric, width, isDark()],
      build: () => heatPanel(heat && withUnprobed(heat, fabric), width)},
    {id: "notes", key: [report], build: () => notesPanel(report)}];
}

/** @param {string} text @returns {Section[]} */
function messageView(text) {
  return [{id: "message", key: [text], build: () => [html("div", {class: "panel"}, muted(text))]}];
}

/** @param {Scene} scene */
function chooseView(scene) {
  const [view, ...words] = currentRoute();
  if (view === "") return overview(scene);
  if (view === "map") return overview(scene, words[0], words[1]);
  if (view === "path" && words.length === 2) return pathView(scene, words[0], words[1]);
  if (view === "history") return historyView(scene.feed, words[0], words[1]);
  if (view === "search") return searchView(scene, words[0]);
  if ((view === "host" || view === "switch") && words[0]) return partView(scene, view, words[0]);
  if (view === "link" && words.length >= 4) return linkView(scene, parseEnds(words));
  return messageView("No view has this address.");
}

function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  element("#theme").textContent = dark ? "Light" : "Dark";
}

/**
 * The reader's choice, which a browser may refuse to keep.
 * @param {string} [choice]
 */
function keptTheme(choice) {
  try {
    if (choice) localStorage.setItem("ibmedic theme", choice);
    return localStorage.getItem("ibmedic theme");
  } catch {
    return choice;
  }
}

class App {
  constructor() {
    this.feed = new Feed(JSON.parse(element("#documents").textContent ?? ""), () => this.draw());
    this.fabric = new Fabric({version: "", nodes: [], links: [], agents: []});
    this.shown = location.hash;
  }

  draw() {
    const {feed} = this;
    const [status, report, topology] = [feed.status(), feed.report(), feed.topology()];
    if (topology && topology !== this.fabric.topology) this.fabric = new Fabric(topology);
    // Another colour or fabric on the map is still the overview.
    const viewOf = (/** @type {string} */ hash) => hash.replace(/^(#\/map\/.*|#\/?)$/, "");
    const moved = viewOf(this.shown) !== viewOf(location.hash);
    this.shown = location.hash;
    if (moved) element("main").replaceChildren();
    // The verdict does not wait for a large topology.
    const ready = status && report && (topology || currentRoute()[0] === "");
    show(ready ? chooseView({feed, fabric: this.fabric, report}) :
      messageView(feed.excuse(report ? "topology" : "report")));
    if (moved) scrollTo(0, 0);
    const typing = document.activeElement?.matches("input");
    if (moved && !typing) element("main").focus({preventScroll: true});
    for (const link of document.querySelectorAll("header nav a")) {
      const here = link.getAttribute("href") === addressOf(currentRoute()[0]);
      link.setAttribute("aria-current", here ? "page" : "false");
    }
    if (status && report) this.drawFreshness(status, report);
  }

  /** @param {Api.Status} status @param {Api.Report} report */
  drawFreshness(status, report) {
    const stale = this.feed.staleness();
    const banner = element("#stale");
    banner.hidden = !stale;
    banner.textContent = stale;
    document.body.classList.toggle("stale", Boolean(stale));
    element("#freshness").textContent =
      `${this.feed.saved ? "Saved" : stale ? "Last heard" : "Live"} · ${formatTime(status.time)}`;
    const verdict = `${SIGNS[levelOf(report)]} ${headline(report, isSwept(this.feed, report))}`;
    document.title = `${stale ? "Stale" : verdict} · ibmedic`;
    for (const age of document.querySelectorAll("[data-since]")) {
      const span = formatSpan(this.feed.now() - Number(age.getAttribute("data-since")));
      updateChildren(age, [new Text(span)]);
    }
  }

  listenToSearch() {
    const input = /** @type {HTMLInputElement} */ (element("#search input"));
    /**
     * Typing makes one entry in the browser's history, not one a letter.
     * @param {string} address
     */
    const go = (address) => currentRoute()[0] === "search" ?
      location.replace(address) : location.assign(address);
    input.addEventListener("input", () =>
      go(input.value.trim() ? addressOf("search", input.value) : "#/"));
    element("#search").addEventListener("submit", (event) => {
      event.preventDefault();
      element("main").focus();
      searchAddress(this.feed, this.fabric, input.value).then(go);
      input.value = "";
    });
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === input || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      input.select();
      input.focus();
    });
  }

  start() {
    const draw = () => this.draw();
    const system = matchMedia("(prefers-color-scheme: dark)");
    const theme = (/** @type {boolean} */ dark) => {
      setTheme(dark);
      draw();
    };
    system.addEventListener("change", () => keptTheme() || theme(system.matches));
    element("#theme").addEventListener("click", () => {
      keptTheme(isDark() ? "light" : "dark");
      theme(!isDark());
    });
    element("main").addEventListener("click", (event) => {
      handleClick(event);
      setTimeout(draw);
    });
    this.listenToSearch();
    addEventListener("hashchange", draw);
    addEventListener("resize", draw);
    if (!this.feed.saved) setInterval(draw, 1000);
    theme(keptTheme() ? keptTheme() === "dark" : system.matches);
  }
}

addEventListener("DOMContentLoaded", () => new App().start());
