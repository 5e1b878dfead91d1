#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace ibmedic::mad {

// Which of this host's ports may be used.
struct PortChoice {
  std::string device;  // empty: any that `leave_alone` does not name
  int port = 0;        // 0: any
  std::function<bool(const std::string& device, int port)> leave_alone;
  std::function<bool(const std::string& device, int port)> fits;  // with no `device`: only these
};

struct UmadPort {
  std::string device;
  int number = 0;
  int pkey_index = 0;

  bool operator==(const UmadPort&) const = default;
};

// One port of the fabric. They differ on a multi-plane adapter, whose SMI device has only QP0, and
// whose own has only QP1.
struct LocalPort {
  UmadPort subnet;
  UmadPort performance;
};

// "mlx5_0", or "mlx5_0:2" for a port other than the first.
std::string name_of(const UmadPort& port);

// The active ones among those that a sweep could start from, with their GUIDs.
std::vector<std::pair<UmadPort, std::uint64_t>> active_ports(const PortChoice& wanted);

// The InfiniBand port that fits, an active one for choice. Throws Error where there is none.
LocalPort choose_port(const PortChoice& wanted);

}  // namespace ibmedic::mad
