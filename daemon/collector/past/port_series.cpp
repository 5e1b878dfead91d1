#include "daemon/collector/past/port_series.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "daemon/web/documents.hpp"

namespace ibmedic::collector {
namespace {

// Rates are kept by their logarithms, which gives them to within 10%. 1 stands for none.
constexpr double kLowestPower = -20;
constexpr double kCodesInAPower = 12;
constexpr double kCodesInAShare = 200;

std::uint8_t code_of(double scaled) {
  return static_cast<std::uint8_t>(std::clamp(std::round(scaled), 0.0, 254.0) + 1);
}

}  // namespace

void PortSeries::advance(UnixTime step) {
  if (step == step_) {
    return;
  }
  // A clock that was set back leaves no step that can be trusted.
  const UnixTime passed =
      step > step_ ? std::min<UnixTime>(step - step_, kSteps) : UnixTime{kSteps};
  step_ = step;
  for (auto& [port, steps] : ports_) {
    std::shift_left(steps.begin(), steps.end(), passed);
    std::fill(steps.end() - passed, steps.end(), Step());
  }
  std::erase_if(ports_, [](const auto& port) {
    return std::ranges::all_of(port.second, [](Step one) { return one.raw + one.sending == 0; });
  });
}

void PortSeries::take(const FabricView& view, UnixTime now) {
  advance(now / kStep);
  if (view.stale) {
    return;
  }
  for (const FabricView::Readings& readings : view.readings) {
    for (const auto& [port, signal] : *readings.signals) {
      if (const std::optional<double> rate = signal.rates[fabric::BitError::kRaw]) {
        std::uint8_t& code = ports_[port].back().raw;
        code = std::max(
            code, code_of(*rate > 0 ? (std::log10(*rate) - kLowestPower) * kCodesInAPower : 0));
      }
    }
  }
  const fabric::Topology& topology = *view.topology;
  for (fabric::LinkId link = 0; link < std::min(topology.links.size(), view.errors.links.size());
       ++link) {
    for (const std::size_t side : {0U, 1U}) {
      if (const float share = view.errors.links[link].at(side).sending; share >= 0) {
        std::uint8_t& code =
            ports_[key_of(topology, topology.links[link].ends.at(side))].back().sending;
        code = std::max(code, code_of(share * kCodesInAShare));
      }
    }
  }
}

std::string PortSeries::document(fabric::PortKey port) const {
  nlohmann::ordered_json json = {{"raw", nlohmann::ordered_json::array()},
                                 {"sending", nlohmann::ordered_json::array()}};
  const auto found = ports_.find(port);
  for (std::size_t index = 0; found != ports_.end() && index < kSteps; ++index) {
    const auto [raw, sending] = found->second.at(index);
    const UnixTime time = (step_ - static_cast<UnixTime>(kSteps - 1 - index)) * kStep;
    if (raw != 0) {
      json["raw"].push_back(
          {time, raw == 1 ? 0 : std::pow(10, kLowestPower + ((raw - 1) / kCodesInAPower))});
    }
    if (sending != 0) {
      json["sending"].push_back({time, (sending - 1) / kCodesInAShare});
    }
  }
  return web::compact(json);
}

}  // namespace ibmedic::collector
