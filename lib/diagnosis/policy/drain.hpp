#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/report/report.hpp"

// May a host take a job, and should it be drained or resumed? The scripts and the collector only
// carry out the answer.
namespace ibmedic::policy {

// What the scheduler holds of the node.
enum class NodeState : std::uint8_t {
  kUnknown,
  kInService,
  kDrained,       // by ibmedic
  kOutOfService,  // for someone else's reason
};

// The answer to a request for a place under the cap.
struct Grant {
  bool by_collector = false;  // else the scheduler's drains were counted
  std::string refusal;        // empty: there is room
};

struct Facts {
  std::string host;
  Report check;  // settled, and with the silences that concern the host
  bool reached_peers = false;
  bool uses_fabric = false;  // a port is or was in use, or the configuration expects one
  bool observe_only = false;
  bool awaits_proof = false;  // it was drained twice in a day for one part
  NodeState state = NodeState::kUnknown;
  std::optional<std::vector<Finding>> held;  // the collector's on the host; none while it is away
  std::optional<Grant> grant;
};

struct Decision {
  enum class Verdict : std::uint8_t { kDrain, kKeep, kFit };
  // Its place under the cap.
  enum class Place : std::uint8_t {
    kLeave,
    kAsk,   // and then decide again, with the grant
    kHold,  // it is drained, and counts
    kFree,
  };

  Verdict verdict = Verdict::kKeep;
  Place place = Place::kLeave;
  std::string reason;  // starts with a finding's code; empty for kFit
};

Decision decide(const Facts& facts);

// These follow the code in a drain's reason.
inline constexpr std::string_view kSilencedMark = "[silenced: ";
inline constexpr std::string_view kUngrantedMark = "[no collector]";

// The same for a node that awaits proof.
std::string mark_awaiting_proof(const std::string& host, std::string reason);

struct Cap {
  std::uint32_t max_hosts = 0;
  std::uint32_t max_percent = 0;

  std::size_t among(std::size_t hosts) const;

  // Empty where there is room for one more.
  std::string refusal(std::size_t drained, std::size_t hosts) const;
};

}  // namespace ibmedic::policy
