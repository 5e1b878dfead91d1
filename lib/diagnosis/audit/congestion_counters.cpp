#include "lib/diagnosis/audit/congestion_counters.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace ibmedic::audit {
namespace {

struct Meaning {
  const char* pattern;
  float PortCongestion::* figure;
  double unit = 1;
};

// Those of mlx5, and of bnxt_re.
constexpr auto kMeanings = std::to_array<Meaning>({
    {"np_ecn_marked_roce_packets", &PortCongestion::marks},
    {"rx_ecn_marked_pkts", &PortCongestion::marks},
    {"np_cnp_sent", &PortCongestion::cnps_sent},
    {"tx_cnp_pkts", &PortCongestion::cnps_sent},
    {"rp_cnp_handled", &PortCongestion::cnps_received},
    {"rx_cnp_pkts", &PortCongestion::cnps_received},
    {"tx_*_pause_duration", &PortCongestion::pausing, 1e-6},
    {"pfc_pri*_tx_duration_us", &PortCongestion::pausing, 1e-6},
    {"rx_*_pause_duration", &PortCongestion::paused, 1e-6},
    {"pfc_pri*_rx_duration_us", &PortCongestion::paused, 1e-6},
});

const Meaning* meaning_of(const std::string& counter) {
  const auto* found = std::ranges::find_if(
      kMeanings, [&](const Meaning& one) { return fnmatch(one.pattern, counter.c_str(), 0) == 0; });
  return found == kMeanings.end() ? nullptr : found;
}

}  // namespace

std::optional<PortCongestion> measure_congestion(const host::CounterReading& before,
                                                 const host::CounterReading& after,
                                                 double seconds) {
  std::optional<PortCongestion> measured;
  for (const auto& [name, total] : after) {
    const Meaning* meaning = meaning_of(name);
    const auto old = before.find(name);
    if (meaning != nullptr && old != before.end() && total > old->second && seconds > 0) {
      float& figure = (measured ? *measured : measured.emplace()).*meaning->figure;
      figure = std::max(figure, static_cast<float>(static_cast<double>(total - old->second) *
                                                   meaning->unit / seconds));
    }
  }
  return measured;
}

bool grows_under_load(const std::string& counter) {
  const Meaning* meaning = meaning_of(counter);
  return (meaning != nullptr && meaning->unit == 1) || counter.ends_with("bits_phy") ||
         counter == "fec_corrected_bits";
}

}  // namespace ibmedic::audit
