#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/fabric/size_limit.hpp"
#include "lib/fabric/topology.hpp"

namespace ibmedic::fabric {

// A switch of Slurm's tree, in either of its formats.
struct SwitchLine {
  std::string name;
  std::vector<std::string> hosts;
  std::vector<std::string> switches;
  std::string file;
  std::size_t line = 0;

  // Throws InputError.
  [[noreturn]] void fail(const std::string& cause) const;
  // Expands a hostlist into `switches` or `hosts`.
  void set_children(bool are_switches, const std::string& list);
};

// Takes switches in any order. Its calls throw InputError.
class SlurmTree {
 public:
  void add(SwitchLine entry);
  Topology build();

 private:
  void cable(NodeId child, NodeId parent);

  Topology topology_;
  std::vector<SwitchLine> entries_;  // by node
  std::map<std::string, NodeId> ids_;
  std::set<std::pair<NodeId, NodeId>> cabled_;
  std::size_t children_ = 0;
  SizeLimit size_;
};

}  // namespace ibmedic::fabric
