#include "lib/diagnosis/evidence/link_history.hpp"

#include <algorithm>

namespace ibmedic {
namespace {

constexpr std::uint64_t kMostKept = 1000;

void add(std::vector<Gain>& gains, const Gain& gain, double seconds_kept) {
  gains.push_back(gain);
  while (gains.size() > kMostKept || gain.to - gains.front().to > seconds_kept) {
    gains.erase(gains.begin());
  }
}

}  // namespace

void LinkHistory::note_reading(std::size_t end, std::string_view name, const Gain& gain,
                               bool saturated) {
  auto counter = std::ranges::find_if(
      counters, [&](const CounterHistory& one) { return one.end == end && one.name == name; });
  if (gain.count > 0) {
    if (counter == counters.end()) {
      counter = counters.insert(counter, {.end = end, .name = std::string(name)});
    }
    add(counter->gains, gain, kGainsKept);
  }
  if (counter != counters.end()) {
    counter->read_at = gain.to;
    // A counter that training fills must not revive errors that ended long ago.
    counter->saturated =
        saturated && (counter->saturated || gain.to - counter->gains.back().to <= kGainsKept);
  }
}

void LinkHistory::note_flaps(std::uint64_t count, double from, double to) {
  count = std::min(count, kMostKept);
  for (std::uint64_t left = count; left-- > 0;) {
    const double time = to - ((to - from) * static_cast<double>(left) / static_cast<double>(count));
    add(flaps.gains, {.count = 1, .from = time, .to = time}, kFlapsKept);
  }
}

bool LinkHistory::empty() const {
  return counters.empty() && flaps.gains.empty() &&
         std::ranges::all_of(signals, [](const SignalHistory& end) { return end.notable.empty(); });
}

void LinkHistory::expire(double now, double clear_after) {
  std::erase_if(counters, [&](const CounterHistory& one) {
    return !one.saturated && now - one.gains.back().to > std::max(kGainsKept, clear_after);
  });
  if (!flaps.gains.empty() && now - flaps.gains.back().to > std::max(kFlapsKept, clear_after)) {
    flaps.gains.clear();
  }
}

}  // namespace ibmedic
