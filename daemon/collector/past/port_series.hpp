#pragma once

#include <array>
#include <map>

#include "daemon/collector/fabric_view.hpp"

namespace ibmedic::collector {

// A day of each swept port's raw bit error rate and traffic: the highest of each step, in a byte.
class PortSeries {
 public:
  static constexpr UnixTime kStep = 600;
  static constexpr std::size_t kSteps = 144;

  void take(const FabricView& view, UnixTime now);

  // As docs/openapi.json describes /v1/series.
  [[nodiscard]] std::string document(fabric::PortKey port) const;

 private:
  // 0 is a step with no reading.
  struct Step {
    std::uint8_t raw = 0;
    std::uint8_t sending = 0;
  };

  void advance(UnixTime step);

  std::map<fabric::PortKey, std::array<Step, kSteps>> ports_;
  UnixTime step_ = 0;
};

}  // namespace ibmedic::collector
