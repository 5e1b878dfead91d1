#pragma once

#include <map>
#include <vector>

#include "lib/diagnosis/cluster/judges.hpp"

namespace ibmedic::cluster {

// Each port's last transfers. They come minutes apart, and so outlive the other evidence.
class Bandwidths {
 public:
  void take(const Scene& scene);
  std::vector<Finding> find_slow_ports(const Membership& membership) const;

 private:
  struct Transfer {
    Epoch peer = 0;
    Instant ended;
    double gbps = 0;
  };

  void add(const Membership& membership, const Evidence::Run& run, const Success& transfer);
  double best_of(Epoch port) const;

  std::map<Epoch, std::vector<Transfer>> transfers_;
};

}  // namespace ibmedic::cluster
