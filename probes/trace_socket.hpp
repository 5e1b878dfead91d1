#pragma once

#include <cstdint>
#include <string>

#include "lib/host/port.hpp"

namespace ibmedic::probes {

// What routers hash of a flow's packets.
struct FlowHeader {
  Gid from{};
  Gid to{};
  std::uint16_t source_port = 0;
  std::uint32_t label = 0;  // over IPv6
  std::uint8_t traffic_class = 0;
  unsigned interface = 0;
};

// One UDP packet that looks like a flow's to routers, and expires at one of them. It needs no
// privilege, and never blocks.
class TraceSocket {
 public:
  // Sends it. Where that fails, as where the port is taken, there will be no answer.
  TraceSocket(const FlowHeader& flow, int hop);
  TraceSocket(const TraceSocket&) = delete;
  TraceSocket& operator=(const TraceSocket&) = delete;
  ~TraceSocket();

  // The address of the router; empty where it has not answered.
  std::string answer() const;

 private:
  bool send_ipv4(const FlowHeader& flow) const;
  bool send_ipv6(const FlowHeader& flow) const;

  int descriptor_;
  std::uint8_t hop_;
  bool sent_;
};

}  // namespace ibmedic::probes
