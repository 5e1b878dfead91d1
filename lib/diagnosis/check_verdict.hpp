#pragma once

#include <optional>
#include <vector>

#include "lib/diagnosis/observations.hpp"

// `check` tells "I am bad" from "my peer is bad", with no collector.
namespace ibmedic {

// How a peer fares with hosts other than the one that asks.
struct Testimony {
  bool same_port = false;  // it still has the port that was pinged
  int clean_peers = 0;     // those that answered all of its pings
};

struct PeerCheck {
  Peer peer;
  Tally tally;
  std::optional<Testimony> testimony;  // none where it was not asked, or its agent is silent
  std::vector<Outcome> outcomes;
};

struct PortCheck {
  LinkEnd end;
  std::uint32_t mtu = 0;
  std::vector<PeerCheck> peers;
  bool busy = false;  // a job uses the port, whose own load may cost it pings
};

// Only a fault of this port, or one that cuts it off, is critical.
std::vector<Finding> judge_check(const PortCheck& check);

// Whether the probes just run show that one of the collector's findings is over.
bool refutes(const std::vector<PortCheck>& checks, const Finding& finding);

}  // namespace ibmedic
