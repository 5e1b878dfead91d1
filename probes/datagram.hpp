#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "lib/diagnosis/observations.hpp"

namespace ibmedic::probes {

// A ping or its reply.
struct Datagram {
  bool reply = false;
  bool damaged = false;  // it arrived with wrong content, or the ping that it answers did
  bool leaving = false;  // the sender is about to stop
  Epoch from = 0;
  Epoch to = 0;
  std::uint32_t sequence = 0;
  std::uint32_t delay_ns = 0;  // of a reply: how long the responder held the ping
  std::uint32_t qpn = 0;       // of a ping: the sender's, which Broadcom's completions garble
  // The sender's address. The 40 bytes before a receive hold it only on RoCE.
  std::uint16_t lid = 0;
  Gid gid{};
  bool needs_grh = false;
  // These are of a routed pair.
  Flow flow = 0;          // which its reply takes too
  std::uint8_t hops = 0;  // the routers that the receiver's last datagram passed; 0: not known
  bool loses = false;     // the flow has just lost a ping, so its way back is worth a trace
};

// Fills all of `bytes`, which are at least kSmallProbeBytes.
void encode(const Datagram& datagram, std::span<std::byte> bytes);

// The header is there twice, so a flipped bit anywhere reads as damage rather than as loss.
std::optional<Datagram> decode(std::span<const std::byte> bytes);

}  // namespace ibmedic::probes
