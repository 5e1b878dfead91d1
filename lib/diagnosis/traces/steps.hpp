#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/diagnosis/evidence/evidence.hpp"

// From the traces of a routed fabric to its topology. docs/routed-roce.md has the rules.
namespace ibmedic::traces {

using diagnosis::HopId;
using diagnosis::PortId;

// What traces have shown of which router follows which. It outlasts them by a day, so that a link
// or a host that is down keeps its place.
class Steps {
 public:
  struct Leaf {
    HopId gateway = 0;
    std::vector<HopId> last_hops;  // a few of those on the way to the port
  };
  using Step = std::pair<HopId, HopId>;

  // Returns whether anything is new or gone.
  bool learn(const diagnosis::Evidence& evidence, Instant now);

  const std::map<PortId, Leaf>& leaves() const { return leaves_; }
  const std::map<HopId, PortId>& last_hops() const { return last_hops_; }
  const std::map<Step, Instant>& steps() const { return steps_; }

 private:
  bool learn_gateway(const diagnosis::PortRecord& port);
  bool learn_way(const diagnosis::Evidence& evidence, const diagnosis::FlowPath& path, Instant now);
  std::optional<Instant> trusted_until(const diagnosis::FlowPath& path, Instant now) const;
  void forget(PortId port);

  std::map<PortId, Leaf> leaves_;
  std::map<HopId, PortId> last_hops_;  // one port behind each
  std::map<Step, Instant> steps_;      // until when each is kept
  std::optional<Instant> began_;
};

}  // namespace ibmedic::traces
