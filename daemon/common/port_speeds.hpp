#pragma once

#include <boost/container/flat_map.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/base/time.hpp"

namespace ibmedic {

// A port's measured bandwidth and latency, for each of the last 90 days.
class PortSpeeds {
 public:
  static constexpr std::size_t kDaysKept = 90;

  // 0 is not measured.
  struct Speed {
    float gbps = 0;
    float rtt_us = 0;
  };
  struct Day {
    UnixTime start = 0;
    Speed mean;
  };

  void add(Speed measured, UnixTime now);

  [[nodiscard]] Speed latest() const { return latest_; }
  // That of its third best day before today, so that neither a fluke nor a long fault sets it.
  [[nodiscard]] Speed usual() const { return usual_; }
  // Those with a measurement, the oldest first.
  [[nodiscard]] std::vector<Day> days() const;

  [[nodiscard]] std::vector<std::uint32_t> save() const;
  static PortSpeeds restore(const std::vector<std::uint32_t>& saved);

 private:
  // To a thousandth of its value.
  struct Packed {
    std::uint16_t gbps = 0;
    std::uint16_t rtt = 0;
  };

  void find_usual();

  std::vector<Packed> past_;  // the last is yesterday
  std::uint32_t today_ = 0;   // in days since 1970
  Speed mean_;                // today's
  Packed samples_;            // of it
  Speed latest_;
  Speed usual_;
};

using HostSpeeds = boost::container::flat_map<std::string, PortSpeeds>;  // by the port's key

}  // namespace ibmedic
