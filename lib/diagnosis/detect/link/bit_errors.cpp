#include "lib/diagnosis/detect/link/bit_errors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace ibmedic {
namespace {

using fabric::BitError;
using fabric::kAllBitErrors;
using Figure = SignalVerdict::Figure;

// So few errors prove no rate: one in five minutes already reads as 8e-15.
constexpr double kByChance = 3;
// So that a fault which lasts is seen in several readings.
constexpr double kSymbolSeconds = 900;
constexpr double kRise = 100;

// A rate that has been past its limit stays so while it is above half of that.
bool stays_past(const SignalHistory& signal, BitError kind, double limit) {
  double until = signal.last ? signal.last->to : 0;
  for (std::size_t left = signal.notable.size(); left > 0; --left) {
    const auto* window = &signal.notable[left - 1];
    const double length = window->to - window->from;
    if (until - window->to > length / 2 || !(window->rate(kind) > limit / 2)) {
      return false;
    }
    if (window->rate(kind) > limit && window->errors[kind] > kByChance) {
      return true;
    }
    until = window->from;
  }
  return false;
}

// Over the last window, or as much longer as it takes to measure the limit.
Figure measure(const SignalHistory& signal, const BitErrorWindow& last, BitError kind,
               double limit) {
  const double bits_per_second = last.bits / (last.to - last.from);
  const double needed =
      std::max(kByChance / limit / bits_per_second, kind == BitError::kSymbol ? kSymbolSeconds : 0);
  double from = std::min(last.from, std::max(last.to - needed, signal.watched_since));
  double errors = last.errors[kind].value_or(0);
  double largest = errors;
  for (const BitErrorWindow& window : signal.notable) {
    if (window.to < last.to && window.to > last.to - needed) {
      from = std::min(from, window.from);
      errors += window.errors[kind].value_or(0);
      largest = std::max(largest, window.errors[kind].value_or(0));
    }
  }
  const double bits = bits_per_second * (last.to - from);
  const double allowed = std::max(kByChance, limit * bits);
  return {.rate = errors / bits,
          .limit = limit,
          .seconds = last.to - from,
          .past = errors > allowed || stays_past(signal, kind, limit),
          .repeated = errors - largest > allowed};
}

struct Case {
  std::size_t end = 0;
  BitError kind = BitError::kRaw;
  Figure figure;
  Severity severity = Severity::kInfo;
};

std::optional<double> rise_of(const SignalHistory& signal, BitError kind, const Figure& figure) {
  const std::optional<double> usual = signal.usual[kind];
  return figure.seconds > 0 && usual > 0 ? std::optional(figure.rate / *usual) : std::nullopt;
}

std::string tell(const Subject& link, const Case& one) {
  const Figure& figure = one.figure;
  return fmt::format(
      "{} receives with a{} {} bit error rate of {} {}; the limit is {}.",
      describe(link.ends.at(one.end)), one.kind == BitError::kEffective ? "n" : "",
      name_of(one.kind), format_error_rate(figure.rate),
      figure.seconds > 0 ? "over " + format_seconds(figure.seconds) : "since its last clear",
      format_error_rate(figure.limit));
}

void add_details(const SignalHistory& signal, const Case& worst, std::vector<std::string>& lines) {
  const std::optional<double> usual = signal.usual[worst.kind];
  if (const auto rise = rise_of(signal, worst.kind, worst.figure); rise >= 2) {
    lines.push_back(
        fmt::format("The rate has risen {} times, from {}.",
                    *rise < 1e5 ? fmt::format("{:.0f}", *rise) : format_error_rate(*rise),
                    format_error_rate(usual.value_or(0))));
  } else if (worst.figure.seconds > 0 && usual == 0) {
    lines.emplace_back("The rate has risen from none.");
  }
  const fabric::BitErrorTotals none;
  const fabric::BitErrorTotals& totals =
      signal.reading && signal.reading->totals ? *signal.reading->totals : none;
  if (const auto lane = signal.last ? signal.worst_lane : worst_lane(totals.raw_by_lane)) {
    lines.push_back(fmt::format("Nearly all raw errors are on lane {}.", *lane));
  }
  const std::size_t most = signal.last ? signal.most_corrected : most_corrected(totals.histogram);
  if (const int limit = fabric::correctable_symbols(signal.signalling.fec); most > 0 && limit > 0) {
    lines.push_back(fmt::format("FEC corrected up to {} symbols in a codeword, and can correct {}.",
                                most, limit));
  }
  if (signal.signalling.rate.speed != fabric::Speed::kUnknown) {
    lines.push_back(fmt::format("The limits are those for {}.", describe(signal.signalling)));
  }
}

std::vector<Case> find_cases(const LinkHistory& history, std::size_t ends, bool trunk,
                             const LinkOptions& options) {
  std::vector<Case> cases;
  for (std::size_t end = 0; end < std::min(history.signals.size(), ends); ++end) {
    const SignalHistory& signal = history.signals[end];
    const SignalVerdict verdict = judge_signal(signal, options.live);
    for (const BitError kind : kAllBitErrors) {
      const std::optional<Figure>& figure = verdict.figures.at(static_cast<std::size_t>(kind));
      if (figure && figure->past) {
        // Neither one burst nor an old total is enough to take a host out of service.
        const bool sure = !options.live || (figure->seconds > 0 && (trunk || figure->repeated));
        cases.push_back(
            {end, kind, *figure,
             kind == BitError::kSymbol && sure ? Severity::kCritical : Severity::kWarning});
      } else if (figure && kind == BitError::kRaw && figure->rate > figure->limit / 10 &&
                 rise_of(signal, kind, *figure) >= kRise) {
        cases.push_back({end, kind, *figure, Severity::kInfo});
      }
    }
  }
  std::ranges::sort(cases, std::greater(), [](const Case& one) {
    return std::pair(one.severity, one.figure.rate / one.figure.limit);
  });
  return cases;
}

}  // namespace

fabric::ByBitError SignalVerdict::rates() const {
  fabric::ByBitError rates;
  std::ranges::transform(figures, rates.values.begin(), [](const std::optional<Figure>& figure) {
    return figure ? std::optional(figure->rate) : std::nullopt;
  });
  return rates;
}

double SignalVerdict::times_limit() const {
  double most = 0;
  for (const std::optional<Figure>& figure : figures) {
    most = std::max(most, figure ? figure->rate / figure->limit : 0);
  }
  return most;
}

SignalVerdict judge_signal(const SignalHistory& signal, bool live) {
  SignalVerdict verdict;
  const fabric::ByBitError limits = limits_of(signal.signalling);
  const fabric::ByBitError average = signal.average();
  for (const BitError kind : kAllBitErrors) {
    std::optional<Figure>& figure = verdict.figures.at(static_cast<std::size_t>(kind));
    const double limit = limits[kind].value_or(1);
    if (signal.last && signal.last->errors[kind]) {
      figure = measure(signal, *signal.last, kind, limit);
    } else if (const std::optional<double> rate = average[kind]) {
      const bool enough = signal.total().errors[kind].value_or(HUGE_VAL) > kByChance;
      // A rate that is just the limit may have been rounded either way.
      figure = {.rate = *rate,
                .limit = limit,
                .past = (!live || signal.reading->from_file) && enough && *rate > limit * 1.001};
    }
  }
  return verdict;
}

std::optional<Finding> find_bit_errors(const LinkHistory& history, const Subject& link, bool trunk,
                                       double now, const LinkOptions& options) {
  const std::vector<Case> cases = find_cases(history, link.ends.size(), trunk, options);
  if (cases.empty()) {
    return std::nullopt;
  }
  const Case& worst = cases.front();
  const SignalHistory& signal = history.signals[worst.end];
  Finding finding{
      .code = "bit_errors",
      .severity = worst.severity,
      .subject = link,
      .summary = tell(link, worst),
      .action = worst.severity == Severity::kInfo ? "None yet; the rate is within its limit." : "",
      .bit_error_rates = BitErrorRates{.times_limit = worst.figure.rate / worst.figure.limit}};
  for (const Case& other : std::span(cases).subspan(1)) {
    finding.evidence.push_back(tell(link, other));
  }
  add_details(signal, worst, finding.evidence);
  const fabric::ByBitError rates = judge_signal(signal, options.live).rates();
  for (const BitError kind : kAllBitErrors) {
    if (const std::optional<double> rate = rates[kind]) {
      finding.bit_error_rates->by_kind.emplace(name_of(kind), *rate);
    }
  }
  constexpr double kLongestWait = 3600;
  const double measured = signal.last ? signal.last->to : signal.read_at;
  finding.unchecked = now - measured > std::max(kLongestWait, 3 * worst.figure.seconds);
  return finding;
}

std::string format_error_rate(double rate) {
  if (!(rate > 0)) {
    return "0";
  }
  std::string text = fmt::format("{:.1e}", rate);
  const std::size_t exponent = text.find('e');
  if (exponent == std::string::npos) {
    return text;
  }
  return fmt::format("{}e{}", text.substr(0, text[2] == '0' ? 1 : exponent),
                     std::stoi(text.substr(exponent + 1)));
}

}  // namespace ibmedic
