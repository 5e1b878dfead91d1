#include "lib/report/json.hpp"

#include <nlohmann/json.hpp>

#include "lib/base/error.hpp"
#include "lib/base/json_input.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "lib/report/fitness.hpp"

namespace ibmedic {

using Json = nlohmann::ordered_json;

namespace {

constexpr int kSchema = 1;
constexpr std::size_t kMostValues = 10'000'000;

template <typename Value>
void take(const Json& json, const char* key, Value& value) {
  if (!json.contains(key)) {
    return;
  }
  if constexpr (std::integral<Value> && !std::same_as<Value, bool>) {
    value = whole_number<Value>(json[key]);
  } else {
    json[key].get_to(value);
  }
}

template <typename Value>
void take(const Json& json, const char* key, std::optional<Value>& value) {
  if (json.contains(key)) {
    take(json, key, value.emplace());
  }
}

void put_guid(Json& json, std::uint64_t guid) {
  if (guid != 0) {
    json["guid"] = format_guid(guid);
  }
}

std::uint64_t take_guid(const Json& json) {
  return std::stoull(json.value("guid", "0"), nullptr, 16);
}

std::string print(const Json& json) { return json_text(json, 2) + '\n'; }

}  // namespace

// NOLINTBEGIN: nlohmann_json finds these by argument-dependent lookup, and its macros use C arrays.
NLOHMANN_JSON_SERIALIZE_ENUM(Severity, {{Severity::kInfo, "info"},
                                        {Severity::kWarning, "warning"},
                                        {Severity::kCritical, "critical"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Subject::Kind, {{Subject::Kind::kFabric, "fabric"},
                                             {Subject::Kind::kHost, "host"},
                                             {Subject::Kind::kLink, "link"},
                                             {Subject::Kind::kSwitch, "switch"},
                                             {Subject::Kind::kPair, "pair"},
                                             {Subject::Kind::kJob, "job"}})
// NOLINTEND

void to_json(Json& json, const LinkEnd& end) {
  json["name"] = end.name;
  put_known(json, "host", end.host);
  put_known(json, "device", end.device);
  put_guid(json, end.guid);
  put_known(json, "port", end.port);
  put_known(json, "address", end.address);
  put_known(json, "serial", end.serial);
  if (end.labels) {
    put_known(json, "label", end.labels->label);
    put_known(json, "place", end.labels->place);
    put_known(json, "cable_label", end.labels->cable_label);
  }
}

void from_json(const Json& json, LinkEnd& end) {
  take(json, "name", end.name);
  take(json, "host", end.host);
  take(json, "device", end.device);
  take(json, "port", end.port);
  take(json, "address", end.address);
  take(json, "serial", end.serial);
  end.guid = take_guid(json);
  const PortLabels labels{json.value("label", ""), json.value("place", ""),
                          json.value("cable_label", "")};
  end.labels = labels == PortLabels() ? nullptr : std::make_shared<PortLabels>(labels);
}

void to_json(Json& json, const Subject& subject) {
  json["kind"] = subject.kind;
  put_known(json, "host", subject.host);
  put_known(json, "device", subject.device);
  put_known(json, "port", subject.port);
  put_known(json, "ends", subject.ends);
  put_known(json, "name", subject.name);
  put_guid(json, subject.guid);
  put_known(json, "hosts", subject.hosts);
  put_known(json, "serial", subject.serial);
}

void from_json(const Json& json, Subject& subject) {
  take(json, "kind", subject.kind);
  take(json, "host", subject.host);
  take(json, "device", subject.device);
  take(json, "port", subject.port);
  take(json, "ends", subject.ends);
  take(json, "name", subject.name);
  take(json, "hosts", subject.hosts);
  take(json, "serial", subject.serial);
  subject.guid = take_guid(json);
  if (subject.kind == Subject::Kind::kLink && (subject.ends.empty() || subject.ends.size() > 2)) {
    subject = {};  // no link, so the fabric, as for a kind that this version does not know
  }
}

void to_json(Json& json, const Job& job) { json = {{"id", job.id}, {"user", job.user}}; }

void from_json(const Json& json, Job& job) {
  take(json, "id", job.id);
  take(json, "user", job.user);
}

void to_json(Json& json, const Finding& finding) {
  json = {{"code", finding.code},        {"severity", finding.severity},
          {"subject", finding.subject},  {"alternatives", finding.alternatives},
          {"summary", finding.summary},  {"action", finding.action},
          {"evidence", finding.evidence}};
  put_known(json, "cut_off_hosts", finding.cut_off_hosts);
  put_known(json, "crossing_hosts", finding.crossing_hosts);
  if (finding.loss_rate) {
    json["loss_rate"] = *finding.loss_rate;
  }
  if (finding.size_bytes) {
    json["size_bytes"] = *finding.size_bytes;
  }
  if (finding.since) {
    json["since"] = *finding.since;
  }
  if (finding.silenced) {
    json["silenced"] = *finding.silenced;
  }
  put_known(json, "clearing", finding.clearing);
  put_known(json, "unchecked", finding.unchecked);
  put_known(json, "id", finding.id);
  put_known(json, "fabric", finding.fabric);
  if (finding.bit_error_rates) {
    json["bit_error_rates"] = finding.bit_error_rates->by_kind;
    json["times_limit"] = finding.bit_error_rates->times_limit;
  }
  if (finding.jobs) {
    json["jobs"] = *finding.jobs;
  }
  put_known(json, "cable", finding.cable);
  if (finding.ended) {
    json["ended"] = *finding.ended;
  }
}

void from_json(const Json& json, Finding& finding) {
  take(json, "code", finding.code);
  take(json, "severity", finding.severity);
  take(json, "subject", finding.subject);
  take(json, "alternatives", finding.alternatives);
  take(json, "summary", finding.summary);
  take(json, "action", finding.action);
  take(json, "evidence", finding.evidence);
  take(json, "cut_off_hosts", finding.cut_off_hosts);
  take(json, "crossing_hosts", finding.crossing_hosts);
  take(json, "loss_rate", finding.loss_rate);
  take(json, "size_bytes", finding.size_bytes);
  take(json, "since", finding.since);
  take(json, "silenced", finding.silenced);
  take(json, "clearing", finding.clearing);
  take(json, "unchecked", finding.unchecked);
  take(json, "id", finding.id);
  take(json, "fabric", finding.fabric);
  take(json, "jobs", finding.jobs);
  take(json, "cable", finding.cable);
  take(json, "ended", finding.ended);
  if (json.contains("bit_error_rates")) {
    take(json, "bit_error_rates", finding.bit_error_rates.emplace().by_kind);
    take(json, "times_limit", finding.bit_error_rates->times_limit);
  }
}

void to_json(Json& json, const Silence& silence) {
  json = {{"name", silence.name},
          {"until", silence.until},
          {"reason", silence.reason},
          {"allow_jobs", silence.allow_jobs}};
  put_known(json, "device", silence.device);
  put_known(json, "port", silence.port);
  put_known(json, "from", silence.from);
  put_known(json, "by", silence.by);
}

void from_json(const Json& json, Silence& silence) {
  take(json, "name", silence.name);
  take(json, "device", silence.device);
  take(json, "port", silence.port);
  take(json, "until", silence.until);
  take(json, "reason", silence.reason);
  take(json, "from", silence.from);
  take(json, "by", silence.by);
  // One that was stored by 0.1.0 was set on that understanding.
  silence.allow_jobs = json.value("allow_jobs", true);
}

static void to_json(Json& json, const Coverage& coverage) {
  json = {{"hosts", coverage.hosts},
          {"reporting", coverage.reporting},
          {"ports", coverage.ports},
          {"ports_probed", coverage.ports_probed},
          {"pairs", coverage.pairs}};
}

static void from_json(const Json& json, Coverage& coverage) {
  take(json, "hosts", coverage.hosts);
  take(json, "reporting", coverage.reporting);
  take(json, "ports", coverage.ports);
  take(json, "ports_probed", coverage.ports_probed);
  take(json, "pairs", coverage.pairs);
}

static void to_json(Json& json, const Cabling::Difference& difference) {
  put_known(json, "planned", difference.planned);
  put_known(json, "found", difference.found);
}

static void from_json(const Json& json, Cabling::Difference& difference) {
  take(json, "planned", difference.planned);
  take(json, "found", difference.found);
}

static void to_json(Json& json, const Cabling& cabling) {
  json = {{"matched", cabling.matched},
          {"miswired", cabling.miswired},
          {"missing", cabling.missing},
          {"unplanned", cabling.unplanned}};
}

static void from_json(const Json& json, Cabling& cabling) {
  take(json, "matched", cabling.matched);
  take(json, "miswired", cabling.miswired);
  take(json, "missing", cabling.missing);
  take(json, "unplanned", cabling.unplanned);
}

static void to_json(Json& json, const LoadCoverage& load) {
  json = {{"rounds", load.rounds},
          {"seconds", load.seconds},
          {"ports", load.ports},
          {"ports_loaded", load.ports_loaded},
          {"trunks", load.trunks},
          {"trunks_loaded", load.trunks_loaded},
          {"median_gbps", load.median_gbps}};
}

static void from_json(const Json& json, LoadCoverage& load) {
  take(json, "rounds", load.rounds);
  take(json, "seconds", load.seconds);
  take(json, "ports", load.ports);
  take(json, "ports_loaded", load.ports_loaded);
  take(json, "trunks", load.trunks);
  take(json, "trunks_loaded", load.trunks_loaded);
  take(json, "median_gbps", load.median_gbps);
}

static void to_json(Json& json, const ProbeLine& line) {
  json = {{"probe", line.probe}, {"from", line.from}};
  put_known(json, "to", line.to);
  json["result"] = line.result;
  json["detail"] = line.detail;
  put_known(json, "figures", line.figures);
}

static void from_json(const Json& json, ProbeLine& line) {
  take(json, "probe", line.probe);
  take(json, "from", line.from);
  take(json, "to", line.to);
  take(json, "result", line.result);
  take(json, "detail", line.detail);
  take(json, "figures", line.figures);
}

namespace {

Json verdict(const Report& report) {
  return {{"schema", kSchema},
          {"status", report.status()},
          {"bad_hosts", report.bad_hosts()},
          {"affected_hosts", report.affected_hosts()}};
}

}  // namespace

std::string render_json(const Report& report) {
  Json json = verdict(report);
  json["hosts_to_avoid"] = hosts_to_avoid(report);
  json["bad_links"] = report.bad_links();
  json["findings"] = report.findings;
  json["scope"] = report.scope;
  json["notes"] = report.notes;
  if (report.coverage) {
    json["coverage"] = *report.coverage;
  }
  if (!report.probes.empty()) {
    json["probes"] = report.probes;
  }
  if (report.passed) {
    json["result"] = *report.passed ? "pass" : "fail";
  }
  if (report.load) {
    json["load"] = *report.load;
  }
  if (report.cabling) {
    json["cabling"] = *report.cabling;
  }
  put_known(json, "silences", report.silences);
  put_known(json, "planned_silences", report.planned_silences);
  if (report.paused_until) {
    json["paused_until"] = *report.paused_until;
  }
  put_known(json, "pause_reason", report.pause_reason);
  return print(json);
}

std::string render_json(const Subject& subject) { return json_text(Json(subject)); }

Report parse_report(std::string_view json) {
  try {
    require_modest_json(json, kMostValues);
    const Json parsed = Json::parse(json);
    Report report{.has_evidence = parsed.at("status") != "unknown"};
    take(parsed, "findings", report.findings);
    take(parsed, "scope", report.scope);
    take(parsed, "notes", report.notes);
    take(parsed, "coverage", report.coverage);
    take(parsed, "probes", report.probes);
    if (parsed.contains("result")) {
      report.passed = parsed.at("result") == "pass";
    }
    take(parsed, "load", report.load);
    take(parsed, "cabling", report.cabling);
    take(parsed, "silences", report.silences);
    take(parsed, "planned_silences", report.planned_silences);
    take(parsed, "paused_until", report.paused_until);
    take(parsed, "pause_reason", report.pause_reason);
    return report;
  } catch (const std::exception& error) {
    throw Error(std::string("the report cannot be read: ") + error.what());
  }
}

std::string render_health_json(const Report& report) {
  Json json = verdict(report);
  json["fresh"] = report.has_evidence;
  json["findings"] = report.findings;
  return print(json);
}

}  // namespace ibmedic
