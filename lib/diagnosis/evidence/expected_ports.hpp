#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/diagnosis/evidence/evidence.hpp"

namespace ibmedic::diagnosis {

// The keys of the ports that most hosts of a host's make use, for each host that does not use them
// all. Its agent then misses them as it would a port that it had used itself.
using ExpectedPorts = std::map<std::string, std::vector<std::string>, std::less<>>;

ExpectedPorts find_expected_ports(const Evidence::Hosts& hosts);

// The same as it follows the evidence.
class PortCensus {
 public:
  // Null until the first count.
  const std::shared_ptr<const ExpectedPorts>& follow(const Evidence& evidence, Instant now);

 private:
  std::shared_ptr<const ExpectedPorts> expected_;
  Instant looked_;
  std::size_t hosts_ = 0;
  std::uint64_t version_ = 0;
};

}  // namespace ibmedic::diagnosis
