#include "lib/diagnosis/detect/link/link_health.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "lib/diagnosis/detect/link/bit_errors.hpp"
#include "lib/diagnosis/detect/link/optics.hpp"
#include "lib/diagnosis/detect/link/totals.hpp"
#include "lib/diagnosis/observations.hpp"

namespace ibmedic {
namespace {

using fabric::Counter;
using Gains = std::span<const Gain>;

constexpr double kMinute = 60;
constexpr double kHour = 3600;
constexpr double kErrorWindow = 12 * kMinute;
// A fault near the critical threshold would otherwise cross it back and forth.
constexpr double kStaysCritical = 45 * kMinute;
static_assert(kStaysCritical + kErrorWindow < LinkHistory::kGainsKept);
// The readings of a port that is down have stopped, so its last one cannot stay news for ever.
constexpr double kReadingIsNews = 90;

struct Kind {
  const char* code;
  Severity severity;    // short of the critical threshold
  const char* summary;  // of a finding on the host's port; null for one on the cable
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

// Both count and rate must hold: a rate alone would make much of one error in a short time.
struct Threshold {
  std::uint64_t count = 0;  // 0: never
  double per_hour = 0;
  double window = kErrorWindow;
};

struct Rule {
  const char* pattern;  // of the names that a host gives the counter
  const Kind* kind;
  Threshold raise;
  Threshold critical;
  std::optional<Counter> swept;
};

constexpr Threshold kHalfOfTheTime{20'000'000, 1800e6};  // in microseconds
constexpr auto kRules = std::to_array<Rule>({
    {"symbol_error", &kDamage, {4, 15}, {120, 120}, Counter::kSymbolErrors},
    {"port_rcv_errors", &kDamage, {10, 50}, {300, 36'000}, Counter::kReceiveErrors},
    {"rx_crc_errors", &kDamage, {10, 50}, {300, 36'000}},
    // On Ethernet, what FEC could not mend. An idle link shows these, and no CRC errors.
    {"rx_pcs_symbol_err_phy", &kDamage, {10, 50}, {300, 36'000}},
    {"fec_uncorrectable_blocks", &kDamage, {10, 50}, {300, 36'000}},
    {"link_error_recovery", &kDamage, {3, 15}, {10, 300}, Counter::kLinkRecoveries},
    {"local_link_integrity_errors", &kDamage, {1}, {5, 25}, Counter::kLinkIntegrityErrors},
    // Never critical: healthy NDR adapters have been seen to fill this counter.
    {"excessive_buffer_overrun_errors", &kDamage, {1}, {}, Counter::kBufferOverruns},
    {"tx_pause_storm_error_events", &kPausing, {1}},
    {"tx_*_pause_duration", &kPausing, kHalfOfTheTime},
    {"rx_*_pause_duration", &kPaused, kHalfOfTheTime},
    {"req_*_retries_exceeded", &kTransport, {1}},
    {"retry_*exceeded_err", &kTransport, {1}},
    {"rx_icrc_encapsulated", &kTransport, {1}},
    {"local_ack_timeout_err", &kTransport, {100, 500}},
    {"packet_seq_err", &kTransport, {1000, 5000}},
    {"out_of_buffer", &kTransport, {1000, 5000}},
});
constexpr Rule kTrunkFlaps{.raise = {3, 0, 12 * kHour}, .critical = {3, 0, 10 * kMinute}};
// A cable that is reseated may bounce, which must not drain its host.
constexpr Rule kHostFlaps{.raise = kTrunkFlaps.raise, .critical = {5, 0, 10 * kMinute}};

const Rule* rule_for(const std::string& counter) {
  const auto* rule = std::ranges::find_if(kRules, [&](const Rule& one) {
    return (one.swept && counter_name(*one.swept) == counter) ||
           fnmatch(one.pattern, counter.c_str(), 0) == 0;
  });
  return rule == kRules.end() ? nullptr : rule;
}

// The sum of the window that ends with the last of `gains`, if that reaches the threshold.
std::optional<Gain> reach(Gains gains, const Threshold& threshold, bool but_largest = false) {
  Gain sum{.to = gains.back().to};
  std::uint64_t largest = 0;
  for (auto gain = gains.rbegin(); gain != gains.rend() && sum.to - gain->to <= threshold.window;
       ++gain) {
    sum = {sum.count + gain->count, gain->from, sum.to, sum.across_bounce || gain->across_bounce};
    largest = std::max(largest, gain->count);
  }
  const std::uint64_t count = sum.count - (but_largest ? largest : 0);
  const bool met = threshold.count > 0 && count >= threshold.count &&
                   static_cast<double>(count) * kHour >= threshold.per_hour * (sum.to - sum.from);
  return met ? std::optional(sum) : std::nullopt;
}

// How long a fault may be quiet after the last of `gains` and still be going on, by its own pace.
double longest_pause(Gains gains, const Rule& rule) {
  const Gain& last = gains.back();
  std::size_t gaps = 0;
  bool every_reading = true;
  for (auto gain = gains.rbegin() + 1; gain != gains.rend(); ++gain, ++gaps) {
    const double age = last.to - gain->to;
    const bool stray = age > kErrorWindow && gain->count < std::min(rule.raise.count, last.count);
    if (stray || (age > kHour && gaps > 0)) {
      break;
    }
    every_reading = every_reading && gain->to >= std::prev(gain)->from;
  }
  if (every_reading) {
    // One clean reading ends it, but not an extra one that follows within moments.
    return std::min((last.to - last.from) / 2, 20.0);
  }
  constexpr std::size_t kRecentGaps = 8;
  gaps = std::min(gaps, kRecentGaps);
  const double mean_gap = (last.to - gains.last(gaps + 1).front().to) / static_cast<double>(gaps);
  return std::clamp(3 * mean_gap, 30.0, kHour);
}

// The latest window that was critical, where the fault has gone on since.
std::optional<Gain> critical_window(Gains gains, const Rule& rule, bool but_largest) {
  for (const double end = gains.back().to;
       end - gains.back().to <= kStaysCritical && reach(gains, rule.raise);) {
    if (const auto sum = reach(gains, rule.critical, but_largest); sum && !sum->across_bounce) {
      return sum;
    }
    const double resumed = gains.back().from;
    gains = gains.first(gains.size() - 1);
    if (gains.empty() ||
        (resumed > gains.back().to && resumed - gains.back().to > longest_pause(gains, rule))) {
      break;
    }
  }
  return std::nullopt;
}

struct Excess {
  Gain sum;
  std::optional<Gain> critical;
  bool stopped = false;
};

// Windows end at an event rather than now, so that a verdict holds between events.
std::optional<Excess> excess_of(const CounterHistory& counter, const Rule& rule, bool but_largest,
                                double now, const LinkOptions& options) {
  for (Gains gains = counter.gains; !gains.empty(); gains = gains.first(gains.size() - 1)) {
    if (const auto sum = reach(gains, rule.raise)) {
      const double quiet = std::clamp(counter.read_at, now - kReadingIsNews, now) - sum->to;
      const bool stopped = options.live && quiet > longest_pause(gains, rule);
      if (stopped && now - sum->to > options.clear_after) {
        return counter.saturated ? std::optional(Excess{.sum = *sum}) : std::nullopt;
      }
      return Excess{*sum, critical_window(gains, rule, but_largest), stopped && !counter.saturated};
    }
  }
  return std::nullopt;
}

std::string count_in_time(const Gain& sum, std::string_view unit = "") {
  return fmt::format("{}{} in {}", sum.count, unit, format_seconds(sum.to - sum.from));
}

// The counters of one kind make one finding, which the worst of them words.
void add_growth(std::vector<Finding>& findings, const Subject& link, const CounterHistory& counter,
                const Kind& kind, const Excess& excess) {
  const LinkEnd& end = link.ends.at(counter.end);
  const std::string fact =
      fmt::format("{} of {} grew by {}{}.", counter.name, describe(end), count_in_time(excess.sum),
                  counter.saturated ? ", and is now stuck at its maximum" : "");
  auto finding = std::ranges::find(findings, kind.code, &Finding::code);
  if (finding == findings.end()) {
    finding = findings.insert(finding, {.code = kind.code,
                                        .subject = kind.summary ? host_subject(end) : link,
                                        .clearing = kind.severity != Severity::kInfo});
  }
  const Severity severity = excess.critical ? Severity::kCritical : kind.severity;
  if (finding->summary.empty() || severity > finding->severity) {
    finding->severity = severity;
    finding->summary = kind.summary ? kind.summary : fact;
    finding->action =
        counter.saturated
            ? "Clean or replace the cable, then reset the counter with `perfquery -R LID PORT`."
            : kind.action;
  }
  finding->evidence.push_back(fact);
  finding->clearing = finding->clearing && excess.stopped;
}

Finding flapping(const Subject& link, const Excess& flaps) {
  const bool burst = flaps.critical && flaps.critical->count < flaps.sum.count;
  return {.code = "link_flapping",
          .severity = flaps.critical ? Severity::kCritical : Severity::kWarning,
          .subject = link,
          .summary = fmt::format("{} went down {}{}.",
                                 link.ends.size() == 1 ? describe(link.ends[0]) : "The link",
                                 count_in_time(flaps.sum, " times"),
                                 burst ? ", " + count_in_time(*flaps.critical, " of them") : ""),
          .action =
              "Reseat or replace the cable, or disable the port: each flap breaks the "
              "connections across it.",
          .clearing = flaps.stopped};
}

}  // namespace

std::vector<Finding> judge_link(const LinkHistory& history, const Subject& link, bool trunk,
                                double now, const LinkOptions& options) {
  std::vector<Finding> findings;
  for (const CounterHistory& counter : history.counters) {
    const Rule* rule = rule_for(counter.name);
    // One burst, as from a cable that was knocked, is not enough to take a host out of service.
    const bool but_largest = options.live && !trunk && !counter.saturated;
    if (const auto excess =
            rule ? excess_of(counter, *rule, but_largest, now, options) : std::nullopt) {
      add_growth(findings, link, counter, *rule->kind, *excess);
    }
  }
  for (Finding& finding : findings) {
    std::erase(finding.evidence, finding.summary);
  }
  if (const auto flaps =
          excess_of(history.flaps, trunk ? kTrunkFlaps : kHostFlaps, false, now, options)) {
    findings.push_back(flapping(link, *flaps));
    if (!history.last_down.empty()) {
      findings.back().evidence.push_back(history.last_down);
    }
  }
  const std::optional<Finding> optics = find_failing_optics(history, link);
  if (std::optional<Finding> errors = find_bit_errors(history, link, trunk, now, options)) {
    // The module says more exactly what to do.
    errors->action = optics ? optics->action : errors->action;
    findings.push_back(std::move(*errors));
  }
  if (optics) {
    findings.push_back(*optics);
  }
  return findings;
}

bool is_judged(const std::string& counter) { return rule_for(counter) != nullptr; }

ErrorCounts error_counts(Counter counter) {
  const auto* rule = std::ranges::find(kRules, counter, &Rule::swept);
  return rule == kRules.end() ? ErrorCounts()
                              : ErrorCounts{rule->raise.count, rule->critical.count};
}

bool tells_of_cable(Counter counter) {
  return counter == Counter::kLinkDowned ||
         std::ranges::any_of(kRules, [&](const Rule& rule) { return rule.swept == counter; });
}

std::string format_seconds(double seconds) {
  constexpr double kCentury = 100 * 365 * 24 * kHour;
  return format_duration(
      std::chrono::seconds(static_cast<std::int64_t>(std::clamp(seconds, 1.0, kCentury))));
}

}  // namespace ibmedic
