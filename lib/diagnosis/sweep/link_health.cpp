#include "lib/diagnosis/sweep/link_health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "lib/base/time.hpp"
#include "lib/diagnosis/sweep/thresholds.hpp"

namespace ibmedic::fabric {
namespace {

constexpr double kMinute = 60;
constexpr double kHour = 3600;

constexpr double kErrorWindow = 12 * kMinute;
constexpr double kFlapWindow = 12 * kHour;
constexpr double kFlapBurst = 10 * kMinute;
constexpr double kFlapLinger = kHour;
constexpr std::size_t kFlaps = 3;
constexpr std::size_t kFlapsToDrain = 5;  // a cable that is reseated may bounce
constexpr std::size_t kMaxFlapsKept = 1000;
constexpr double kShortestReboot = 20;
constexpr double kLongestBoot = 10 * kMinute;
// A switch port sees up to three downs in one boot of its host, whose own counter starts anew.
constexpr std::uint64_t kDownsPerBoot = 3;

struct Rule {
  Counter counter;
  Thresholds at;
};

constexpr std::array<Rule, 5> kRules{{
    {Counter::kSymbolErrors, kForSymbolErrors},
    {Counter::kReceiveErrors, kForReceiveErrors},
    {Counter::kLinkRecoveries, kForLinkRecoveries},
    {Counter::kLinkIntegrityErrors, kForIntegrityErrors},
    {Counter::kBufferOverruns, kForBufferOverruns},
}};

bool has_rule(Counter counter) {
  return std::ranges::find(kRules, counter, &Rule::counter) != kRules.end();
}

struct Step {
  CounterValues gained;
  double from = 0;
  bool restarted = false;  // LinkDowned fell
};

// Takes a new reading, where the sweep has one.
Step advance(KnownEnd& end, const Counters& counters, double now) {
  Step step{.from = now};
  const auto found = counters.find(end.key());
  if (found == counters.end()) {
    return step;
  }
  if (end.reading) {
    step = {
        .gained = growth(*end.reading, found->second),
        .from = std::min(end.read_at, now),
        .restarted = found->second[Counter::kLinkDowned] < (*end.reading)[Counter::kLinkDowned]};
  }
  end.reading = found->second;
  end.read_at = now;
  return step;
}

std::uint64_t counted_downs(const KnownLink& link, const std::array<Step, 2>& steps) {
  const std::uint64_t near = steps[0].gained[Counter::kLinkDowned];
  const std::uint64_t far = steps[1].gained[Counter::kLinkDowned];
  if (link.is_trunk()) {
    return std::max(near, far);
  }
  return steps[0].restarted ? 0 : std::max(near, far > kDownsPerBoot ? far : 0);
}

void note_flaps(KnownLink& link, std::uint64_t downs, double from, double now) {
  downs = std::min<std::uint64_t>(downs, kMaxFlapsKept);
  // When in the interval they fell is unknown, so spread them over it.
  for (std::uint64_t flap = 1; flap <= downs; ++flap) {
    link.flaps.push_back(from +
                         ((now - from) * static_cast<double>(flap) / static_cast<double>(downs)));
  }
  std::erase_if(link.flaps, [&](double time) { return now - time > kFlapWindow; });
  if (link.flaps.size() > kMaxFlapsKept) {
    link.flaps.erase(link.flaps.begin(), link.flaps.end() - kMaxFlapsKept);
  }
}

struct GainSum {
  std::uint64_t count = 0;
  std::uint64_t largest = 0;  // of one interval
  double from = std::numeric_limits<double>::max();
  double to = 0;
  bool across_bounce = false;
};

GainSum tally(const KnownEnd& end, Counter counter) {
  GainSum sum;
  for (const Gain& gain : end.gains) {
    if (gain.counter == counter) {
      sum = {.count = sum.count + gain.count,
             .largest = std::max(sum.largest, gain.count),
             .from = std::min(sum.from, gain.from),
             .to = std::max(sum.to, gain.to),
             .across_bounce = sum.across_bounce || gain.across_bounce};
    }
  }
  return sum;
}

}  // namespace

bool tells_of_cable(Counter counter) {
  return counter == Counter::kLinkDowned || has_rule(counter);
}

std::string format_seconds(double seconds) {
  constexpr double kCentury = 100 * 365 * 24 * kHour;
  return format_duration(
      std::chrono::seconds(static_cast<std::int64_t>(std::clamp(seconds, 1.0, kCentury))));
}

void note_presence(KnownLink& link, const Counters& counters, double now, bool departed,
                   const SweepOptions& options) {
  const std::optional<Absence> absence = std::exchange(link.absence, std::nullopt);
  const bool rebooted =
      absence &&
      (!absence->own_fault || (!absence->far_end_alive && now - absence->since >= kShortestReboot));
  if (departed || (rebooted && !link.is_trunk())) {
    link.booting_until = now + kLongestBoot;
  }
  if (absence) {
    // The link may not be active yet, and its counters unread. Its next reading starts anew.
    link.ends[0].reading = link.ends[1].reading = std::nullopt;
  }
  const std::array<Step, 2> steps{advance(link.ends[0], counters, now),
                                  advance(link.ends[1], counters, now)};
  const bool excused = std::exchange(link.restored, false) || rebooted || now < link.booting_until;
  note_flaps(link, excused ? 0 : (absence ? 1 : counted_downs(link, steps)),
             std::min(steps[0].from, steps[1].from), now);

  const bool bounced = std::ranges::any_of(
      steps, [](const Step& step) { return step.gained[Counter::kLinkDowned] > 0; });
  for (const std::size_t side : {0U, 1U}) {
    KnownEnd& end = link.ends.at(side);
    const Step& step = steps.at(side);
    for (const Rule& rule : kRules) {
      if (const std::uint64_t count = step.gained[rule.counter];
          count > 0 && !(bounced && options.live)) {
        end.gains.push_back({.counter = rule.counter,
                             .count = count,
                             .from = step.from,
                             .to = now,
                             .across_bounce = bounced});
      }
    }
    // A counter that has filled up cannot show that the errors have stopped.
    std::erase_if(end.gains, [&](const Gain& gain) {
      return now - gain.to > std::max(kErrorWindow, options.linger) &&
             !(end.reading && end.reading->saturated(gain.counter));
    });
  }
}

std::optional<Finding> error_finding(const KnownLink& link, double now,
                                     const SweepOptions& options) {
  Finding finding{.code = "link_errors"};
  for (const KnownEnd& end : link.ends) {
    for (const Rule& rule : kRules) {
      const GainSum sum = tally(end, rule.counter);
      const bool full = end.reading && end.reading->saturated(rule.counter);
      const bool recent = now - sum.to <= options.linger;
      const double seconds = sum.to - sum.from;
      if (!rule.at.raise.met(sum.count, seconds) || !(recent || full)) {
        continue;
      }
      // One burst, as from a cable that was knocked, is not enough to take a host out of service.
      const std::uint64_t excused = options.live && !link.is_trunk() && !full ? sum.largest : 0;
      const bool critical =
          recent && !sum.across_bounce && rule.at.critical.met(sum.count - excused, seconds);
      const Severity severity = critical ? Severity::kCritical : Severity::kWarning;
      const std::string fact = fmt::format(
          "{} of {} grew by {} in {}{}", counter_name(rule.counter), describe(end.label), sum.count,
          format_seconds(seconds), full ? ", and is now stuck at its maximum" : "");
      finding.evidence.push_back(fact);
      if (severity > finding.severity) {
        finding.severity = severity;
        finding.summary = fact + ".";
        finding.action =
            full
                ? "Clean or replace the cable, then reset the counter with `perfquery -R LID PORT`."
                : "Clean and reseat both ends of the cable; replace it if the errors go on.";
      }
    }
  }
  if (finding.evidence.empty()) {
    return std::nullopt;
  }
  finding.subject = link.subject();
  return finding;
}

std::optional<Finding> flap_finding(const KnownLink& link, double now,
                                    const SweepOptions& options) {
  const auto within = [&](double seconds) {
    return static_cast<std::size_t>(
        std::ranges::count_if(link.flaps, [&](double time) { return now - time <= seconds; }));
  };
  const std::size_t count = within(kFlapWindow);
  if (count < kFlaps || within(std::max(kFlapLinger, options.linger)) == 0) {
    return std::nullopt;
  }
  const bool critical = within(kFlapBurst) >= (link.is_trunk() ? kFlaps : kFlapsToDrain) &&
                        within(options.linger) > 0;
  return Finding{
      .code = "link_flapping",
      .severity = critical ? Severity::kCritical : Severity::kWarning,
      .subject = link.subject(),
      .summary = fmt::format("The link went down and came back {} times in the last {}.", count,
                             format_seconds(now - link.flaps[link.flaps.size() - count])),
      .action =
          "Disable the port or replace the cable: each flap breaks the connections across it."};
}

}  // namespace ibmedic::fabric
