#include "daemon/common/repairs.hpp"

#include <algorithm>
#include <set>

#include "lib/diagnosis/paths/part.hpp"

namespace ibmedic {
namespace {

// Of a host's port that is down or slow, only that end may be known.
std::optional<Subject> part_in(const Finding& finding, const Subject& subject) {
  static const std::set<std::string_view> kOfPort = {
      "bit_errors",  "optics_failing", "link_degraded", "link_down",
      "link_errors", "link_flapping",  "port_down"};
  static const std::set<std::string_view> kOfPath = {
      "cable_between_leaves", "cable_missing",  "cable_miswired",  "rail_missing",
      "rail_swapped",         "low_bandwidth",  "transfer_stalls", "data_corrupt",
      "packet_loss",          "retry_exceeded", "switch_down"};
  const bool of_port = kOfPort.contains(finding.code);
  const bool is_port = subject.kind == Subject::Kind::kHost && of_port && subject.port != 0;
  const bool is_part =
      subject.kind == Subject::Kind::kLink || subject.kind == Subject::Kind::kSwitch;
  if (!is_port && !(is_part && (of_port || kOfPath.contains(finding.code)))) {
    return std::nullopt;
  }
  if (&subject == &finding.subject && !finding.cable.empty()) {
    return Subject{.kind = Subject::Kind::kLink, .ends = finding.cable};
  }
  return is_part ? subject
                 : Subject{.kind = Subject::Kind::kLink,
                           .ends = {{subject.host, 0, subject.port, subject.host, subject.device,
                                     subject.serial}}};
}

}  // namespace

std::optional<UnixTime> Repair::ended() const {
  const bool lasts = std::ranges::any_of(findings, [](const Finding* one) { return !one->ended; });
  return lasts ? std::nullopt : std::ranges::max(findings, {}, &Finding::ended)->ended;
}

std::vector<Job> Repair::jobs() const {
  std::vector<Job> all;
  for (const Finding* finding : findings) {
    for (const Job& job : finding->jobs.value_or(std::vector<Job>())) {
      all.resize(all.size() + (std::ranges::count(all, job) == 0 ? 1 : 0), job);
    }
  }
  return all;
}

std::vector<Repair> repairs_in(const Report& report) {
  std::vector<Repair> repairs;
  const auto add = [&](const Finding& finding, const Subject& subject) {
    const std::optional<Subject> part = part_in(finding, subject);
    if (!part || severity_of(finding) == Severity::kInfo) {
      return;
    }
    auto repair = std::ranges::find_if(
        repairs, [&](const Repair& known) { return paths::same_subject(known.part, *part); });
    if (repair == repairs.end()) {
      repair = repairs.insert(repair, {.part = *part, .worst = &finding});
    }
    if (part->ends.size() > repair->part.ends.size()) {
      repair->part = *part;
    }
    if (severity_of(finding) > severity_of(*repair->worst)) {
      repair->worst = &finding;
    }
    if (finding.bit_error_rates && &subject == &finding.subject) {
      repair->rates = finding.bit_error_rates->by_kind;
    }
    repair->findings.push_back(&finding);
    repair->certain = repair->certain || finding.alternatives.empty();
  };
  for (const Finding& finding : report.findings) {
    add(finding, finding.subject);
    for (const Subject& alternative : finding.alternatives) {
      add(finding, alternative);
    }
  }
  return repairs;
}

}  // namespace ibmedic
