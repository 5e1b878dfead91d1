#pragma once

#include <span>

#include "lib/diagnosis/paths/path_model.hpp"
#include "lib/fabric/join.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::diagnosis {

// What the hosts' ports depend on. Cables between switches name their own ends.
class PartGraph {
 public:
  struct Port {
    std::string host;
    std::string device;
    int number = 0;
    int rail = 0;      // ports with one device name and number share one
    int position = 0;  // of its host, in the order in which racks are usually filled
    int leaf = -1;     // among leaves(); none without a topology
  };

  struct Leaf {
    Subject subject;
    std::string rail;  // where a topology.conf's switch stands for that of each rail
    std::size_t ports = 0;
  };

  // The ports that serve jobs, sorted by host, and their places. A port that is down is in no
  // sweep, and so keeps the leaf that it had.
  void update(const paths::PathModel& model, std::span<const fabric::AgentPort> ports,
              std::span<const std::optional<fabric::PortRef>> places);

  // For a whole host, its first port.
  const Port* find(const Subject& subject) const;
  std::span<const Leaf> leaves() const { return leaves_; }
  std::size_t rail_size(int rail) const { return rail_sizes_[rail]; }

 private:
  std::vector<Port> ports_;
  std::vector<Leaf> leaves_;
  std::vector<std::size_t> rail_sizes_;
};

}  // namespace ibmedic::diagnosis
