#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace ibmedic::host {

using Priorities = std::bitset<8>;

// What `dcb pfc show` and `dcb app show` tell.
struct Dcb {
  Priorities pfc;
  bool trusts_dscp = false;
  std::array<std::uint8_t, 64> priorities{};  // by DSCP
};

// How an Ethernet port treats RoCE's traffic.
struct Qos {
  std::optional<Dcb> dcb;
  Priorities without_ecn;
  std::optional<std::uint8_t> traffic_class;  // that the driver forces on all RDMA traffic
};

// From the attributes of the kernel's reply to DCB_CMD_IEEE_GET.
std::optional<Dcb> parse_dcb_reply(std::span<const std::uint8_t> attributes);

// No value where the driver has no DCB. It needs no privilege, and blocks.
std::optional<Dcb> read_dcb(const std::string& interface);

// All but DCB, by the files that NVIDIA's own driver adds for an adapter's port and its interface.
Qos read_qos(const std::filesystem::path& adapter, int port,
             const std::filesystem::path& interface);

// "3 and 4", or "none".
std::string describe(Priorities priorities);

// "PFC on 3, DSCP trusted, DSCP 26 to 3": the same for two ports that are set alike.
std::string describe(const Dcb& dcb);

}  // namespace ibmedic::host
