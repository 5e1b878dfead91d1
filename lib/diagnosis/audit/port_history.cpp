#include "lib/diagnosis/audit/port_history.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <utility>

#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/sweep/thresholds.hpp"

namespace ibmedic::audit {
namespace {

constexpr Duration kGrowthWindow = 12min;

constexpr Duration kOneFlap = 5s;  // a link may bounce as it trains, and drivers repeat events
constexpr Duration kFlapIsNews = 30s;
constexpr Duration kFlapWindow = 12h;
constexpr std::size_t kFlapsToWarn = 3;
constexpr Duration kBurstWindow = 10min;
constexpr std::size_t kFlapsInBurst = 5;
constexpr std::size_t kMostFlapsKept = 1000;

struct Kind {
  const char* code;
  Severity severity;    // short of the critical threshold
  const char* summary;  // null: the counter and its growth
  const char* action;
};

constexpr Kind kDamage{"link_errors", Severity::kWarning, nullptr,
                       "Clean and reseat both ends of the cable; replace it if the errors go on."};
constexpr Kind kPausing{
    "pause_storm", Severity::kWarning,
    "The adapter keeps pausing its switch port, which can stall other hosts' traffic.",
    "Look for a slow PCIe link, an IOMMU or a stalled driver on this host."};
// These two also rise on a healthy host whose peer, or path, is at fault.
constexpr Kind kPaused{"port_paused", Severity::kInfo,
                       "The switch pauses this port for half of the time or more.",
                       "Look for congestion, or for a pause storm from another host."};
constexpr Kind kTransport{
    "transport_errors", Severity::kInfo,
    "The port's connections have had to retry, or have failed, which names no culprit.",
    "Look for a finding on a peer or a link; a job that crashed, and drills, do this too."};

constexpr fabric::Thresholds kAny{{1, 0}};
constexpr fabric::Thresholds kHalfOfTheTime{{20'000'000, 1800e6}};  // in microseconds

struct Rule {
  const char* pattern;
  const Kind* kind;
  fabric::Thresholds at;
};

constexpr auto kRules = std::to_array<Rule>({
    {"symbol_error", &kDamage, fabric::kForSymbolErrors},
    {"port_rcv_errors", &kDamage, fabric::kForReceiveErrors},
    {"rx_crc_errors", &kDamage, fabric::kForReceiveErrors},
    {"link_error_recovery", &kDamage, fabric::kForLinkRecoveries},
    {"local_link_integrity_errors", &kDamage, fabric::kForIntegrityErrors},
    {"excessive_buffer_overrun_errors", &kDamage, fabric::kForBufferOverruns},
    {"tx_pause_storm_error_events", &kPausing, kAny},
    {"tx_*_pause_duration", &kPausing, kHalfOfTheTime},
    {"rx_*_pause_duration", &kPaused, kHalfOfTheTime},
    {"req_*_retries_exceeded", &kTransport, kAny},
    {"retry_*exceeded_err", &kTransport, kAny},
    {"rx_icrc_encapsulated", &kTransport, kAny},
    {"local_ack_timeout_err", &kTransport, {{100, 500}}},
    {"packet_seq_err", &kTransport, {{1000, 5000}}},
    {"out_of_buffer", &kTransport, {{1000, 5000}}},
});

const Rule* rule_for(const std::string& counter) {
  const auto* rule = std::ranges::find_if(
      kRules, [&](const Rule& one) { return fnmatch(one.pattern, counter.c_str(), 0) == 0; });
  return rule == kRules.end() ? nullptr : rule;
}

}  // namespace

void PortHistory::take(const host::CounterReading& reading, Instant now) {
  last_reading_ = now;
  for (const auto& [name, value] : reading) {
    if (rule_for(name) == nullptr) {
      continue;
    }
    Counter& counter = counters_[name];
    // One that fell was cleared, or has wrapped, and what it gained meanwhile is unknown.
    if (counter.value && value > *counter.value) {
      counter.gains.push_back({value - *counter.value, counter.read, now});
      std::erase_if(counter.gains,
                    [&](const Gain& gain) { return now - gain.to >= kGrowthWindow; });
      judge(name, counter);
    }
    counter.value = value;
    counter.read = now;
  }
}

void PortHistory::judge(const std::string& name, Counter& counter) {
  const Rule& rule = *rule_for(name);
  const Gain& last = counter.gains.back();
  const Duration span = last.to - counter.gains.front().from;
  std::uint64_t sum = 0;
  std::uint64_t largest = 0;
  for (const Gain& gain : counter.gains) {
    sum += gain.count;
    largest = std::max(largest, gain.count);
  }
  if (rule.at.raise.met(sum, to_seconds(span))) {
    // One burst, as from a cable that was knocked, is not enough to take a host out of service.
    const bool critical = rule.at.critical.met(sum - largest, to_seconds(span));
    counter.alarm = {critical ? Severity::kCritical : rule.kind->severity,
                     fmt::format("{} grew by {} in {}", name, sum, format_duration(span)), last.to};
  }
}

void PortHistory::note_down(Instant now, bool excused) {
  // A link counts errors as it goes down and trains, which say nothing of it once it is up.
  for (auto& [name, counter] : counters_) {
    counter.value.reset();
  }
  if (!excused && (flaps_.empty() || now - flaps_.back() >= kOneFlap)) {
    flaps_.push_back(now);
    while (now - flaps_.front() > kFlapWindow || flaps_.size() > kMostFlapsKept) {
      flaps_.pop_front();
    }
  }
}

std::optional<Finding> PortHistory::flapping(const LinkEnd& end, Duration clear_after,
                                             Instant now) const {
  if (flaps_.size() < kFlapsToWarn || now - flaps_.back() > std::max(clear_after, kFlapIsNews)) {
    return std::nullopt;
  }
  const auto burst = std::ranges::lower_bound(flaps_, flaps_.back() - kBurstWindow);
  const bool critical = std::cmp_greater_equal(flaps_.end() - burst, kFlapsInBurst);
  const auto first = critical ? burst : flaps_.begin();
  return Finding{
      .code = "link_flapping",
      .severity = critical ? Severity::kCritical : Severity::kWarning,
      .subject = own_link(end),
      .summary = fmt::format("{} went down {} times in {}.", describe(end), flaps_.end() - first,
                             format_duration(flaps_.back() - *first)),
      .action = "Reseat or replace the cable: each flap breaks the connections across it.",
      .clearing = now - flaps_.back() > kFlapIsNews};
}

std::vector<Finding> PortHistory::findings(const LinkEnd& end, Duration clear_after,
                                           Instant now) const {
  // The readings of a port that is down have stopped, so its last one cannot stay news for ever.
  constexpr Duration kReadingIsNews = 90s;
  std::vector<Finding> findings;
  for (const auto& [name, counter] : counters_) {
    const auto& alarm = counter.alarm;
    const bool growing =
        alarm && alarm->raised == last_reading_ && now - last_reading_ <= kReadingIsNews;
    if (!alarm || (!growing && now - alarm->raised > clear_after)) {
      continue;
    }
    const Kind& kind = *rule_for(name)->kind;
    auto finding = std::ranges::find(findings, kind.code, &Finding::code);
    if (finding == findings.end()) {
      finding = findings.insert(finding,
                                {.code = kind.code,
                                 .subject = &kind == &kDamage ? own_link(end) : host_subject(end),
                                 .action = kind.action,
                                 .clearing = kind.severity != Severity::kInfo});
    }
    if (finding->summary.empty() || alarm->severity > finding->severity) {
      finding->severity = alarm->severity;
      finding->summary = kind.summary != nullptr
                             ? kind.summary
                             : fmt::format("On {}, {}.", describe(end), alarm->fact);
    }
    finding->evidence.push_back(alarm->fact + ".");
    finding->clearing = finding->clearing && !growing;
  }
  for (Finding& finding : findings) {
    if (finding.code == kDamage.code && finding.evidence.size() == 1) {
      finding.evidence.clear();  // the summary has said it
    }
  }
  if (auto finding = flapping(end, clear_after, now)) {
    findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace ibmedic::audit
