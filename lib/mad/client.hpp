#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <unordered_set>
#include <vector>

#include "lib/mad/wire.hpp"

namespace ibmedic::mad {

// Sends requests in a pipeline, and tries again those that meet silence.
class Client {
 public:
  // Subnet management packets ride VL15, which has no flow control and may buffer just one packet.
  // So few are in flight, as with OpenSM, and never two to one node.
  static constexpr std::size_t kSubnetWindow = 4;
  static constexpr std::size_t kPerformanceWindow = 16;
  static constexpr std::size_t kVendorWindow = 64;  // half of ibdiagnet's
  // Silences in a row before a node is given up. One that has answered before is more likely to
  // lie behind a lossy cable than to be dead.
  static constexpr int kPatienceWithStrangers = 5;
  static constexpr int kPatience = 12;
  // Many devices never answer the vendor's queries, and one that has may have been given a key.
  static constexpr int kVendorPatienceWithStrangers = 1;
  static constexpr int kVendorPatience = 4;

  explicit Client(Wire& wire, std::stop_token stop = {}) : wire_(wire), stop_(std::move(stop)) {}

  // The replies, in the order of the requests. Throws Error where the port fails, or on a stop.
  std::vector<Reply> ask(std::span<const Request> requests);
  Reply ask(const Request& request) { return ask(std::span(&request, 1)).front(); }

 private:
  class Batch;

  Wire& wire_;
  std::stop_token stop_;
  std::uint32_t last_id_ = 0;
  std::unordered_set<std::string> answering_;  // addresses
};

}  // namespace ibmedic::mad
