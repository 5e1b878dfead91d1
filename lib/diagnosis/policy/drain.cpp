#include "lib/diagnosis/policy/drain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "lib/base/text.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/report/fitness.hpp"

namespace ibmedic::policy {
namespace {

using Place = Decision::Place;
using Verdict = Decision::Verdict;

// A finding that keeps the host from jobs.
struct Fault {
  const Finding* finding = nullptr;
  const Silence* silence = nullptr;
  bool own = false;

  bool allowed() const { return silence != nullptr && silence->allow_jobs; }
};

std::vector<Fault> faults_among(std::span<const Finding> findings, const Facts& facts) {
  std::vector<Fault> faults;
  for (const Finding& finding : findings) {
    if (const Finding plain = unsilenced(finding); keeps_from_jobs(plain, facts.host)) {
      faults.push_back({&finding, silence_on(facts.check.silences, facts.host, finding),
                        convicted_host(plain) == facts.host});
    }
  }
  return faults;
}

// The one that drains most surely comes first.
std::optional<Fault> gravest(std::vector<Fault> found, std::span<const Fault> held) {
  // The node may be cut off by planned work on a switch or a trunk, which it cannot know of.
  const bool planned = !held.empty() && std::ranges::all_of(held, &Fault::silence);
  for (Fault& fault : found) {
    fault.silence = fault.silence == nullptr && planned ? held.front().silence : fault.silence;
  }
  const auto first = std::ranges::min_element(found, {}, [](const Fault& fault) {
    return std::tuple(fault.allowed(), !fault.own, fault.silence == nullptr);
  });
  return first == found.end() ? std::nullopt : std::optional(*first);
}

Decision keep(const Facts& facts, std::string reason) {
  const bool not_ours =
      facts.state == NodeState::kInService || facts.state == NodeState::kOutOfService;
  return {Verdict::kKeep, not_ours ? Place::kFree : Place::kLeave, std::move(reason)};
}

Decision keep(const Facts& facts, const Finding& finding, std::string_view why) {
  return keep(facts, fmt::format("{} (not drained: {}): {}", finding.code, why, finding.summary));
}

Decision drain(const Finding& finding, Place place, std::string_view mark = "") {
  return {Verdict::kDrain, place,
          fmt::format("{}: {}{}{}", finding.code, mark, mark.empty() ? "" : " ", finding.summary)};
}

Decision decide_on(const Fault& fault, const Facts& facts) {
  constexpr std::size_t kLongestQuote = 80;
  const Finding& finding = *fault.finding;
  const bool advised = facts.grant ? facts.grant->by_collector : facts.held.has_value();
  if (fault.allowed()) {
    return keep(facts, finding, "a silence allows jobs");
  }
  if (facts.observe_only) {
    return keep(facts, finding, "observe_only");
  }
  const bool needs_place = fault.silence == nullptr && facts.state != NodeState::kDrained &&
                           facts.state != NodeState::kOutOfService;
  if (needs_place && !facts.grant) {
    return drain(finding, Place::kAsk);
  }
  if (!fault.own && !advised) {
    return keep(facts, finding, "no collector, and not its own fault");
  }
  if (fault.silence != nullptr) {
    return drain(
        finding, Place::kFree,
        fmt::format("{}{}]", kSilencedMark, fault.silence->reason.substr(0, kLongestQuote)));
  }
  if (!needs_place) {
    return drain(finding, facts.state == NodeState::kDrained ? Place::kHold : Place::kFree);
  }
  if (!facts.grant->refusal.empty()) {
    return keep(facts, finding, facts.grant->refusal);
  }
  if (advised) {
    return drain(finding, Place::kHold);
  }
  // The mark asks Slurm's scripts to count again once the node is drained.
  return drain(finding, Place::kLeave, facts.state == NodeState::kUnknown ? "" : kUngrantedMark);
}

// How a node that was built without a fabric looks.
bool is_mere_absence(const Finding& finding) {
  return finding.code == "no_rdma_device" ||
         (finding.code == "port_down" && finding.alternatives.empty());
}

}  // namespace

Decision decide(const Facts& facts) {
  const std::vector<Fault> held =
      facts.held ? faults_among(*facts.held, facts) : std::vector<Fault>();
  if (const auto fault = gravest(faults_among(facts.check.findings, facts), held);
      fault && facts.uses_fabric) {
    return decide_on(*fault, facts);
  }
  for (const Finding& finding : facts.check.findings) {
    if (unsilenced(finding).severity == Severity::kCritical &&
        (facts.uses_fabric || !is_mere_absence(finding))) {
      return keep(facts, finding,
                  facts.uses_fabric ? "the fault may be elsewhere" : "no port was ever in use");
    }
    if (finding.code == "check_incomplete") {
      return keep(facts, "check_incomplete: " + finding.summary);
    }
  }
  if (!facts.uses_fabric) {
    return {Verdict::kFit, Place::kFree};
  }
  if (!facts.reached_peers) {
    return keep(facts,
                fmt::format("check_incomplete: No fault was found, but no probe reached a peer. {}",
                            fmt::join(facts.check.notes, " ")));
  }
  // A slight loss, and what only the sweep sees, are known to the collector alone.
  if (!facts.held) {
    return keep(facts, "check_incomplete: No fault was found, but no collector answers.");
  }
  // A cable that fails now and then passes most checks.
  for (const Fault& fault : held) {
    if (fault.own && !fault.allowed()) {
      return keep(facts, fmt::format("{} (not resumed: it is still a bad host): {}",
                                     fault.finding->code, fault.finding->summary));
    }
  }
  if (facts.awaits_proof && facts.state != NodeState::kInService) {
    return keep(facts,
                mark_awaiting_proof(facts.host, "check_incomplete: No fault was found now."));
  }
  return {Verdict::kFit, Place::kFree};
}

std::string mark_awaiting_proof(const std::string& host, std::string reason) {
  return reason.insert(
      std::min(reason.find(' '), reason.size()),
      fmt::format(" [drained twice in a day: out until `ibmedic verify {}` passes]", host));
}

std::size_t Cap::among(std::size_t hosts) const {
  return std::max<std::size_t>(max_hosts, hosts * max_percent / 100);
}

std::string Cap::refusal(std::size_t drained, std::size_t hosts) const {
  return drained < among(hosts) ? "" : "the cap of " + count_of(among(hosts), "host");
}

}  // namespace ibmedic::policy
