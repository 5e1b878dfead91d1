#pragma once

#include <map>
#include <vector>

#include "lib/diagnosis/cluster/bandwidths.hpp"

namespace ibmedic::cluster {

// The odd one out. It walks every port and its answers seldom change, so it keeps them for a while.
class Comparison {
 public:
  void judge(const Scene& scene, bool new_membership, Verdicts& verdicts);

 private:
  void find_isolated_ports(const Scene& scene);

  Bandwidths bandwidths_;
  std::map<Epoch, Instant> alone_since_;
  std::vector<Finding> findings_;
  Instant compared_;
  bool stale_ = true;
};

}  // namespace ibmedic::cluster
