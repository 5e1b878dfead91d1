#pragma once

#include <algorithm>
#include <array>
#include <boost/flyweight.hpp>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ibmedic {

using Gid = std::array<std::uint8_t, 16>;

// The values are those of verbs and sysfs.
enum class PortState : std::uint8_t { kDown = 1, kInit = 2, kArmed = 3, kActive = 4 };

// What a sender must know of a port. Table indexes are local, so it holds values only.
struct PortAddress {
  std::uint16_t lid = 0;
  Gid gid{};
  std::uint16_t pkey = 0;
  std::uint32_t mtu = 0;
  bool needs_grh = false;

  auto operator<=>(const PortAddress&) const = default;

  // The LID by which other InfiniBand subnets reach it through a router; 0 where its GID has none.
  std::uint16_t flid() const { return gid[4] << 8 | gid[5]; }

  // Of InfiniBand. A FLID is that of a leaf, so differs within a subnet.
  bool shares_subnet(const PortAddress& other) const {
    const int first = flid() != 0 || other.flid() != 0 ? 6 : 0;
    return std::equal(gid.begin() + first, gid.begin() + 8, other.gid.begin() + first);
  }
};

inline constexpr std::uint16_t kFullMember = 0x8000;

using Traits = std::map<std::string, std::string>;

// A snapshot of one adapter port.
struct PortInfo {
  std::string device;
  int number = 0;
  bool infiniband = false;
  PortState state = PortState::kDown;
  std::string physical_state;  // "LinkUp", "Polling", "Disabled"
  double gbps = 0;
  std::uint64_t guid = 0;

  PortAddress address;
  int gid_index = 0;
  int pkey_index = 0;
  std::uint16_t sm_lid = 0;
  std::uint64_t sm_guid = 0;              // 0 without umad access
  std::string ip;                         // the GID's on RoCE, IPoIB's on InfiniBand
  std::string subnet;                     // RoCE only
  unsigned interface = 0;                 // RoCE only: the index of the GID's
  bool default_route = false;             // RoCE only: the host's leaves by this port
  std::vector<std::string> dead_members;  // of its bond: the interfaces that have no carrier

  bool answers_any_arp = false;  // RoCE only: also for the addresses of other ports
  bool lacks_dmabuf = false;     // its driver cannot register such memory
  std::string wire;       // RoCE only: the interface that has the cable; of a bond, the first
  std::string neighbour;  // RoCE only: its switch, by LLDP
  std::string neighbour_port;
  std::string unusable;     // why an active port cannot carry traffic as configured
  std::string unsupported;  // why this kind of device cannot be probed
  std::vector<std::string> saturated_counters;
  // What it is and where it sits, by the names in lib/host/traits.hpp. An unknown one is absent.
  // Like hosts have the same, which a collector so keeps once.
  boost::flyweight<Traits> traits;

  bool operator==(const PortInfo&) const = default;

  bool active() const { return state == PortState::kActive; }
  bool awaits_manager() const { return state == PortState::kInit || state == PortState::kArmed; }
  bool uses_roce_v1() const { return subnet.ends_with("(RoCE v1)"); }
  // An Ethernet port with no address is up for no purpose of RDMA's.
  bool in_service() const { return active() && (infiniband || !ip.empty()); }
  bool can_probe() const { return active() && unusable.empty() && unsupported.empty(); }
  std::string key() const { return device + ":" + std::to_string(number); }
};

}  // namespace ibmedic
