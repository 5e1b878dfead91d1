"use strict";
// The collector's resolver finds a part by any of its spellings. The page adds the hosts and
// switches whose names or addresses hold the text, which is all that a saved file has.

const MOST_RESULTS = 100;

/** @param {Part} part @returns {{guid?: string, lid?: number, ip?: string, port?: number}[]} */
function addressesOf(part) {
  return [part, ...part.kind === "host" ? ownEnds(part) : [], ...part.ports ?? []];
}

/**
 * Exact matches come first.
 * @param {Fabric} fabric @param {string} text
 */
function search(fabric, text) {
  const query = text.trim().toLowerCase();
  const lid = Number(/^lid[\s=:]*(\w+)$/.exec(query)?.[1]);
  // As ibstat, ibnetdiscover and ibv_devinfo write a GUID.
  const digits = query.replace(/^(0x|[sh]-)|:/g, "");
  const guid = /^[0-9a-f]{6,16}$/.test(digits) ? digits : "none";
  const owner = fabric.byGuid.get(`0x${guid.padStart(16, "0")}`);
  return [...fabric.hosts.values(), ...fabric.switches].flatMap((part) => {
    const addresses = addressesOf(part);
    const byLid = addresses.find((one) => one.lid === lid);
    const byGuid = addresses.find((one) => one.guid?.includes(guid));
    const name = part.name.toLowerCase();
    if (name === query) return {part, exact: true, why: "name"};
    if (byLid) return {part, exact: true, why: `LID ${lid} ${describePort(byLid)}`};
    if (addresses.some(({ip}) => ip === query)) return {part, exact: true, why: query};
    if (byGuid || part === owner) {
      return {part, exact: part === owner, why: `GUID ${byGuid?.guid ?? query}`};
    }
    if (name.includes(query)) return {part, exact: false, why: "name"};
    const {description} = part;
    return description?.toLowerCase().includes(query) ? {part, exact: false, why: description} : [];
  }).sort((a, b) => Number(b.exact) - Number(a.exact) || byName(a.part.name, b.part.name));
}

/** @param {string} text */
function searchPath(text) {
  return `search?name=${encodeURIComponent(text)}`;
}

/** @param {Api.Subject} subject */
function subjectAddress(subject) {
  const ends = endsOf(subject);
  if (subject.kind === "link") return linkAddress(ends);
  return addressOf(subject.kind, subject.kind === "switch" && ends[0].guid || ends[0].name);
}

/**
 * Where Enter leads: to the part itself, if there is no doubt.
 * @param {Feed} feed @param {Fabric} fabric @param {string} text
 */
async function searchAddress(feed, fabric, text) {
  const ends = /^(.+) to (.+)$/.exec(text.trim());
  if (ends) return addressOf("path", ends[1], ends[2]);
  const reply = feed.saved ? "{}" : await fetchReply(searchPath(text)).catch(() => "{}");
  const {subjects = []} = JSON.parse(reply);
  if (subjects.length === 1) return subjectAddress(subjects[0]);
  const [first, second] = search(fabric, text);
  const sure = subjects.length === 0 && first && (!second || (first.exact && !second.exact));
  return sure ? addressOf(first.part.kind, first.part.id) : addressOf("search", text);
}

/** @param {Scene} scene @returns {Section[]} */
function searchView({feed, fabric, report}, text = "") {
  /** @type {{subjects: Api.Subject[]} | undefined} */
  const resolved = feed.get(searchPath(text), 30);
  return [{id: "results", key: [fabric, resolved, marksKey(report.findings)], build() {
    const found = search(fabric, text);
    const listed = new Set(found.map(({part}) => addressOf(part.kind, part.id)));
    const named = (resolved?.subjects ?? []).filter((one) => !listed.has(subjectAddress(one)));
    const count = named.length + found.length;
    const rows = [
      ...named.map((subject) => [subjectLink(subject), subject.kind, text, ""]),
      ...found.slice(0, MOST_RESULTS).map(({part, why}) => [partLink(part), part.kind, why,
        worstBadge(report.findings.filter((finding) => concernsPart(finding, part)))])];
    return [
      ...titlePanel("search", `${countOf(count, "match", "matches")} for “${text}”`, []),
      rows.length > 0 && html("div", {class: "panel"},
        table(["Name", "Kind", "Matched by", "Finding"], rows),
        count > rows.length && muted(`These are the first ${rows.length}.`))];
  }}];
}
