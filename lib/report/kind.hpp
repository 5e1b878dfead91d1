#pragma once

#include <cstdint>
#include <string_view>

namespace ibmedic {

// What a symptom shows. Correlation knows nothing else of it, so codes that it need not tell apart
// share a kind. On one part, an earlier kind says more than a later.
enum class Kind : std::uint8_t {
  kOther,        // explains nothing, and nothing explains it
  kSetUp,        // the same, and tells how a host was built or configured
  kNoDevice,     // the host has no adapter
  kUnreachable,  // it is silent on both networks
  kFlapping,
  kDown,       // a port, link or switch, by its own word or its neighbour's
  kUnmanaged,  // it waits for a subnet manager
  kDead,       // it is up, and passes no ping
  kLoss,
  kErrors,  // a cable's counters grow, or it passes no management packet
  kCongestion,
  kDelay,
  kStalled,  // its adapter acknowledges, and its agent does not answer
  kSilent,   // its agent does not report
  kQpFailure,
  kRetries,  // the counters of a port's connections grow
};

// As the catalogue has it; kOther for a code of a later version.
Kind kind_of(std::string_view code);

}  // namespace ibmedic
