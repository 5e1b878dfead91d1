#include "lib/diagnosis/sweep/readings.hpp"

#include <algorithm>
#include <utility>

#include "lib/diagnosis/detect/link/link_health.hpp"
#include "lib/fabric/physical/down_reason.hpp"

namespace ibmedic::fabric {
namespace {

constexpr double kShortestReboot = 20;
constexpr double kLongestBoot = 600;
// A switch port sees up to three downs in one boot of its host, whose own counter starts anew.
constexpr std::uint64_t kDownsPerBoot = 3;
struct Step {
  CounterValues gained;
  double from = 0;
  bool restarted = false;  // LinkDowned fell
};

// Takes a new reading, where the sweep has one.
Step advance(KnownEnd& end, const Counters& counters, double now) {
  Step step{.from = now};
  if (const auto found = counters.find(end.key()); found != counters.end()) {
    if (end.reading) {
      step = {
          .gained = growth(*end.reading, found->second),
          .from = std::min(end.read_at, now),
          .restarted = found->second[Counter::kLinkDowned] < (*end.reading)[Counter::kLinkDowned]};
    }
    end.reading = found->second;
    end.read_at = now;
  }
  return step;
}

DownCause cause_of_down(const KnownLink& link, const Fabric& fabric) {
  return explain_down(link.subject().ends, readings_of(link, fabric));
}

}  // namespace

std::array<ReadingPtr, 2> readings_of(const KnownLink& link, const Fabric& fabric) {
  return {fabric.physical->find(link.ends[0].key()), fabric.physical->find(link.ends[1].key())};
}

void note_presence(KnownLink& link, const Fabric& fabric, bool departed, bool live) {
  const double now = fabric.time;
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
  const std::array steps{advance(link.ends[0], fabric.counters, now),
                         advance(link.ends[1], fabric.counters, now)};
  const std::uint64_t near = steps[0].gained[Counter::kLinkDowned];
  const std::uint64_t far = steps[1].gained[Counter::kLinkDowned];
  const bool booted = !link.is_trunk() && steps[0].restarted;
  if (!std::exchange(link.restored, false) && !rebooted && !booted && now >= link.booting_until) {
    const std::uint64_t downs = std::max(near, link.is_trunk() || far > kDownsPerBoot ? far : 0);
    std::uint64_t flaps = absence ? 1 : downs;
    if (flaps > 0) {
      const DownCause cause = absence && !link.history.last_down.empty()
                                  ? DownCause{link.history.last_down, absence->by_command}
                                  : cause_of_down(link, fabric);
      link.history.last_down = cause.sentence;
      flaps -= cause.by_command ? 1 : 0;
    }
    link.history.note_flaps(flaps, std::min(steps[0].from, steps[1].from), now);
  }

  const bool bounced = near > 0 || far > 0;
  for (SignalHistory& signal : link.history.signals) {
    signal.retrained = signal.retrained || bounced || absence;
  }
  for (const std::size_t side : {0U, 1U}) {
    const KnownEnd& end = link.ends.at(side);
    for (const Counter counter : kAllCounters) {
      const std::uint64_t count = bounced && live ? 0 : steps.at(side).gained[counter];
      if ((count > 0 || !link.history.counters.empty()) && end.reading && end.read_at == now &&
          counter != Counter::kLinkDowned && tells_of_cable(counter)) {
        link.history.note_reading(side, counter_name(counter),
                                  {count, steps.at(side).from, now, bounced},
                                  end.reading->saturated(counter));
      }
    }
  }
}

void note_absence(KnownLink& link, const Fabric& fabric) {
  // The last reading of an end that is out of reach is of an earlier down.
  std::array<ReadingPtr, 2> readings = readings_of(link, fabric);
  for (ReadingPtr& reading : readings) {
    reading = reading && !reading->totals ? reading : nullptr;
  }
  const DownCause cause = explain_down(link.subject().ends, readings);
  if (link.absence && (!cause.sentence.empty() || link.absence->since == fabric.time)) {
    link.history.last_down = cause.sentence;
    link.absence->by_command = cause.by_command;
  }
}

void note_signals(KnownLink& link, const std::array<ReadingPtr, 2>& readings, Rate rate,
                  std::array<std::uint16_t, 2> devices, double now) {
  for (const std::size_t side : {0U, 1U}) {
    if (const ReadingPtr& reading = readings.at(side)) {
      link.history.signals.resize(2);
      if (SignalHistory& signal = link.history.signals[side]; signal.reading != reading) {
        signal.note(reading, rate, devices.at(side), now);
      }
    }
  }
}

}  // namespace ibmedic::fabric
