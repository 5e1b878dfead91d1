#include "lib/diagnosis/evidence/signal_history.hpp"

#include <algorithm>
#include <numeric>

namespace ibmedic {
namespace {

using fabric::BitError;
using fabric::BitErrorTotals;
using fabric::kAllBitErrors;

// Long enough to measure the strictest limit on the slowest link that has it.
constexpr double kNotableKept = 3 * 3600;
constexpr std::size_t kMostNotable = 48;

// The count of bits runs over after 2^64, which takes 250 days at the highest rate.
double bits_in(const BitErrorTotals& totals, fabric::Rate rate) {
  const double by_time = totals.seconds * fabric::bits_per_second(rate);
  return totals.bits > 0 && by_time < 1.8e19 ? totals.bits : by_time;
}

fabric::ByBitError average_of(const BitErrorTotals& totals, fabric::Rate rate) {
  const BitErrorWindow all{.bits = bits_in(totals, rate), .errors = totals.counts};
  fabric::ByBitError rates = totals.rates;
  for (const BitError kind : kAllBitErrors) {
    // The device's own figure has one digit, but needs no guess at the link's rate.
    if (all.rate(kind) && (rate.known() || totals.bits > 0 || !rates[kind])) {
      rates[kind] = all.rate(kind);
    }
  }
  return rates;
}

std::vector<double> growth(const std::vector<double>& before, std::vector<double> after) {
  for (std::size_t index = 0; index < after.size(); ++index) {
    after[index] = before.size() == after.size() ? after[index] - before[index] : 0;
  }
  return after;
}

// No value where the counters were cleared or the link went down meanwhile, or none is given.
std::optional<BitErrorWindow> window_between(const BitErrorTotals& before,
                                             const BitErrorTotals& after, fabric::Rate rate,
                                             double elapsed, double now) {
  const double seconds = after.seconds > 0 ? after.seconds - before.seconds : elapsed;
  BitErrorWindow window{
      .from = now - seconds,
      .to = now,
      .bits = after.bits > 0 ? after.bits - before.bits : seconds * fabric::bits_per_second(rate)};
  for (const BitError kind : kAllBitErrors) {
    const auto [first, second] = std::pair(before.counts[kind], after.counts[kind]);
    window.errors[kind] = first && second ? std::optional(*second - *first) : std::nullopt;
  }
  const bool fell =
      std::ranges::any_of(window.errors.values, [](auto count) { return count && *count < 0; });
  return seconds > 0 && window.bits > 0 && !fell && after.downs == before.downs &&
                 window.errors != fabric::ByBitError()
             ? std::optional(window)
             : std::nullopt;
}

void add_notable(std::vector<BitErrorWindow>& notable, const BitErrorWindow& window) {
  if (notable.size() == kMostNotable) {
    notable[1].from = notable[0].from;
    notable[1].bits += notable[0].bits;
    for (const BitError kind : kAllBitErrors) {
      if (std::optional<double>& errors = notable[1].errors[kind]) {
        *errors += notable[0].errors[kind].value_or(0);
      }
    }
    notable.erase(notable.begin());
  }
  notable.push_back(window);
}

}  // namespace

std::optional<double> BitErrorWindow::rate(BitError kind) const {
  const std::optional<double> count = errors[kind];
  return count && bits > 0 ? std::optional(*count / bits) : std::nullopt;
}

void SignalHistory::note(fabric::ReadingPtr next, fabric::Rate rate, std::uint16_t device_id,
                         double now) {
  const auto before = reading && reading->totals ? reading->totals : next->earlier;
  signalling = {rate, next->fec, next->module ? next->module->medium : fabric::Medium::kUnknown,
                device_id, next->ethernet};
  reading = std::move(next);
  const auto& after = reading->totals;
  if (!after || after == before) {
    return;
  }
  const double elapsed = read_at > 0 ? now - read_at : 0;
  read_at = now;
  if (before && *before == *after) {
    return;
  }
  const auto window =
      before && !retrained ? window_between(*before, *after, rate, elapsed, now) : std::nullopt;
  retrained = false;
  if (!window) {
    watched_since = now;
    return;
  }
  last = window;
  watched_since = std::min(watched_since == 0 ? now : watched_since, window->from);
  worst_lane = ibmedic::worst_lane(growth(before->raw_by_lane, after->raw_by_lane));
  most_corrected = ibmedic::most_corrected(growth(before->histogram, after->histogram));

  std::erase_if(notable, [&](const BitErrorWindow& old) { return now - old.to > kNotableKept; });
  if (notable.empty()) {
    usual = average_of(*before, rate);
  }
  const fabric::ByBitError limits = limits_of(signalling);
  if (std::ranges::any_of(kAllBitErrors, [&](BitError kind) {
        return window->rate(kind) > limits[kind].value_or(1) / 10;
      })) {
    add_notable(notable, *window);
  }
}

BitErrorWindow SignalHistory::total() const {
  if (!reading || !reading->totals) {
    return {};
  }
  const BitErrorTotals& totals = *reading->totals;
  return {read_at - totals.seconds, read_at, bits_in(totals, signalling.rate), totals.counts};
}

fabric::ByBitError SignalHistory::average() const {
  return reading && reading->totals ? average_of(*reading->totals, signalling.rate)
                                    : fabric::ByBitError();
}

std::optional<std::size_t> worst_lane(const std::vector<double>& errors) {
  const auto worst = std::ranges::max_element(errors);
  const double sum = std::reduce(errors.begin(), errors.end());
  return errors.size() > 1 && *worst > 0.8 * sum
             ? std::optional<std::size_t>(worst - errors.begin())
             : std::nullopt;
}

std::size_t most_corrected(const std::vector<double>& histogram) {
  const auto last =
      std::find_if(histogram.rbegin(), histogram.rend(), [](double count) { return count > 0; });
  return last == histogram.rend() ? 0 : histogram.rend() - last - 1;
}

}  // namespace ibmedic
