#include "probes/traffic.hpp"

#include <utility>

namespace ibmedic::probes {

void judge_traffic(const host::Sysfs::Traffic& before, const host::Sysfs::Traffic& after,
                   Instant since, Instant now, LocalPort& port) {
  constexpr double kBusyShare = 0.02;
  constexpr double kBusyPackets = 1000;  // a second, where the adapter counts no bytes
  const auto growth = [](std::optional<std::uint64_t> from, std::optional<std::uint64_t> to) {
    return from && to > from ? static_cast<double>(*to - *from) : 0;
  };
  const double seconds = to_seconds(now - since);
  // A check that meets a loss sends thousands of pings.
  const auto own = static_cast<double>(std::exchange(port.datagrams, 0));
  const bool busy =
      growth(before.bytes, after.bytes) * 8 > kBusyShare * port.info.gbps * 1e9 * seconds ||
      growth(before.packets, after.packets) - own > kBusyPackets * seconds;
  // A short transfer of the probes' own is far below the share, but not below the count of packets.
  if (!busy || !(after.bytes ? port.streams : port.transfers).since(since)) {
    port.busy = busy;
    port.load_unknown = !before.whole || !after.whole;
  }
}

}  // namespace ibmedic::probes
