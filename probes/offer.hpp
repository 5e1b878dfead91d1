#pragma once

#include <cstdint>
#include <string>

#include "lib/diagnosis/observations.hpp"

// What two agents exchange over the management network, to connect a pair of RC QPs.
namespace ibmedic::probes {

// What the responder does with its end. The numbers travel: add at the end.
enum class Purpose : std::uint8_t {
  kRetry,     // takes writes for as long as they keep coming
  kRnr,       // answers each send, which returns its credit
  kConnect,   // takes writes
  kTransfer,  // lends the host's transfer buffer
  kDeaf,      // posts no receive, to provoke status 13
  kUnready,   // stays in INIT, to provoke status 12
  kCm,        // accepts one connection through librdmacm
  kRnrOnce,   // as kRnr, but only while the session lasts
  kPresence,  // makes no QP, and keeps the session open
  kLoad,      // lends a buffer of its own, so that all ports can be loaded at once
};

inline bool moves_data(Purpose purpose) {
  return purpose == Purpose::kTransfer || purpose == Purpose::kLoad;
}

struct Offer {
  Purpose purpose = Purpose::kConnect;
  Epoch from = 0;
  Epoch to = 0;
  PortAddress address;
  std::uint32_t qpn = 0;
  std::uint32_t psn = 0;
  std::uint64_t bytes = 0;    // of the transfer buffer
  std::uint32_t seconds = 0;  // how long the responder keeps its end, at most
  bool streams = false;       // the transfer fills the link for a while
  bool requested = false;     // a command waits for it
};

struct Acceptance {
  std::uint32_t qpn = 0;
  std::uint32_t psn = 0;
  std::uint64_t memory_address = 0;
  std::uint32_t rkey = 0;
  bool atomics = false;
  bool busy = false;
  std::string ip;
  std::uint16_t cm_port = 0;
  std::uint8_t reads = 1;  // the RDMA reads that its QP takes at a time
  bool load_unknown = false;
};

}  // namespace ibmedic::probes
