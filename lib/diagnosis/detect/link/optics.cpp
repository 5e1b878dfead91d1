#include "lib/diagnosis/detect/link/optics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace ibmedic {
namespace {

using fabric::Medium;
using fabric::Module;
using fabric::Monitor;

// The likelier first: heat dims a module, and a dim module looks like a dirty fibre from afar.
enum class Cause : std::uint8_t { kHeat, kModule, kFibre };

struct Rule {
  Monitor Module::* monitor;
  const char* what;
  const char* unit;
  float near_low;  // so close to an alarm counts
  float near_high;
  Cause if_low;
  Cause if_high;
};

constexpr float kBelowOtherLanes = 3;  // dB
constexpr auto kRules = std::to_array<Rule>({
    {&Module::temperature, "temperature", "C", 0, 5, Cause::kModule, Cause::kHeat},
    {&Module::voltage, "voltage", "mV", 50, 50, Cause::kModule, Cause::kModule},
    {&Module::bias, "laser bias", "mA", 0, 0, Cause::kModule, Cause::kModule},
    {&Module::transmit, "transmit power", "dBm", 2, 0, Cause::kModule, Cause::kModule},
    {&Module::receive, "receive power", "dBm", 2, 0, Cause::kFibre, Cause::kFibre},
});

struct Sign {
  Cause cause = Cause::kModule;
  std::size_t end = 0;
  std::string fact;
};

// What is wrong with one lane, as the end of a sentence; empty where nothing is.
std::pair<Cause, std::string> judge_lane(const Rule& rule, const Monitor& monitor,
                                         std::span<const float> lanes, std::size_t lane) {
  const float value = lanes[lane];
  if (monitor.has_alarms() && value <= monitor.low_alarm + rule.near_low) {
    return {rule.if_low, fmt::format("and its low alarm is at {:.4g}", monitor.low_alarm)};
  }
  if (monitor.has_alarms() && value >= monitor.high_alarm - rule.near_high) {
    return {rule.if_high, fmt::format("and its high alarm is at {:.4g}", monitor.high_alarm)};
  }
  std::vector<float> others(lanes.begin(), lanes.end());
  others.erase(others.begin() + static_cast<std::ptrdiff_t>(lane));
  std::ranges::sort(others);
  const float below = others.empty() ? 0 : others[others.size() / 2] - value;
  const bool is_power = rule.monitor == &Module::transmit || rule.monitor == &Module::receive;
  return {rule.if_low, is_power && below > kBelowOtherLanes
                           ? fmt::format("{:.1f} dB below its other lanes", below)
                           : ""};
}

const Module* optics_of(const LinkHistory& history, std::size_t end) {
  const fabric::ReadingPtr reading =
      end < history.signals.size() ? history.signals[end].reading : nullptr;
  return reading && reading->module && reading->module->medium != Medium::kCopper
             ? reading->module.get()
             : nullptr;
}

void add_signs(const Module& module, std::size_t active_lanes, std::size_t end, const LinkEnd& port,
               std::vector<Sign>& signs) {
  for (const Rule& rule : kRules) {
    const Monitor& monitor = module.*rule.monitor;
    const auto lanes =
        std::span(monitor.values).first(std::min(monitor.values.size(), active_lanes));
    const bool by_lane = rule.monitor != &Module::temperature && rule.monitor != &Module::voltage;
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      if (const auto [cause, wrong] = judge_lane(rule, monitor, lanes, lane); !wrong.empty()) {
        signs.push_back({cause, end,
                         fmt::format("The {} of {}{} is {:.4g} {}, {}", rule.what,
                                     by_lane ? fmt::format("lane {} of ", lane) : "",
                                     describe(port), lanes[lane], rule.unit, wrong)});
      }
    }
  }
}

// The likelier cause, and what to do about it.
std::pair<std::string, std::string> conclude(const Sign& sign, const LinkHistory& history,
                                             const Subject& link) {
  const std::string port = describe(link.ends.at(sign.end));
  const bool fixed = optics_of(history, sign.end)->medium == Medium::kOpticalCable;
  if (sign.cause == Cause::kHeat) {
    return {"heat", fmt::format("Check the fans and the airflow at {}.", port)};
  }
  if (sign.cause == Cause::kModule) {
    return {"that module",
            fixed ? "Replace the cable." : fmt::format("Replace the module in {}.", port)};
  }
  const Module* far = optics_of(history, 1 - sign.end);
  if (far != nullptr && !far->transmit.values.empty()) {
    return {"the fibre or a connector, since the far end transmits well",
            fixed ? "Straighten the cable, and replace it if the power stays low."
                  : "Clean both connectors, and replace the fibre if the power stays low."};
  }
  return {"the fibre, or the far module, which was not read",
          fixed ? "Straighten the cable, and replace it if the power stays low."
                : "Clean both connectors; if the power stays low, read the far module."};
}

}  // namespace

std::optional<Finding> find_failing_optics(const LinkHistory& history, const Subject& link) {
  constexpr std::size_t kMostLines = 8;
  std::vector<Sign> signs;
  for (std::size_t end = 0; end < link.ends.size(); ++end) {
    if (const Module* module = optics_of(history, end)) {
      const std::size_t lanes = history.signals[end].signalling.rate.lanes;
      add_signs(*module, lanes == 0 ? SIZE_MAX : lanes, end, link.ends[end], signs);
    }
  }
  if (signs.empty()) {
    return std::nullopt;
  }
  const Sign& first = *std::ranges::min_element(signs, {}, &Sign::cause);
  const auto [cause, action] = conclude(first, history, link);
  Finding finding{.code = "optics_failing",
                  .severity = Severity::kWarning,
                  .subject = link,
                  .summary = fmt::format("{}; the likelier cause is {}.", first.fact, cause),
                  .action = action};
  for (const Sign& sign : signs) {
    if (&sign != &first && finding.evidence.size() < kMostLines) {
      finding.evidence.push_back(sign.fact + '.');
    }
  }
  return finding;
}

}  // namespace ibmedic
