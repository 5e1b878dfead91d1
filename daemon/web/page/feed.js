"use strict";
// Where the data comes from: the collector's JSON endpoints, or the file itself.

const REFRESH_SECONDS = 2;
const PATIENCE_SECONDS = 15;
const STALE_SECONDS = 10;
const SLOW_ANALYSIS_SECONDS = 30;

class Feed {
  /** @param {Record<string, unknown> | null} saved @param {() => void} changed */
  constructor(saved, changed) {
    this.saved = saved;
    this.changed = changed;
    /** Why the token was refused. Asking again would only make the browser prompt again. */
    this.refusal = "";
    /** @type {Map<string, {asked: number, busy?: boolean, text?: string, value?: unknown,
     *   failure?: string, answered?: number}>} */
    this.entries = new Map();
  }

  /**
   * The last reply, which stays the same object until its content changes. It is fetched anew in
   * the background once it is older than `seconds`.
   * @param {string} path under /v1/ @param {number} seconds @returns {any}
   */
  get(path, seconds) {
    if (this.saved) return this.saved[decodeURIComponent(path.split("?")[0])];
    const entry = this.entries.get(path) ?? {asked: -Infinity};
    this.entries.set(path, entry);
    const wait = entry.failure ? Math.min(seconds, 2 * REFRESH_SECONDS) : seconds;
    if (!this.refusal && !entry.busy && Date.now() - entry.asked >= wait * 1000) {
      entry.busy = true;
      entry.asked = Date.now();
      fetchReply(path).then((text) => {
        if (text !== entry.text) Object.assign(entry, {value: JSON.parse(text), text});
        Object.assign(entry, {failure: undefined, answered: Date.now()});
      }).catch((error) => {
        entry.failure = error.message;
        if (error.status === 401) this.refusal = error.message;
      }).finally(() => {
        entry.busy = false;
        this.changed();
      });
    }
    return entry.value;
  }

  /** @returns {Api.Status | undefined} */
  status() {
    return this.get("status", REFRESH_SECONDS);
  }

  /** @returns {Api.Report | undefined} */
  report() {
    return this.get("report", REFRESH_SECONDS);
  }

  /**
   * It is large, and so fetched only when it has changed.
   * @returns {Api.Topology | undefined}
   */
  topology() {
    const known = this.get("topology", Infinity);
    return known?.version === this.status()?.topology_version ? known : this.get("topology", 5);
  }

  /**
   * Why a reply is missing.
   * @param {string} path
   */
  excuse(path) {
    if (this.saved) return "This file does not hold that.";
    const failure = this.entries.get(path)?.failure;
    return failure ? `Not available: ${failure}.` : "Loading…";
  }

  /** The collector's time, since the reader's clock may differ. */
  now() {
    const answered = this.entries.get("status")?.answered ?? Date.now();
    return (this.status()?.time ?? 0) + (Date.now() - answered) / 1000;
  }

  /** Empty while the data is fresh. */
  staleness() {
    if (this.refusal) return `Stopped: ${this.refusal}. Reload the page to give the token.`;
    const report = this.entries.get("report");
    const age = (Date.now() - (report?.answered ?? Date.now())) / 1000;
    if (age > STALE_SECONDS || (report?.failure && age > 2 * REFRESH_SECONDS)) {
      const cause = report?.failure ?? "the collector has not answered yet";
      return `Stale: ${cause}. This is the state of ${formatSpan(age)} ago.`;
    }
    const analysed = this.saved ? 0 : this.status()?.report_age_seconds ?? 0;
    return analysed > SLOW_ANALYSIS_SECONDS ?
      `Stale: the collector's last analysis began ${formatSpan(analysed)} ago.` : "";
  }
}

/** @param {string} path */
async function fetchReply(path) {
  // Relative, for a proxy's prefix, but without any password, which fetch refuses.
  const url = new URL(`v1/${path}`, location.origin + location.pathname);
  const abort = new AbortController();
  setTimeout(() => abort.abort(), PATIENCE_SECONDS * 1000);
  const response = await fetch(url.href, {signal: abort.signal}).catch(() => {
    throw new Error("the collector does not answer");
  });
  if (!response.ok) {
    const body = await response.json().catch(() => ({}));
    const error = new Error(body.error ?? `the answer was HTTP ${response.status}`);
    throw Object.assign(error, {status: response.status});
  }
  return response.text();
}
